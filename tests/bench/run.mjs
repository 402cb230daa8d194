// Runs each `*.bench.mjs` here, or those named, in a process of its own.

import { spawnSync } from 'node:child_process';
import { closeSync, fdatasyncSync, openSync, readdirSync, writeSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryFolder, times } from '../support/office.mjs';
import { median } from './measure.mjs';

const here = fileURLToPath(new URL('.', import.meta.url));
const known = readdirSync(here).flatMap((file) => file.match(/^(.*)\.bench\.mjs$/)?.[1] ?? []);
const names = process.argv.length > 2 ? process.argv.slice(2) : known.filter((name) => name !== 'ten-million');
const unknown = names.find((name) => !known.includes(name));
if (unknown) throw new Error(`There is no benchmark ${unknown}. Try: ${known.join(', ')}`);

function syncMs() {
  const file = openSync(join(temporaryFolder(), 'sync'), 'a');
  const spans = times(500, () => {
    const start = performance.now();
    writeSync(file, 'x'.repeat(200));
    fdatasyncSync(file);
    return performance.now() - start;
  });
  closeSync(file);
  return median(spans);
}

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
console.log(`A 200-byte append with fdatasync takes ${syncMs().toFixed(3)} ms here.`);
for (const name of names) {
  console.log(`\n## ${name}`);
  const { status } = spawnSync(process.execPath, ['--expose-gc', join(here, `${name}.bench.mjs`)], {
    stdio: 'inherit',
  });
  if (status !== 0) process.exitCode = 1;
}
