// A worker whose runs end once the file `open` exists in its folder. See tests/support/workers.mjs.

import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';

const [concurrency, leaseMs] = process.argv.slice(2).map(Number);
const path = (name) => `${process.env.FOLDER}/${name}`;

async function handler({ summary }, { signal }) {
  appendFileSync(path('started'), `${summary}\n`);
  if (summary === 'poison') process.kill(process.pid, 'SIGKILL');
  do {
    appendFileSync(path('beats'), '.');
    await sleep(100, undefined, { signal });
  } while (!existsSync(path('open')));
  return 'Done';
}

await new PostOffice().work(handler, { concurrency, leaseMs, onError() {} });
