// A proxy in front of a real post office answers 200 with a page of its own.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PostOffice } from 'sortroom';
import { ok, openThread, readAll, Server } from '../support/office.mjs';
import { startPeer } from '../support/peers.mjs';

const server = await Server.start();
after(() => server.stop());

/** Shows `page` for the next `pagesLeft` requests, and passes the others on. */
async function startProxy(t, page) {
  const proxy = await startPeer(t, async ({ headers: { authorization }, body }, response) => {
    if (proxy.pagesLeft-- > 0) return response.end(page);
    const reply = await server.post(authorization.replace('Bearer ', ''), body).catch(() => undefined);
    if (!reply) return response.destroy();
    return response.writeHead(reply.status, { 'sortroom-protocol': '1' }).end(JSON.stringify(reply.body));
  });
  return Object.assign(proxy, { pagesLeft: 0 });
}

for (const [format, page] of Object.entries({ HTML: '<h1>Back soon</h1>', JSON: '{"status":"maintenance"}' })) {
  for (const when of ['first', 'later']) {
    test(`a page in ${format} as a ${when} reply fails a send, and the next delegate works`, async (t) => {
      const [org, proxy] = [server.org(), await startProxy(t, page)];
      const [worker, thread] = [org.client('worker'), await openThread(org.client('boss'))];
      const boss = new PostOffice({ url: proxy.url, token: org.token('boss'), retries: 0 });
      if (when === 'later') await ok(boss.agentsList());
      proxy.pagesLeft = 1;
      assert.equal((await boss.messagesSend({ to: 'worker', thread, summary: 'Lost' })).code, 'HQ_UNAVAILABLE');
      await ok(boss.delegate({ to: 'worker', summary: 'Go' }));
      assert.deepEqual(
        (await readAll(worker)).map(({ summary }) => summary),
        ['Go'],
      );
    });
  }

  test(`a worker outlasts pages in ${format}, from its first reply on`, async (t) => {
    const [org, proxy] = [server.org(), await startProxy(t, page)];
    const [boss, stop] = [org.client('boss'), new AbortController()];
    t.after(() => stop.abort());
    const worker = new PostOffice({ url: proxy.url, token: org.token('worker'), retries: 0 });
    const handler = () => {
      proxy.pagesLeft = 3;
      return 'Done';
    };
    proxy.pagesLeft = 3;
    const working = worker.work(handler, { signal: stop.signal, onError() {} });
    for (const summary of ['One', 'Two']) {
      const { runId } = await ok(boss.delegate({ to: 'worker', summary }));
      assert.equal((await ok(Promise.race([working, boss.outcome(runId, { waitMs: 60_000 })]))).text, 'Done');
    }
    stop.abort();
    assert.equal(await working, undefined);
  });
}

test('no single page, whatever it holds, makes a new client refuse a call', async (t) => {
  for (const page of ['{}', '{"ok":true}', '{"data":{"message":"Back soon"}}', '{"maintenance":true,"services":[]}']) {
    const [org, proxy] = [server.org(), await startProxy(t, page)];
    proxy.pagesLeft = 1;
    await ok(new PostOffice({ url: proxy.url, token: org.token('me') }).delegate({ to: 'me', summary: page }));
  }
});
