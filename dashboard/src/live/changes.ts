// Waits for the post office to say that something has changed, and then has all that is on the page read again.

import { isPostOfficeError } from 'sortroom';
import type { Session } from '../data/session';
import { now, setClock } from '../data/time';

/** An agent going quiet wakes nothing, so the page looks this often unasked. */
const WAIT_MS = 45_000;
/** While changes come faster than this, they are gathered. */
const GATHER_MS = 100;
const RETRY_MS = 1000;
/** A frozen server gives no error until the request times out, which takes much longer than this. */
const LATE_MS = 2000;

export interface Connection {
  state: 'connecting' | 'live' | 'late' | 'offline';
  error?: unknown;
  /** When it was last known to be live, if it is not now. */
  liveAt?: number;
}

type Reader = () => Promise<void>;

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export class Changes {
  private readonly readers = new Set<Reader>();
  /** What is read while this is set is at least as new as it. */
  private version: string | undefined;
  private connection: Connection = { state: 'connecting' };
  private watch = new AbortController();
  private isStopped = false;

  constructor(
    private readonly session: Session,
    private readonly onConnection: (connection: Connection) => void,
    private readonly onTokenRefused: () => void,
  ) {}

  /** Calls `reader` now and after each change, until the function that this returns is called. */
  follow(reader: Reader): () => void {
    this.readers.add(reader);
    this.readNow(reader);
    return () => this.readers.delete(reader);
  }

  /** If it fails, the loop starts over, and so finds out what is wrong. */
  readNow(reader: Reader): void {
    if (this.version) this.timed(reader()).catch(() => this.watch.abort());
  }

  stop(): void {
    this.isStopped = true;
    this.watch.abort();
  }

  async run(): Promise<void> {
    while (!this.isStopped) {
      this.watch = new AbortController();
      const [{ signal }, { version }, asked] = [this.watch, this, performance.now()];
      try {
        const watch = this.session.ask('changes.watch', { version, wait_ms: version ? WAIT_MS : undefined }, signal);
        const reply = await watch;
        const isBusy = version && performance.now() - asked < GATHER_MS;
        setClock(reply.now);
        this.version = reply.version;
        await this.timed(Promise.all([...this.readers].map((reader) => reader())));
        this.report({ state: 'live' });
        if (isBusy) await sleep(GATHER_MS);
        if (signal.aborted) this.version = undefined;
      } catch (error) {
        this.version = undefined;
        if (signal.aborted) continue;
        if (isPostOfficeError(error) && error.code === 'HQ_UNAUTHORIZED') return this.onTokenRefused();
        this.report({ state: 'offline', error, liveAt: this.liveAt() });
        await sleep(RETRY_MS);
      }
    }
  }

  private async timed(reading: Promise<unknown>): Promise<void> {
    const warn = () => this.connection.state === 'live' && this.report({ state: 'late', liveAt: now() - LATE_MS });
    const timer = setTimeout(warn, LATE_MS);
    await reading.finally(() => clearTimeout(timer));
    if (this.connection.state === 'late') this.report({ state: 'live' });
  }

  private liveAt(): number | undefined {
    return this.connection.state === 'live' ? now() : this.connection.liveAt;
  }

  private report(connection: Connection): void {
    if (connection.state === 'live' && this.connection.state === 'live') return;
    this.connection = connection;
    this.onConnection(connection);
  }
}
