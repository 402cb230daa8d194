// A PostgreSQL that is far away. The relay has a thread of its own, so a busy or blocked test does not lengthen the way.

import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { startRelay } from './relay.mjs';

/** `url` is a database on this machine. The result's `url` reaches it in `roundTripMs`. */
export async function atDistance(url, roundTripMs) {
  const thread = new Worker(new URL(import.meta.url), { workerData: { url, roundTripMs } });
  const heard = async () => (await once(thread, 'message'))[0];
  const count = () => thread.postMessage('count') ?? heard();

  /**
   * The round trips that `work` costs a warm server. It is tried several times, each after `prepare` and with its
   * result, since the server's own tick makes a round trip now and then. That can only add, so the least is taken.
   */
  async function roundTrips(work, prepare = () => {}) {
    const counts = [];
    while (counts.length < 8) {
      const [prepared, before] = [await prepare(), await count()];
      await work(prepared);
      counts.push((await count()) - before);
    }
    return Math.min(...counts);
  }
  return { url: await heard(), roundTrips, close: () => thread.terminate() };
}

if (!isMainThread) {
  const { url, roundTripMs } = workerData;
  const relay = Object.assign(await startRelay(() => Number(new URL(url).port)), { roundTripMs });
  // The connection that listens for other servers is pinged, and no call waits for that.
  const working = () => [...relay.wires].filter(({ said }) => !said.includes('LISTEN'));
  parentPort.on('message', () => parentPort.postMessage(working().reduce((sum, wire) => sum + wire.roundTrips, 0)));
  parentPort.postMessage(relay.via(url));
}
