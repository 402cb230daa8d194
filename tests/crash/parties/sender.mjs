// sender.mjs THREAD COUNT LANES: sends to `reader`, and prints the summary of each send that succeeds.

import { writeSync } from 'node:fs';
import { isPostOfficeError, PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';

const [thread, count, lanes] = process.argv.slice(2);
const office = new PostOffice({ transport: nodeHttp() });
let next = 0;

async function lane() {
  while (next < Number(count)) {
    const summary = `${process.pid} ${next++}`;
    if (!isPostOfficeError(await office.messagesSend({ to: 'reader', thread, summary }))) writeSync(1, `${summary}\n`);
  }
}

await Promise.all(Array.from({ length: Number(lanes) }, lane));
