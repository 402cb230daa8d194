// The server's peak memory while it takes and serves eight 64 MiB files at once, and what that does to mail.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { eventually, ok, Server, times } from '../support/office.mjs';
import { peakMegabytes } from '../support/sockets.mjs';
import { median, printFigure, startParty } from './measure.mjs';

const MIB = 64;
const server = await Server.start();
const org = server.org();
const [ann, content] = [org.client('ann'), randomBytes(MIB << 20)];
const sender = startParty('files/sender.mjs', server.url, org.token('bob'));

async function measure(what, work) {
  await sender.ask('begin');
  const start = performance.now();
  const results = await Promise.all(times(8, work));
  printFigure(`${what} eight ${MIB} MiB files at once`, (8000 * MIB) / (performance.now() - start), 'MiB/s');
  printFigure('  a send meanwhile, median', median(await sender.ask('end')), 'ms');
  printFigure("  the server's peak memory so far", peakMegabytes(server), 'MB');
  return results;
}

await eventually(async () => (await sender.ask('ready')).length > 0);
printFigure("The server's memory before any file", peakMegabytes(server), 'MB');
const files = await measure('Taking', () => ok(ann.upload(content)));
const copies = await measure('Serving', (index) => ok(ann.download(files[index].id)));
for (const copy of copies) assert.ok(content.equals(copy));
await sender.stop();
await server.stop();
