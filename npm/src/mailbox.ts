// One loop for all of an agent's mail: wait for a batch, show its digest, commit.

import type { Mailbox as CoreMailbox } from '#core/core.js';
import { type Route, run, type TaskOptions } from './driver.js';
import type { InboxEntry } from './inbox/types.js';
import { InboxError, invalid } from './inbox/values.js';
import { connections } from './postoffice/connection.js';
import type { PostOfficeError } from './postoffice/errors.js';
import type { PostOffice } from './postoffice/office.js';
import { type EitherSpelling, speller } from './spelling.js';
import { core } from './wasm.js';
import type { BatchDelivery, Damage, InboxCode } from './wire.js';

export interface MailboxOptions {
  /** Whose inbox it is. */
  node: string;
  /** Without one, only local mail comes. */
  office?: PostOffice<boolean> | undefined;
  /** Default: `SORTROOM_HOME`, else `~/.sortroom`. */
  home?: string | undefined;
  /** The most that a digest may hold, in UTF-16 units. Default 8,000. */
  budget?: number | undefined;
  /** `false` leaves requests that start a run to `work`. */
  runs?: boolean | undefined;
}

export interface NextOptions {
  /** Default: no limit. `0` takes what is there, which includes one look at the post office. */
  timeoutMs?: number | undefined;
  /** Whether the agent is in the middle of a turn. A function is asked when the batch is built. */
  busy?: boolean | (() => boolean | Promise<boolean>) | undefined;
  /** Ends the wait with `null`. */
  signal?: AbortSignal | undefined;
}

/** Mail to deal with. No other batch holds its entries until it is released or the process restarts. */
export interface Batch {
  /** By tier, then fewest tries first, then in file order. Those that the digest only counts are here too. */
  readonly entries: InboxEntry[];
  readonly digest: string;
  /** Lines of the inbox that had to be skipped. */
  readonly warnings: Damage[];
  /** Stop the turn, add it at the turn's next step, or let it follow the turn. */
  readonly delivery: BatchDelivery;
  /** The most times that any of its entries has been handed out, this time included. From 4 up it has one entry. */
  readonly tries: number;
  /** Records that these entries are dealt with, and acks those from the post office. Only the disk can fail it. */
  commit(): Promise<void>;
  /** Makes the entries pending again, unless they were committed. */
  release(): void;
}

const nextOptions = speller<NextOptions>({ timeoutMs: true }, invalid);

type Reply<T> = { value: T } | { code: InboxCode; message: string };
type Contents = Omit<Batch, 'commit' | 'release'> & { ids: string[] };

/** The consumer of one node's mail. It works only while a call waits in it, so it never needs closing. */
export class Mailbox implements AsyncIterable<Batch> {
  readonly #core: CoreMailbox;
  readonly #route: Route | undefined;
  #keeper: AbortController | undefined;

  constructor({ node, office, home, budget, runs }: MailboxOptions) {
    const options = JSON.stringify({ node, home, budget, runs });
    const connection = office && connections.get(office);
    if (office && !connection) throw new InboxError('INBOX_INVALID', '`office` must be a PostOffice.');
    // Where there are no files the class is missing, and `openMailbox` says so.
    const { Mailbox, openMailbox } = core();
    this.#core = connection && Mailbox ? Mailbox.withOffice(connection.office, options) : openMailbox(options);
    this.#route = connection?.route;
  }

  /** Why mail is not being pulled or acked, until that works again. Local mail flows meanwhile. */
  get error(): PostOfficeError | null {
    return JSON.parse(this.#core.error());
  }

  /** Waits for a batch. `null` once the time is up, the signal aborts or the mailbox is closed. */
  async next(options: EitherSpelling<NextOptions> = {}): Promise<Batch | null> {
    const { timeoutMs, busy, signal } = nextOptions(options);
    if (typeof options !== 'object' || Number.isNaN(timeoutMs)) {
      throw new InboxError('INBOX_INVALID', '`next` takes options, such as { timeoutMs: 1000 }.');
    }
    // A batch that is always ready would otherwise keep a caller's loop from ever letting timers and sockets run.
    // Jest's jsdom has no `setImmediate`.
    await new Promise<void>((resolve) => (globalThis.setImmediate ?? setTimeout)(() => resolve()));
    const ticket = this.#core.ticket();
    const release = (): void => void this.#start(ticket, { name: 'release' });
    const isAsked = typeof busy === 'function';
    const callbacks = isAsked ? { busy: async () => Boolean(await busy()) } : undefined;
    let contents: Contents | null = null;
    try {
      const input = { ticket, timeoutMs, busy: isAsked ? null : Boolean(busy) };
      contents = await this.#operate(input, { name: 'next', signal, callbacks });
    } finally {
      if (!contents) release();
    }
    if (!contents) return null;
    const { ids, ...shown } = contents;
    const commit = async (): Promise<void> => {
      await this.#operate({ ticket, ids }, { name: 'commit' });
    };
    return { ...shown, commit, release };
  }

  /** Each batch in turn, until `next` gives `null`. Leaving the loop releases the batch in hand. */
  async *batches(options?: EitherSpelling<NextOptions>): AsyncGenerator<Batch, void> {
    for (let batch = await this.next(options); batch; batch = await this.next(options)) {
      // A loop that goes on may keep its batch, to commit it later.
      let goesOn = false;
      try {
        yield batch;
        goesOn = true;
      } finally {
        if (!goesOn) batch.release();
      }
    }
  }

  [Symbol.asyncIterator](): AsyncGenerator<Batch, void> {
    return this.batches();
  }

  /** Ends every `next`, now and later, with `null`. Batches that are out can still be committed. */
  close(): void {
    void this.#start(null, { name: 'close' });
  }

  async #operate<T>(input: object, options: TaskOptions): Promise<T | null> {
    const replied = this.#start<Reply<T>>(input, { ...options, onFailure: () => ({ value: null }) });
    if (this.#route) this.#keepRoute();
    const reply = await replied;
    if ('value' in reply) return reply.value;
    throw new InboxError(reply.code, reply.message);
  }

  /** A request may outlast the call that began it, and a route lives only as long as some task that names it. */
  #keepRoute(): void {
    const earlier = this.#keeper;
    this.#keeper = new AbortController();
    void this.#start(null, { name: 'rest', route: this.#route, signal: this.#keeper.signal });
    earlier?.abort();
  }

  #start<T>(input: unknown, options: TaskOptions): Promise<T> {
    return run(input, options, (task, json) => this.#core.operate(task, options.name, json));
  }
}
