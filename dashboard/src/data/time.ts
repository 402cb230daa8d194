// Ages and deadlines, by the post office's clock.

import type { Fetch } from 'sortroom';

/** The Date header has whole seconds, so a smaller difference says nothing. */
const NOTICEABLE_SKEW_MS = 3000;
let skewMs = 0;

export const now = (): number => Date.now() + skewMs;

export const fetchAndSetClock: Fetch = async (url, init) => {
  const response = await fetch(url, init);
  const skew = Date.parse(response.headers.get('date') ?? '') - Date.now();
  skewMs = Math.abs(skew) > NOTICEABLE_SKEW_MS ? skew : 0;
  return response;
};

export const since = (time: string): number => now() - Date.parse(time);

/** Such as `8 s`, `14 min` or `2 h 5 min`. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  const pair = (large: string, small: number, unit: string) => (small ? `${large} ${small} ${unit}` : large);
  if (days) return pair(`${days} d`, hours % 24, 'h');
  if (hours) return pair(`${hours} h`, minutes % 60, 'min');
  return minutes ? `${minutes} min` : `${seconds || '<1'} s`;
}

/** Orders rows by one of their times, earliest first. */
export function byTime<T>(time: (row: T) => string): (a: T, b: T) => number {
  return (a, b) => Date.parse(time(a)) - Date.parse(time(b));
}
