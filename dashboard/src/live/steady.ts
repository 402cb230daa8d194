// Rows that keep their places while the person is in their list.

import { useEffect, useRef, useState } from 'preact/hooks';
import { isHeld } from './aim';

/** A held list grows by no more than this. */
const SPARE_ROWS = 25;
const RECHECK_MS = 250;

/** `isGone` is for a row that has left the list, and is shown only to keep its place. */
export interface Placed<Row> {
  row: Row;
  isGone: boolean;
}

/** While the list that is given the ref is held, its rows change where they are, and new ones come last. */
export function useSteady<Row extends { id: string }, List extends Element>(rows: Row[]) {
  const list = useRef<List>(null);
  const shown = useRef<Placed<Row>[]>([]);
  const [, recheck] = useState({});
  const fresh = new Map(rows.map((row) => [row.id, row]));
  const held = list.current && isHeld(list.current) ? shown.current : [];
  const kept = held.map(({ row }) => ({ row: fresh.get(row.id) ?? row, isGone: !fresh.delete(row.id) }));
  const added = [...fresh.values()].map((row) => ({ row, isGone: false }));
  shown.current = [...kept, ...added].slice(0, Math.max(kept.length, rows.length + SPARE_ROWS));

  const isBehind = shown.current.some(({ row }, place) => row.id !== rows[place]?.id);
  useEffect(() => {
    if (!isBehind) return;
    const timer = setInterval(() => (list.current && isHeld(list.current)) || recheck({}), RECHECK_MS);
    return () => clearInterval(timer);
  }, [isBehind]);
  return [list, shown.current] as const;
}
