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

function agent(name, file) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const [language, ...command] = file.endsWith('.ts')
    ? ['TypeScript', 'node', '--import', 'tsx']
    : ['Python', 'python'];
  return start(`${name} (${language})`, [...command, path], { SORTROOM_AGENT: name });
}

console.log('\nA post office starts.');
const [listening] = await start('sortroom serve', ['sortroom', 'serve', '--listen', '127.0.0.1:0']).firstLine;
env.SORTROOM_URL = listening.split(' ').at(-1);
for (const name of ['planner', 'engineer', 'chat', 'researcher']) {
  execFileSync('sortroom', ['token', 'issue', name, '--save'], { env });
}

console.log('\nA request is answered, and a thread changes hands.');
await Promise.all([agent('planner', 'planner.ts').ended, agent('engineer', 'engineer.py').ended]);

console.log('\nA chat delegates. Its worker is killed half-way, and the answer still arrives.');
const chat = agent('chat', 'orchestrator.ts');
const doomed = agent('researcher', 'worker.py');
await doomed.firstLine;
await sleep(300);
doomed.child.kill('SIGKILL');
console.log(`  ${'kill -9'.padEnd(26)}the worker dies, and another starts`);
agent('researcher', 'worker.py');
await chat.ended;

console.log('\nNothing was lost.');
process.exit(0);
