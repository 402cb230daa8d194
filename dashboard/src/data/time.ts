// Ages and deadlines, by the post office's clock.

let skewMs = 0;

export const now = (): number => Date.now() + skewMs;

export function setClock(time: string): void {
  skewMs = Date.parse(time) - Date.now();
}

export const between = (from: string, to: string): string => duration(Date.parse(to) - Date.parse(from));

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
