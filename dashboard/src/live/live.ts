// Hooks that keep what a component shows in step with the post office.

import { createContext } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import { firstRows, type List } from '../data/lists';
import type { Changes } from './changes';

export const ChangesContext = createContext<Changes>(undefined as never);

/** By default after each change that happens while the tab is visible. */
type Pace = 'visible' | 'always' | 'once';

/** The latest result of `read`, which stays while the post office is down. Undefined until there is one. */
export function useLive<T>(read: () => Promise<T>, inputs: unknown[], pace: Pace = 'visible'): T | undefined {
  const changes = useContext(ChangesContext);
  const [data, setData] = useState<T | undefined>(undefined);
  useLayoutEffect(() => {
    // Reads are numbered, so that no old reply overtakes a newer one.
    let [begun, shown] = [0, 0];
    async function reader() {
      if (shown > 0 && (pace === 'once' || (pace === 'visible' && document.hidden))) return;
      const number = ++begun;
      const result = await read();
      if (number < shown) return;
      shown = number;
      setData(result);
    }
    const unfollow = changes.follow(reader);
    const catchUp = () => changes.readNow(reader);
    document.addEventListener('visibilitychange', catchUp);
    return () => {
      shown = Number.POSITIVE_INFINITY;
      unfollow();
      document.removeEventListener('visibilitychange', catchUp);
    };
  }, [changes, ...inputs]);
  return data;
}

export interface Paged<Row> {
  /** Undefined while the first are being read. */
  rows: Row[] | undefined;
  /** Unless the list has ended. */
  more: (() => void) | undefined;
}

const MORE_ROWS = 100;

/** How many rows are wanted, and a way to want more. */
export function useCount(first: number): [number, () => void] {
  const [count, setCount] = useState(first);
  return [count, () => setCount(count + MORE_ROWS)];
}

export function paged<Row>(rows: Row[] | undefined, count: number, more: () => void): Paged<Row> {
  return { rows: rows?.slice(0, count), more: rows && rows.length > count ? more : undefined };
}

/** The first rows that `read` gives, which is asked for one more than are shown. */
export function useFirst<Row>(read: (count: number) => Promise<Row[]>, first: number, pace?: Pace): Paged<Row> {
  const [count, more] = useCount(first);
  return (
    useLive(async () => paged(await read(count + 1), count, more), [count], pace) ?? paged<Row>(undefined, 0, more)
  );
}

/** The list is fixed for the life of the component. */
export function usePaged<Row>(list: List<Row>, first: number, pace?: Pace): Paged<Row> {
  return useFirst((count) => firstRows(list, count), first, pace);
}
