// The inbox in Node and Python, beside plain code in each that parses the whole file. It needs 1.4 GB of disk.

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { temporaryFolder } from '../support/office.mjs';
import { fill } from './inbox/files.mjs';
import { printFigure, printRatio } from './measure.mjs';

process.env.SORTROOM_HOME = temporaryFolder();
const cursors = JSON.stringify({
  small: fill('small', (entries) => entries >= 1e3),
  large: fill('large', (entries) => entries >= 1e5),
  million: fill('million', (entries) => entries >= 1e6),
  huge: fill('huge', (_, bytes) => bytes >= 1e9),
});

for (const [language, program, script, readTarget] of [
  ['Node', process.execPath, 'timings.mjs', 0.95],
  ['Python', 'python', 'timings.py', 2],
]) {
  // A direct child would start with this process's peak memory as its own, which would hide what the poll adds.
  const path = fileURLToPath(new URL(`inbox/${script}`, import.meta.url));
  const ms = JSON.parse(execFileSync('sh', ['-c', '"$@" & wait $!', 'sh', program, path, cursors]));
  const speed = (work, { ours, plain }, atLeast) =>
    printRatio(`${language}, ${work}`, 1000 / ours, 1000 / plain, '/s', { atLeast });
  const growth = (stored, time) =>
    printRatio(`${language}, time of a poll, ${stored} stored, beside 1,000`, time, ms.poll.small, 'ms', {
      atMost: 1.25,
    });

  speed('poll with 5 new, 100,000 stored, beside plain', { ours: ms.poll.large, ...ms.plainPoll }, 1000);
  growth('100,000', ms.poll.large);
  growth('1,000,000', ms.poll.million);
  speed('digest of 1,000 entries, beside plain', ms.digestSmall, 2);
  speed('digest of 100,000 entries, beside plain', ms.digestLarge, 4);
  speed('coalesce on 1,000 objects, beside plain', ms.coalesce);
  speed('read 100,000 entries, beside plain', ms.readAll, readTarget);
  speed('synced append, beside a bare write and fdatasync', ms.append, 0.8);
  printFigure(`${language}, memory above idle to poll a 1 GB inbox`, ms.pollMb, 'MB', { atMost: 50 });
}
