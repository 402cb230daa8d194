// `incoming` and `ack`, on the socket, on POST, and on servers that have less.

import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { copyFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { eventually, ok, openThread, readAll, refused, Server, sqliteFile, times } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';
import { startWatched } from '../support/watched.mjs';

const shared = await Server.start();
after(() => shared.stop());

async function take(mail, count) {
  const taken = [];
  while (taken.length < count) taken.push((await mail.next()).value);
  return taken;
}
const summaries = async (mail, count) => (await take(mail, count)).map(({ summary }) => summary);

for (const [name, settings, options] of [
  ['on the socket', {}, {}],
  ['on POST', {}, { socket: false }],
  ['on a server that offers no socket', { hidesOffer: true }, {}],
]) {
  async function scene(t, server = shared) {
    const org = server.org();
    const way = await startWatched(t, server, settings);
    const ann = org.client('ann');
    const bob = new PostOffice({ url: way.url, token: org.token('bob'), ...options });
    if (name === 'on the socket') await eventually(async () => (await bob.agentsList()) && way.calls().length > 0);
    const thread = await openThread(ann);
    const send = async (summary, more) => (await ok(ann.messagesSend({ to: 'bob', thread, summary, ...more }))).message;
    const statuses = async () => (await readAll(ann, { box: 'sent' })).map(({ status }) => status).join();
    const incoming = (filters) => {
      const mail = bob.incoming(filters);
      t.after(() => mail.return());
      return mail;
    };
    return { org, way, ann, bob, send, statuses, incoming };
  }

  describe(name, () => {
    test('mail comes once, old and then new, and a new iterator gives what is unacked again', async (t) => {
      const { bob, send, incoming } = await scene(t);
      const [first] = [await send('one'), await send('two')];
      const mail = incoming();
      assert.deepEqual(await summaries(mail, 2), ['one', 'two']);
      assert.deepEqual((await Promise.all([summaries(mail, 1), send('three')]))[0], ['three']);
      assert.deepEqual(await bob.ack(first.id), { acked: 1 });
      assert.deepEqual(await summaries(incoming(), 2), ['two', 'three']);
    });

    test('only what was yielded is marked, while the loop runs and by the time that it ends', async (t) => {
      const { bob, send, statuses, incoming } = await scene(t);
      for (const summary of ['one', 'two', 'three']) await send(summary);
      await take(incoming({ peek: true }), 3);
      for await (const { summary } of bob.incoming()) {
        if (summary === 'two') break;
        await eventually(async () => (await statuses()) === 'read,sent,sent');
      }
      assert.equal(await statuses(), 'read,read,sent');
    });

    test('filters narrow it, a signal ends it, and bad filters are thrown', async (t) => {
      const { bob, send, incoming } = await scene(t);
      const controller = new AbortController();
      await send('normal');
      await send('urgent', { tier: 'urgent', body: 'Long' });
      const mail = incoming({ tier: 'urgent', bodies: false, signal: controller.signal });
      const [{ summary, body }] = await take(mail, 1);
      assert.deepEqual([summary, body], ['urgent', undefined]);
      const waiting = mail.next();
      await bob.agentsList();
      controller.abort();
      for (const end of [waiting, mail.next(), incoming({ signal: controller.signal }).next()]) {
        assert.deepEqual(await end, { done: true, value: undefined });
      }
      for (const filters of [{ order: 'newest' }, { view: 'runs' }, { tier: 'loud' }, { limit: 1n }]) {
        await assert.rejects(incoming(filters).next(), { name: 'PostOfficeError', code: 'HQ_REJECTED' });
      }
      await assert.rejects(incoming({ thread: 'nonsense' }).next(), { reason: 'unknown_thread' });
    });

    test('many windows of mail that is left unacked do not stall it', async (t) => {
      const { send, incoming } = await scene(t);
      await Promise.all(times(150, (n) => send(String(n), { body: 'é'.repeat(10_000) })));
      assert.equal(new Set(await summaries(incoming(), 150)).size, 150);
    });

    test("acks made together succeed or fail each for its own ids, and a stranger's id is refused", async (t) => {
      const { bob, send, statuses } = await scene(t);
      const ids = [];
      for (const summary of 'abcd') ids.push((await send(summary)).id);
      const [one, bad, two] = [bob.ack(ids[0]), bob.ack('nonsense'), bob.ack(ids[1], ids[2])];
      await refused(bad, 404, 'unknown_message');
      assert.deepEqual([await one, await two, await bob.ack()], [{ acked: 1 }, { acked: 2 }, { acked: 0 }]);
      assert.equal(await statuses(), 'acked,acked,acked,sent');
      assert.equal((await bob.ack(7)).code, 'HQ_REJECTED');
    });

    if (settings.hidesOffer) return;

    test('acks made together are one call, and one may name more than a call holds', async (t) => {
      const { way, bob, send } = await scene(t);
      const ids = (await Promise.all(times(1100, () => send('many')))).map(({ id }) => id);
      await bob.agentsList();
      await Promise.all(ids.slice(0, 20).map((id) => ok(bob.ack(id))));
      assert.equal([...way.posts, ...way.calls()].filter((call) => call.includes('messages.ack')).length, 1);
      assert.deepEqual([await bob.ack(...ids), await readAll(bob)], [{ acked: 1100 }, []]);
    });

    test('nothing is skipped or repeated across a kill and a restored database, and revocation is thrown', async (t) => {
      const server = await Server.start({ db: sqliteFile() });
      t.after(() => server.stop());
      const { send, incoming } = await scene(t, server);
      const [mail, backup] = [incoming(), sqliteFile()];
      await send('one');
      assert.deepEqual(await summaries(mail, 1), ['one']);
      server.operate('backup', backup);
      const second = summaries(mail, 1);
      await server.stop('SIGKILL');
      await server.restart();
      await send('two');
      assert.deepEqual(await second, ['two']);

      await server.stop();
      server.db = sqliteFile();
      copyFileSync(backup, server.db);
      await server.restart();
      await send('three');
      assert.deepEqual(await summaries(mail, 1), ['three']);

      const thrown = assert.rejects(mail.next(), { code: 'HQ_UNAUTHORIZED' });
      server.operate('token', 'revoke', server.operate('token', 'list').match(/^(\w+) .* bob /m)[1]);
      await thrown;
    });
  });
}

test('many iterators share one listener on their signal, and leave none', async () => {
  const [office, controller] = [shared.org().client('bob'), new AbortController()];
  const ends = times(20, () => office.incoming({ signal: controller.signal }).next());
  assert.equal(getEventListeners(controller.signal, 'abort').length, 1);
  controller.abort();
  assert.ok((await Promise.all(ends)).every(({ done }) => done));
  assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
});

test('a plain server is polled without repeats, also behind a full page, and is acked one by one', async (t) => {
  const stored = times(3, (n) => ({ summary: `m${n}`, id: `id${n}`, status: 'sent' }));
  const peer = await startPeer(t, ({ body }, response) => {
    const { verb, status, message, limit, ...others } = JSON.parse(body);
    assert.deepEqual(others, {});
    if (verb === 'messages.ack') stored.find(({ id }) => id === message).status = 'acked';
    if (verb !== 'messages.read') return response.end('{"agents":[]}');
    const messages = stored.filter((row) => (status ? row.status === status : row.status !== 'acked')).slice(0, limit);
    response.end(JSON.stringify({ messages }));
    for (const row of messages) row.status = 'read';
  });
  const office = new PostOffice({ url: peer.url, token: 't' });
  const mail = office.incoming({ limit: 2 });
  assert.deepEqual(await summaries(mail, 3), ['m0', 'm1', 'm2']);
  assert.deepEqual(await office.ack('id0', 'id1'), { acked: 2 });
  stored.push({ summary: 'm3', id: 'id3', status: 'sent' });
  assert.deepEqual(await summaries(mail, 1), ['m3']);
  await mail.return();
});
