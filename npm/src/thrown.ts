/** Anything that was thrown, in words, with its causes. Never throws itself. */
export function describe(thrown: unknown, depth = 0): string {
  try {
    const { message, code, cause } = Object(thrown) as { message?: unknown; code?: unknown; cause?: unknown };
    const words = String(message || code || thrown);
    const own = words === '[object Object]' ? JSON.stringify(thrown) : words;
    return cause === undefined || depth === 3 ? own : `${own}: ${describe(cause, depth + 1)}`;
  } catch {
    return 'an error that cannot be shown';
  }
}
