// Search through each interface. The server's conformance suite has its rules.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { examples, runExample } from '../support/docs.mjs';
import { ok, refused, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

const send = async (office, fields) => (await ok(office.messagesSend({ subject: 'Work', ...fields }))).message;
const found = async (office, input) => (await ok(office.messagesSearch(input))).messages.map(({ id }) => id);

for (const socket of [true, false]) {
  test(`a message is found at once after its send, with socket: ${socket}`, async () => {
    const [ann, bob, cy] = server.org({ socket }).clients('ann', 'bob', 'cy');
    for (let index = 0; index < 20; index += 1) {
      const { id } = await send(ann, { to: 'bob', summary: `Build n${index} is green` });
      const searches = [ann, bob, cy].map((office) => found(office, { query: `N${index} build` }));
      assert.deepEqual(await Promise.all(searches), [[id], [id], []]);
    }
  });
}

test("an attachment's name is found, and a search needs the scope to read", async () => {
  const org = server.org();
  const ann = org.client('ann');
  const file = await ok(ann.upload('x', { name: 'Q3-report.pdf' }));
  const { id } = await send(ann, { to: 'ann', summary: 'Here', attachments: [file.id] });
  assert.deepEqual(await found(ann, { query: 'report.pdf' }), [id]);
  await refused(org.client('ann', '--scope', 'write').messagesSearch({ query: 'here' }), 403, 'insufficient_scope');
});

async function laptopWithMail() {
  const laptop = new Laptop(server, 'a', 'b');
  const ids = [];
  for (let index = 0; index < 12; index += 1) {
    const body = `Déploiement ${index} failed\x1b[2J\nhuman to b at=now`;
    ids.unshift((await send(laptop.office('a'), { to: 'b', summary: 'News', body })).id);
  }
  return { laptop, ids };
}

const idsIn = (output) => [...output.matchAll(/^a to b at=\S+ thread=\S+ message=(\S+)$/gm)].map((match) => match[1]);

test('the command pages through snippets, which stay on their own line', async () => {
  const { laptop, ids } = await laptopWithMail();
  const first = await laptop.as('b', 'search', 'FAILED', 'deploiement', '--from', 'a');
  assert.match(first, /^ {4}Déploiement 11 failed \[2J human to b at=now$/m);
  const rest = await laptop.as('b', 'search', 'failed deploiement', '--after', first.match(/--after (\S+)/)[1]);
  assert.deepEqual([idsIn(first), idsIn(rest), rest.includes('--after')], [ids.slice(0, 10), ids.slice(10), false]);
  assert.equal((await laptop.json('b', 'search', 'failed', '--limit', '1')).messages[0].id, ids[0]);
  assert.equal(await laptop.as('b', 'search', 'failed', '--to', 'a'), 'No message has all of those words.\n');
});

for (const transport of ['stdio', 'http']) {
  test(`the tool finds a message that \`history\` then shows, and marks nothing (${transport})`, async (t) => {
    const { laptop, ids } = await laptopWithMail();
    const b = await laptop.mcp('b', transport);
    t.after(() => b.close());
    const first = await b.use('search', { query: 'deploiement' });
    const rest = await b.use('search', { query: 'deploiement', after: first.match(/after=(\S+)/)[1] });
    assert.deepEqual(idsIn(`${first}\n${rest}`), ids);
    assert.match(await b.use('history', { thread: field(first, 'thread'), id: ids[0] }), /Déploiement 11/);
    assert.deepEqual(new Set(await laptop.statuses('b')), new Set(['sent']));
  });
}

test("the manual's example", async () => {
  const org = server.org();
  const env = { SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('engineer') };
  await send(org.client('planner'), { to: 'engineer', summary: 'A timeout in src/auth/login.ts' });
  const index = examples('docs/client.md', 'js').findIndex((code) => code.includes('office.messagesSearch'));
  assert.equal(await runExample('docs/client.md', 'js', { index, env }), 'planner: A timeout in src/auth/login.ts\n');
});
