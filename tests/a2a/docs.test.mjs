// The examples in docs/a2a.md.

import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { after, test } from 'node:test';
import { examples, runExample } from '../support/docs.mjs';
import { launch, Server, temporaryFolder } from '../support/office.mjs';
import { pythonOf, startAgent } from './python.mjs';

const PAGE = 'docs/a2a.md';
const [server, agent] = await Promise.all([Server.start(), startAgent()]);
const env = { HOME: temporaryFolder(), SORTROOM_URL: server.url, SORTROOM_TOKEN: server.token('ada') };
const [command] = examples(PAGE, 'sh').filter((example) => example.includes('--a2a'));
const worker = launch('bash', ['-c', `exec ${command.replace('http://127.0.0.1:9999', agent.url)}`], {
  env: { ...process.env, ...env, SORTROOM_TOKEN: server.token('researcher') },
});
after(() => Promise.all([worker.stop(), agent.stop(), server.stop()]));

test('curl', async () => {
  assert.equal(JSON.parse(await runExample(PAGE, 'sh', { env })).task.artifacts[0].parts[0].text, 'Hello');
  const { result } = JSON.parse(await runExample(PAGE, 'sh', { index: 1, env }));
  assert.deepEqual([result.kind, result.artifacts[0].parts[0].text], ['task', 'Hello']);
});

test('JavaScript', async () => assert.equal(await runExample(PAGE, 'js', { env }), 'Hello\n'));

test('Python', async () => {
  const PATH = `${dirname(pythonOf('1.0'))}:${process.env.PATH}`;
  assert.equal(await runExample(PAGE, 'python', { env: { ...env, PATH } }), 'Hello\n');
});
