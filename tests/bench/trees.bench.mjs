// A parent with 100 children, from its start to its outcome, beside a BullMQ flow on a Redis that syncs. On both sides
// the sender and the workers share a process, and the work takes no time. Then the memory of handlers that wait.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { FlowProducer, QueueEvents, Worker } from 'bullmq';
import { PostOffice } from 'sortroom';
import { eventually, ok, openThread, Server, times } from '../support/office.mjs';
import { SUMMARY as summary } from './loads.mjs';
import { alternate, printFigure, printRatio, rate, startParty } from './measure.mjs';
import { startRedis } from './redis.mjs';

const CHILDREN = 100;
const WAITING = Number(process.env.WAITING ?? 10_000);
const connect = (server, name) => new PostOffice({ url: server.url, token: server.token(name) });

async function compareFlows() {
  const [server, redis, stopping] = [await Server.start(), await startRedis(), new AbortController()];
  const [boss, parent, child] = ['boss', 'parent', 'child'].map((name) => connect(server, name));
  const fanOut = async (_message, run) => {
    const outcomes = await Promise.all(times(CHILDREN, (n) => run.ask({ to: 'child', summary: `${n} ${summary}` })));
    return outcomes.filter(({ text }) => text === 'Done').length;
  };
  const working = [
    parent.work(fanOut, { signal: stopping.signal }),
    child.work(() => 'Done', { concurrency: CHILDREN, signal: stopping.signal }),
  ];

  const connection = { host: '127.0.0.1', port: redis.port };
  const [flows, events] = [new FlowProducer({ connection }), new QueueEvents('parent', { connection })];
  const gather = async (job) => Object.values(await job.getChildrenValues()).filter((text) => text === 'Done').length;
  const workers = [
    new Worker('parent', gather, { connection }),
    new Worker('child', async () => 'Done', { connection, concurrency: CHILDREN }),
  ];
  await events.waitUntilReady();

  const { ours, theirs } = await alternate({
    ours: () => rate(1, async () => assert.equal((await boss.ask({ to: 'parent', summary })).text, `${CHILDREN}`)),
    theirs: () =>
      rate(1, async () => {
        const children = times(CHILDREN, (n) => ({ name: 'work', queueName: 'child', data: `${n} ${summary}` }));
        const { job } = await flows.add({ name: 'work', queueName: 'parent', data: summary, children });
        assert.equal(await job.waitUntilFinished(events), CHILDREN);
      }),
  });
  printRatio(`A parent with ${CHILDREN} children, Node, beside a BullMQ flow`, ours, theirs, '/s', { atLeast: 2 });
  stopping.abort();
  await Promise.all([...working, ...[flows, events, ...workers].map((each) => each.close())]);
  await Promise.all([server.stop(), redis.stop()]);
}

/** Linux only. */
const residentMegabytes = ({ pid }) =>
  readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s*(\d+)/)[1] * 1.024e-3;

/** Each handler has asked a person who does not answer. */
async function measureWaiting(language, script) {
  const server = await Server.start();
  const [boss] = ['boss', 'human'].map((name) => connect(server, name));
  const worker = startParty(script, server.url, server.token('worker'), WAITING);
  const thread = await openThread(boss);
  const agent = async (name) => (await ok(boss.agentsList({ stats: true }))).agents.find((row) => row.name === name);
  await eventually(async () => (await agent('worker')).online);
  const before = [worker, server.process].map(residentMegabytes);
  for (let asked = 100; asked <= WAITING; asked += 100) {
    await Promise.all(times(100, () => ok(boss.delegate({ to: 'worker', thread, summary }))));
    await eventually(async () => (await agent('human')).open_runs === asked);
  }
  const [workerGrowth, serverGrowth] = [worker, server.process].map((each, n) => residentMegabytes(each) - before[n]);
  const work = `${WAITING.toLocaleString('en')} waiting handlers, ${language}`;
  printFigure(`${work}: the worker's memory grows by`, workerGrowth, `MB, from ${before[0].toFixed(0)}`);
  printFigure(`${work}: the server's memory grows by`, serverGrowth, `MB, from ${before[1].toFixed(0)}`);
  await worker.stop();
  await server.stop();
}

await compareFlows();
await measureWaiting('Node', 'trees/waiter.mjs');
await measureWaiting('Python asyncio', 'trees/waiter.py');
