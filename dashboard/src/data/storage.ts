/** A browser can be set to refuse storage, or run out of it. What would have been kept then lasts until a reload. */
export function stored<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
