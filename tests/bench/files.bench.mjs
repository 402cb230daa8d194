// The server's peak memory while it takes and serves eight large files at once, and what that does to mail.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ok, Server, times } from '../support/office.mjs';
import { peakMegabytes } from '../support/sockets.mjs';
import { median, printFigure } from './measure.mjs';

const MIB = Number(process.env.FILE_MIB ?? 64);
const server = await Server.start();
const [ann, bob] = server.org().clients('ann', 'bob');
const content = randomBytes(MIB << 20);

/** Does `work` while mail is sent beside it. */
async function measure(what, work) {
  const [start, sends] = [performance.now(), []];
  let seconds;
  const working = Promise.all(times(8, work)).finally(() => {
    seconds = (performance.now() - start) / 1000;
  });
  while (seconds === undefined) {
    const before = performance.now();
    await ok(bob.messagesSend({ to: 'ann', subject: 'Meanwhile', summary: 'Hello' }));
    sends.push(performance.now() - before);
    await sleep(5);
  }
  printFigure(`${what} eight ${MIB} MiB files at once`, (8 * MIB) / seconds, 'MiB/s');
  printFigure('  a send meanwhile, median', median(sends), 'ms');
  printFigure("  the server's peak memory so far", peakMegabytes(server), 'MB');
  return working;
}

await ok(bob.agentsList());
printFigure("The idle server's memory", peakMegabytes(server), 'MB');
const files = await measure('Taking', () => ok(ann.upload(content)));
const copies = await measure('Serving', (index) => ok(ann.download(files[index].id)));
for (const copy of copies) assert.ok(content.equals(copy));
await server.stop();
