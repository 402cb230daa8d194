// What the tests of runs share.

import { PostOffice } from 'sortroom';
import { eventually, readAll } from './office.mjs';

/** An organisation with a `boss`, a `worker` and a `human`, whose clients throw. */
export function scene(t, server, options = {}) {
  const org = server.org({ throws: true, ...options });
  const [boss, worker, human] = org.clients('boss', 'worker', 'human');
  const errors = [];
  const loop = (start) => {
    const controller = new AbortController();
    const ended = start({ signal: controller.signal, onError: (error) => errors.push(error) });
    const stop = () => controller.abort() ?? ended;
    t.after(stop);
    return stop;
  };
  const row = async (id) => (await worker.messagesRead({ view: 'runs', id })).runs[0];
  return {
    ...{ org, boss, worker, human, errors, row },
    /** Gives the function that stops the worker. */
    work: (handler, more, office = worker) => loop((usual) => office.work(handler, { ...usual, ...more })),
    /** The worker's client, by way of this `fetch`. */
    workerBy: (fetch) => new PostOffice({ url: server.url, token: org.token('worker'), fetch }),
    start: async (fields) => (await boss.delegate({ to: 'worker', summary: 'Go', ...fields })).runId,
    ask: (fields) => boss.ask({ to: 'worker', summary: 'Go', ...fields }),
    ending: async (id) => boss.outcome(await id, { waitMs: 120_000, ack: true }),
    /** All runs that the human has been given, once there are `count`. */
    questions: (count = 1) =>
      eventually(async () => {
        const runs = await readAll(human, { view: 'runs' });
        return runs.length >= count && runs;
      }),
    reaches: (id, stage) => eventually(async () => (await row(id)).stage === stage, `it is ${stage}`),
    unacked: async () => (await Promise.all([boss, worker, human].map((it) => readAll(it, { peek: true })))).flat(),
  };
}

/** A promise with its own `open()`. */
export function latch() {
  let open;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}
