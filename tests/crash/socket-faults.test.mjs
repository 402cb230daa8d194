// `incoming` and calls on a socket that is cut, goes silent, is not read, or loses its server.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { LANGUAGES, socketsOf, startCorrespondent } from '../support/correspondents.mjs';
import { eventually, launch, ok, openThread, readAll, Server, times } from '../support/office.mjs';
import { startRelay } from '../support/relay.mjs';
import { seeded } from '../support/seeded.mjs';
import { dialSocket } from '../support/sockets.mjs';

const SEED = process.env.SORTROOM_SEED ?? 'socket';

/** A server, an agent that reaches it on a socket through a relay, and a peer that goes straight there. */
async function stage(t, language) {
  const server = await Server.start();
  const relay = await startRelay(() => server.port);
  t.after(() => [relay.close(), server.stop('SIGKILL')]);
  const org = server.org({ retries: 8 });
  const agent = startCorrespondent(t, language, relay.via(server.url), org.token('agent'));
  const socket = () => eventually(() => agent.exchange().then(() => socketsOf(relay)[0]));
  await socket();
  const peer = org.client('peer');
  const thread = await openThread(peer);
  const send = (summary, more) => ok(peer.messagesSend({ to: 'agent', thread, summary, ...more }));
  return { server, relay, org, agent, socket, send };
}

const ownMegabytes = ({ pid }) => readFileSync(`/proc/${pid}/status`, 'utf8').match(/RssAnon:\s*(\d+)/)[1] / 1000;

describe('a socket', { concurrency: true }, () => {
  for (const language of LANGUAGES) {
    test(`${language}: a cut at any byte loses nothing and repeats nothing`, async (t) => {
      const { relay, org, agent, socket } = await stage(t, language);
      const random = seeded(`${SEED} ${language}`);
      for (let cuts = 0; cuts < 6; cuts += 1) {
        const wire = await socket();
        wire.cutAfter[cuts % 2 ? 'said' : 'heard'] = random.below(1500);
        while (relay.wires.has(wire)) await agent.exchange();
      }
      await agent.exchange();
      const unacked = (await readAll(org.client('agent'))).map(({ summary }) => summary);
      assert.deepEqual(
        unacked,
        agent.summaries.filter((summary) => summary.startsWith('keep')),
      );
    });

    test(`${language}: a half-open connection is found within 30 s`, async (t) => {
      const { relay, agent, send } = await stage(t, language);
      for (const wire of socketsOf(relay)) wire.isSilent = true;
      const start = performance.now();
      await send('Are you there?');
      assert.equal(await agent.nextLine(), 'Are you there?');
      assert.ok(performance.now() - start < 35_000);
      await agent.exchange();
    });

    test(`${language}: restarts under incoming skip nothing and repeat nothing`, async (t) => {
      const { server, agent, send } = await stage(t, language);
      for (const signal of ['SIGKILL', 'SIGTERM', 'SIGKILL']) {
        const summaries = times(100, (index) => `${index % 3 ? 'keep' : 'ack'} ${signal} ${index}`);
        const sending = (async () => {
          for (const summary of summaries) await send(summary);
        })();
        for (const [index, summary] of summaries.entries()) {
          if (index === 10) await server.stop(signal).then(() => server.restart());
          assert.equal(await agent.nextLine(), summary);
        }
        await sending;
      }
      await agent.exchange();
    });
  }

  test('Python: a blocking client whose socket was closed while it idled makes its next call at once', async (t) => {
    const { server, relay, org, agent } = await stage(t, 'Python');
    await agent.stop();
    await eventually(() => relay.wires.size === 0);
    const code = `import sys, sortroom
office = sortroom.PostOffice(*sys.argv[1:], retries=0)
for line in sys.stdin:
    print(office.threads_open(subject="s")["thread"]["owner"], flush=True)`;
    const env = { ...process.env, SORTROOM_SOCKET: '1' };
    const client = launch('python', ['-c', code, relay.via(server.url), org.token('idler')], { env });
    t.after(() => client.stop());
    async function call() {
      client.stdin.write('\n');
      assert.equal(await client.nextLine(), 'idler');
      return socketsOf(relay)[0];
    }
    (await eventually(call)).cut();
    await call();
    // The server gives up on it, but the news is lost on the way, as it is behind a NAT that has forgotten it.
    (await eventually(call)).isSilent = true;
    await sleep(26_000);
    await call();
  });

  test('a consumer that never reads costs the server little, holds up nobody, and misses nothing', async (t) => {
    const { server, org, agent, send } = await stage(t, 'Node');
    const [body, summaries] = ['x'.repeat(200_000), times(500, (index) => `keep ${index}`)];
    const other = org.client('other');
    const others = other.incoming()[Symbol.asyncIterator]();
    // An iterator that is not asked for more shares this process's socket with the one that goes on.
    const stalled = org.client('agent').incoming()[Symbol.asyncIterator]();
    await stalled.next();
    agent.kill('SIGSTOP');
    let before;
    for (const [index, summary] of summaries.entries()) {
      if (index === 100) before = ownMegabytes(server.process);
      await Promise.all([send(summary, { body }), send(summary, { to: 'other' })]);
      assert.equal((await others.next()).value.summary, summary);
    }
    assert.ok(ownMegabytes(server.process) - before < 40, 'it grew by less than half of the 80 MB that wait');
    agent.kill('SIGCONT');
    for (const summary of summaries) assert.equal(await agent.nextLine(), summary);
    await Promise.all([stalled.return(), others.return()]);
  });
});

test('a frozen process with many iterators gets nobody else refused', async (t) => {
  const server = await Server.start();
  t.after(() => server.stop('SIGKILL'));
  const org = server.org({ retries: 0 });
  const [token, other] = [org.token('frozen'), org.client('other')];
  const frozen = await dialSocket(server, token);
  t.after(frozen.destroy);
  const reads = times(400, (id) => `S${id + 1} 0 1000000 {"verb":"messages.read"}`);
  await frozen.ask([...reads, 'H0'].join('\x1e'));
  frozen.freeze();
  for (let round = 0; round < 5; round++) {
    await ok(other.messagesSend({ to: 'frozen', subject: 'Long', summary: 'Long', body: 'x'.repeat(250_000) }));
    await ok(other.messagesRead({ waitMs: 50 }));
  }
});
