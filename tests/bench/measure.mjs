// How every benchmark measures and prints.

import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { launch, times } from '../support/office.mjs';

export const ROUNDS = 5;
export const ROUND_MS = 500;
export const LOADS = [
  [1, 'one at a time'],
  [64, '64 in flight'],
];

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Operations a second, with `inFlight` loops that each await `operation` again and again for one round. */
export async function rate(inFlight, operation) {
  const start = performance.now();
  let done = 0;
  const loop = async (lane) => {
    while (performance.now() - start < ROUND_MS) {
      await operation(lane);
      done += 1;
    }
  };
  await Promise.all(times(inFlight, loop));
  return (done * 1000) / (performance.now() - start);
}

/** Takes `{ name: () => figure }` and gives `{ name: median }`. After a warm-up round, contenders take turns. */
export async function alternate(contenders) {
  const figures = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= ROUNDS; round += 1) {
    for (const [name, measure] of Object.entries(contenders)) figures[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(figures).map(([name, all]) => [name, median(all.slice(1))]));
}

const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

function verdict(value, { atLeast, atMost }, unit) {
  if (atLeast !== undefined) return `target ≥ ${atLeast}${unit}: ${value >= atLeast ? 'met' : 'MISSED'}`;
  if (atMost !== undefined) return `target ≤ ${atMost}${unit}: ${value <= atMost ? 'met' : 'MISSED'}`;
  return '';
}

/** Prints `ours / theirs`. `target` is `{ atLeast }` or `{ atMost }`, for that ratio. */
export function printRatio(work, ours, theirs, unit, target = {}) {
  const both = `${figure(ours)} against ${figure(theirs)} ${unit}`;
  const ratio = `${figure(ours / theirs)}×`;
  console.log(`${work.padEnd(72)} ${ratio.padStart(8)}  ${both.padEnd(34)} ${verdict(ours / theirs, target, '×')}`);
}

export function printFigure(work, value, unit, target = {}) {
  console.log(
    `${work.padEnd(72)} ${figure(value).padStart(8)}  ${unit.padEnd(34)} ${verdict(value, target, ` ${unit}`)}`,
  );
}

/** Starts a script of this folder. Its `ask` writes a line to it, and gives the JSON line that it answers with. */
export function startParty(script, ...args) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const child = launch(script.endsWith('.py') ? 'python' : process.execPath, [path, ...args.map(String)]);
  const ask = async (line) => {
    child.stdin.write(`${line}\n`);
    return JSON.parse(await child.nextLine());
  };
  return Object.assign(child, { ask });
}

/** The CPU time of a process's threads so far. Linux only. */
export function cpuMicroseconds(pid) {
  const ofThread = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread) / 1000, 0);
}
