// What the packages cost a new process: the import, and the first call, which in Node compiles the WebAssembly.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { times } from '../support/office.mjs';
import { median, printFigure } from './measure.mjs';

const inNode = (load) => `const start = performance.now();
const sortroom = ${load}('sortroom');
const loaded = performance.now();
sortroom.clipBody('a');
console.log(JSON.stringify([loaded - start, performance.now() - loaded]));`;

const inPython = `from time import perf_counter
start = perf_counter()
import sortroom
loaded = perf_counter()
sortroom.clip_body("a")
print([(loaded - start) * 1000, (perf_counter() - loaded) * 1000])`;

for (const [name, command, args] of [
  ['Node, import', process.execPath, ['--input-type=module', '--eval', inNode('await import')]],
  ['Node, require', process.execPath, ['--input-type=commonjs', '--eval', inNode('require')]],
  ['Python, import', 'python', ['-c', inPython]],
]) {
  const rounds = times(21, () => JSON.parse(execFileSync(command, args)));
  printFigure(`${name}, in a new process`, median(rounds.map(([load]) => load)), 'ms', { atMost: 20 });
  printFigure('  then the first call', median(rounds.map(([, call]) => call)), 'ms');
}

const module = readFileSync(new URL('../../npm/dist/workerd.wasm', import.meta.url));
printFigure("A browser's WebAssembly module, gzipped", gzipSync(module).length / 1000, 'KB', { atMost: 150 });
