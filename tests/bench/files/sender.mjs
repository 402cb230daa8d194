// Sends a message every few milliseconds, from a process that no file keeps busy. Each line that it is given is answered
// with how long its sends have taken since the last.

import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';

const [url, token] = process.argv.slice(2);
const office = new PostOffice({ url, token, throws: true });
const spans = [];
createInterface({ input: process.stdin }).on('line', () => console.log(JSON.stringify(spans.splice(0))));
for (;;) {
  const start = performance.now();
  await office.messagesSend({ to: 'ann', subject: 'Meanwhile', summary: 'Hello' });
  spans.push(performance.now() - start);
  await sleep(5);
}
