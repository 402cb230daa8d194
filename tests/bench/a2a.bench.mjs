// A2A tasks from send to completion, beside the official Python server, which keeps its tasks in memory.
// Both get the same blocking `SendMessage` over kept connections, and the work takes no time. Theirs runs on uvloop and
// httptools with its agent inside. Ours syncs, and its agent is a worker in this process.

import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { PostOffice } from 'sortroom';
import { startAgent } from '../a2a/python.mjs';
import { answerOf, saying } from '../a2a/scene.mjs';
import { Server } from '../support/office.mjs';
import { SUMMARY } from './loads.mjs';
import { alternate, LOADS, printRatio, rate } from './measure.mjs';

const [server, official] = [await Server.start(), await startAgent()];
const agent = new Agent({ keepAlive: true, timeout: 3000 });
const headers = {
  authorization: `Bearer ${server.token('boss')}`,
  'content-type': 'application/json',
  'a2a-version': '1.0',
};

async function task(url) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: saying(`echo ${SUMMARY}`) });
  const response = await new Promise((resolve, reject) => {
    request(url, { method: 'POST', agent, headers }, resolve).on('error', reject).end(body);
  });
  assert.equal(answerOf((await json(response)).result.task), SUMMARY);
}

for (const [inFlight, how] of LOADS) {
  const [name, stopping] = [`echo${inFlight}`, new AbortController()];
  const worker = new PostOffice({ url: server.url, token: server.token(name) });
  const working = worker.work(({ summary }) => summary.slice(5), { concurrency: inFlight, signal: stopping.signal });
  const { ours, theirs } = await alternate({
    ours: () => rate(inFlight, () => task(`${server.url}/a2a/${name}`)),
    theirs: () => rate(inFlight, () => task(official.url)),
  });
  printRatio(`A2A tasks, ${how}, beside the official Python server`, ours, theirs, '/s', { atLeast: 2 });
  stopping.abort();
  await working;
}

agent.destroy();
await Promise.all([server.stop(), official.stop()]);
