// How every benchmark measures and prints.

import { times } from '../support/office.mjs';

const ROUNDS = 5;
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
