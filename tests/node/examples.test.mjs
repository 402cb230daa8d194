// The demo, and the examples in the README and the manual.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { examples, runExample } from '../support/docs.mjs';
import { launch, readAll, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());
const as = (token) => ({ SORTROOM_URL: server.url, SORTROOM_TOKEN: token });

test('the demo', () => {
  const printed = execFileSync(process.execPath, ['examples/demo.mjs'], { encoding: 'utf8' });
  assert.match(printed, /engineer \(Python\) +read "Is the migration safe to run twice\?" from planner/);
  assert.match(printed, /planner \(TypeScript\) +read "engineer accepted the handoff\."/);
  assert.match(printed, /assistant: I have asked the researcher.*kill -9.*attempt 2.*assistant: The cache key/s);
});

test('the README', async () => {
  const org = server.org();
  const [planner, engineer] = [org.token('planner'), org.token('engineer')];
  await runExample('README.md', 'js', { env: as(planner) });
  assert.equal(
    await runExample('README.md', 'python', { env: as(engineer) }),
    'planner: Please review the migration.\n',
  );
  assert.equal((await readAll(org.client('engineer'), { status: 'acked' })).length, 1);
});

test('docs/client.md', async () => {
  const org = server.org();
  org.token('engineer');
  assert.match(
    await runExample('docs/client.md', 'js', { env: as(org.token('planner')) }),
    /^HQ_NOT_FOUND .*"engineer"/,
  );
  const mail = { verb: 'messages.send', to: 'engineer', subject: 'Release', summary: 'Hello' };
  await server.post(org.token('planner'), mail);
  assert.equal(
    await runExample('docs/client.md', 'js', { index: 1, env: as(org.token('engineer')) }),
    'planner: Hello\n',
  );
  assert.equal(await runExample('docs/client.md', 'python'), 'Hello\nunknown_thread\n');
});

test('docs/protocol.md', async () => {
  const printed = await runExample('docs/protocol.md', 'sh', { env: as(server.org().token('planner')) });
  assert.equal(JSON.parse(printed).thread.owner, 'planner');
});

test('docs/delegation.md', async () => {
  const org = server.org();
  const env = { ...process.env, ...as(org.token('researcher')) };
  const worker = launch('python', ['-c', examples('docs/delegation.md', 'python')[0]], { env });
  assert.equal(await runExample('docs/delegation.md', 'js', { env: as(org.token('planner')) }), 'delivered 5 words\n');
  await worker.stop();
});
