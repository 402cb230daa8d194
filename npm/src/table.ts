/**
 * Values by number, for entries that come and go with every call.
 *
 * A `Map` that is used so keeps each of its outgrown tables linked to the next. V8 then takes all that they ever held for
 * long-lived, and collecting it costs a quarter of a busy client's time.
 */
export class Table<T> {
  readonly #entries: Record<number, T> = Object.create(null);
  size = 0;

  get(key: number): T | undefined {
    return this.#entries[key];
  }

  add(key: number, value: T): void {
    this.#entries[key] = value;
    this.size += 1;
  }

  take(key: number): T | undefined {
    const value = this.#entries[key];
    if (value === undefined) return undefined;
    delete this.#entries[key];
    this.size -= 1;
    return value;
  }

  keys(): number[] {
    return Object.keys(this.#entries).map(Number);
  }
}
