// Gzip finds a repeat only nearby, and writes a near one shorter. So like functions are put next to each other.

import { CODE, readSection } from './sections.mjs';

const RUN_LENGTH = 5;

function runsOf(body) {
  const runs = new Set();
  for (let at = 0; at + RUN_LENGTH <= body.length; at += 1) runs.add(body.toString('latin1', at, at + RUN_LENGTH));
  return runs;
}

/** The indexes of a module's own functions, each followed by the one that shares most with those just before it. */
export function orderByLikeness(bytes) {
  const code = readSection(Buffer.from(bytes), CODE);
  const bodies = Array.from({ length: code.number() }, code.sized);
  const runs = bodies.map(runsOf);
  const holders = new Map();
  for (const [index, own] of runs.entries()) {
    for (const run of own) holders.get(run)?.push(index) ?? holders.set(run, [index]);
  }

  const weights = runs.map((own) => (own.size + 1) ** -0.9);
  const shared = new Float64Array(bodies.length);
  const left = new Set(bodies.keys());
  const order = [];
  while (left.size > 0) {
    const next = [...left].reduce((a, b) => (shared[b] * weights[b] > shared[a] * weights[a] ? b : a));
    left.delete(next);
    order.push(next);
    // What was placed earlier counts for less as it recedes, and a rare run says more than a common one.
    const fading = 0.98 * Math.exp(-bodies[next].length / 8000);
    for (const index of left) shared[index] *= fading;
    for (const run of runs[next]) {
      const all = holders.get(run);
      for (const index of all) shared[index] += 1 / all.length;
    }
  }
  return order;
}
