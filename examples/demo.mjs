// What `./dev demo` runs: a real post office on a temporary file, and the other examples as agents.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const home = mkdtempSync(join(tmpdir(), 'sortroom-demo-'));
const env = { ...process.env, SORTROOM_HOME: home, SORTROOM_DB: '', SORTROOM_TOKEN: '' };
const children = [];
process.on('SIGINT', () => process.exit(130));
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(home, { recursive: true, force: true, maxRetries: 3 });
});

function start(label, [command, ...args], variables = {}) {
  const child = spawn(command, args, { env: { ...env, ...variables }, stdio: ['ignore', 'pipe', 'inherit'] });
  children.push(child);
  const lines = createInterface({ input: child.stdout });
  lines.on('line', (line) => console.log(`  ${label.padEnd(26)}${line}`));
  child.on('close', (status) => status && process.exit(status));
  return { child, firstLine: once(lines, 'line'), ended: once(child, 'close') };
}

function agent(name, file, ...args) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const [language, ...command] = file.endsWith('.ts')
    ? ['TypeScript', 'node', '--import', 'tsx']
    : ['Python', 'python'];
  return start(`${name} (${language})`, [...command, path, ...args], { SORTROOM_AGENT: name });
}

async function kill({ child, ended }, what) {
  child.kill('SIGKILL');
  await ended;
  console.log(`  ${'kill -9'.padEnd(26)}${what}`);
}

const command = (name, ...args) => start(`${name}: sortroom ${args[0]}`, ['sortroom', ...args, '--as', name]).ended;
const runsFor = (name) => JSON.parse(execFileSync('sortroom', ['status', '--json', '--as', name], { env })).assigned;

console.log('\nA post office starts.');
const [listening] = await start('sortroom serve', ['sortroom', 'serve', '--listen', '127.0.0.1:0']).firstLine;
env.SORTROOM_URL = listening.split(' ').at(-1);
for (const name of ['planner', 'engineer', 'chat', 'researcher', 'editor', 'reader', 'human']) {
  execFileSync('sortroom', ['token', 'issue', name, '--save'], { env });
}

console.log('\nA request is answered, and a thread changes hands.');
await Promise.all([agent('planner', 'planner.ts').ended, agent('engineer', 'engineer.py').ended]);

console.log('\nA chat delegates. Its worker is killed half-way, and the answer still arrives.');
const chat = agent('chat', 'orchestrator.ts');
const doomed = agent('researcher', 'worker.py');
await doomed.firstLine;
await sleep(300);
await kill(doomed, 'the worker dies, and another starts');
const heir = agent('researcher', 'worker.py');
await chat.ended;
heir.child.kill('SIGKILL');
await heir.ended;

console.log('\nA pipeline fans out, meets a rate limit and asks a person. It is killed, and asks nobody twice.');
agent('researcher', 'researcher.py');
const editor = agent('editor', 'pipeline.ts');
const reader = agent('reader', 'pipeline.ts', 'tides, eclipses, comets');
while (runsFor('human').length === 0) await sleep(100);
await command('editor', 'status');
await kill(editor, 'the editor dies while the person thinks, and its twin in Python starts');
agent('editor', 'pipeline.py');
await command('human', 'finish', runsFor('human')[0].id, 'yes');
await reader.ended;

console.log('\nNothing was lost.');
process.exit(0);
