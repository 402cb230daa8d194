// The iterator of a client's unacked mail.

import { unwatchSignal, watchSignal } from '../aborts.js';
import { enqueue, hold, nextNumber, release, run, type TaskOptions } from '../driver.js';
import type * as wire from '../wire.js';
import { type Connection, withFields } from './connection.js';
import { asError, type PostOfficeError } from './errors.js';
import { verbFields } from './fields.js';

export interface IncomingOptions
  extends Pick<wire.MessagesRead, 'thread' | 'from' | 'to' | 'id' | 'status' | 'tier' | 'bodies' | 'peek' | 'after'> {
  /** The most messages to fetch at a time. */
  limit?: number | undefined;
  /** Ends the iteration, without an error. */
  signal?: AbortSignal | undefined;
}

type Next = IteratorResult<wire.Message, undefined>;

const done = (): Next => ({ done: true, value: undefined });

/** @internal Written out, since an async generator costs several promises for each message. */
export class Incoming implements AsyncIterableIterator<wire.Message> {
  readonly #connection: Connection;
  readonly #filters: object;
  readonly #signal: AbortSignal | undefined;
  readonly #number = nextNumber();
  #hasBegun = false;
  #closing: Promise<Next> | undefined;

  readonly #onAbort = (): void => void this.return();
  readonly #task: TaskOptions = {
    name: 'incoming',
    onValue: (value: wire.Message | null) => (value ? { done: false, value } : this.return()),
    onFailure: (failure: PostOfficeError) => this.return().then(() => Promise.reject(asError(failure))),
  };

  constructor(connection: Connection, { signal, ...filters }: IncomingOptions) {
    this.#connection = connection;
    this.#filters = filters;
    this.#signal = signal;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Next> {
    if (this.#closing || this.#signal?.aborted) return this.return();
    return this.#hasBegun ? enqueue(this.#number, 'next', undefined, this.#task) : this.#begin();
  }

  /** Resolves once the marks of what was yielded have had their chance to arrive. */
  return(): Promise<Next> {
    this.#closing ??= this.#hasBegun ? this.#close() : Promise.resolve(done());
    return this.#closing;
  }

  async #begin(): Promise<Next> {
    const { office, route } = this.#connection;
    if (this.#signal) watchSignal(this.#signal, this.#onAbort);
    this.#hasBegun = true;
    // Marks may be sent while no task is running.
    hold(route);
    const first = await withFields(verbFields, this.#filters, (read) =>
      run<Next>(read, this.#task, (task, json) => office.subscribe(task, this.#number, json)),
    );
    return 'error' in first ? (this.#task.onFailure?.(first as never) as Promise<Next>) : first;
  }

  async #close(): Promise<Next> {
    if (this.#signal) unwatchSignal(this.#signal, this.#onAbort);
    await enqueue(this.#number, 'close', undefined, { name: 'incoming' });
    release(this.#connection.route);
    return done();
  }
}
