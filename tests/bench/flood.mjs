// flood.mjs URL TOKEN: sends as fast as the server takes it. Prints a line once under way, and its rate when its input ends.

import { Server, times } from '../support/office.mjs';
import { SUMMARY } from './loads.mjs';

const [url, token] = process.argv.slice(2);
const server = Object.assign(new Server(), { url });
const { self } = (await server.post(token, { verb: 'agents.list' })).body;
const { thread } = (await server.post(token, { verb: 'threads.open', subject: 'Flood' })).body;
const send = { verb: 'messages.send', to: self, thread: thread.id, summary: SUMMARY };
const batch = Buffer.from(JSON.stringify(times(256, () => send)));

const start = performance.now();
let stored = 0;
process.stdin.resume().on('end', () => {
  console.log((stored * 1000) / (performance.now() - start));
  process.exit();
});
await Promise.all(
  times(64, async (lane) => {
    for (let count = 0; ; count += 1) {
      const { status, body } = await server.post(token, batch);
      if (status === 200) stored += body.filter((reply) => reply.status === 200).length;
      if (lane === 0 && count === 0) console.log('flooding');
    }
  }),
);
