import { createHash } from 'node:crypto';

export function seeded(seed) {
  let draws = 0;
  const below = (limit) => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  return { below, pick: (items) => items[below(items.length)] };
}
