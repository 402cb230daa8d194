import { type DeliverOptions, type Handler, loopCallbacks, type WorkOptions } from '../delegation/loops.js';
import { storeCallbacks } from '../delegation/store.js';
import { describe } from '../thrown.js';
import { type Fetch, fetchTransport, type Transport } from '../transport.js';
import type * as wire from '../wire.js';
import { Connection, connections } from './connection.js';
import type { PostOfficeError } from './errors.js';
import type { PostOfficeVerb } from './functions.js';

export interface PostOfficeOptions {
  /** Give both `url` and `token`, or neither to use the environment's. */
  url?: string | undefined;
  token?: string | undefined;
  /** Uses the token that `sortroom token issue NAME --save` kept for this agent. */
  agent?: string | undefined;
  /** Allows plain `http` to a host other than this one. */
  allowHttp?: boolean | undefined;
  /** For each attempt, on top of any `wait_ms`. Default 15,000. */
  timeoutMs?: number | undefined;
  /** Attempts after the first. Default 2. */
  retries?: number | undefined;
  fetch?: Fetch | undefined;
  /** Replaces `fetch` altogether. See `nodeHttp()` in `sortroom/node-http`. */
  transport?: Transport | undefined;
}

export interface CallOptions {
  /** Ends the call with `HQ_UNAVAILABLE`. A write may still land. */
  signal?: AbortSignal | undefined;
}

type Result<Reply> = Promise<Reply | PostOfficeError>;
type Pages = { threads: wire.ThreadsPage; handoffs: wire.HandoffsPage; runs: wire.RunsPage };

/** A post-office client. Failures are returned, never thrown: test each result with `isPostOfficeError`. */
export class PostOffice {
  readonly #connection: Connection;

  constructor({ fetch, transport, url, token, agent, allowHttp, timeoutMs, retries }: PostOfficeOptions = {}) {
    const settings = { url, token, agent, allowHttp, timeoutMs, retries };
    this.#connection = new Connection(transport ?? fetchTransport(fetch), settings);
    connections.set(this, this.#connection);
  }

  /** Any call, with its reply as it came. */
  call(verb: PostOfficeVerb, payload?: object, options?: CallOptions): Result<Record<string, unknown>> {
    return this.#connection.call(verb, payload, options?.signal);
  }

  agentsList(input?: wire.AgentsList, options?: CallOptions): Result<wire.AgentsReply> {
    return this.#connection.call('agents.list', input, options?.signal);
  }

  threadsOpen(input: wire.ThreadsOpen, options?: CallOptions): Result<wire.ThreadReply> {
    return this.#connection.call('threads.open', input, options?.signal);
  }

  /** Succeeds only once the message is on the server's disk. */
  messagesSend(input: wire.MessagesSend, options?: CallOptions): Result<wire.MessageReply> {
    return this.#connection.call('messages.send', input, options?.signal);
  }

  /** Mail comes back from every read until it is acked. With `view`, gives those rows in place of messages. */
  messagesRead<V extends wire.View>(input: wire.MessagesRead & { view: V }, options?: CallOptions): Result<Pages[V]>;
  messagesRead(input?: Omit<wire.MessagesRead, 'view'>, options?: CallOptions): Result<wire.MessagesPage>;
  messagesRead(input?: wire.MessagesRead, options?: CallOptions): Result<unknown> {
    return this.#connection.call('messages.read', input, options?.signal);
  }

  /** A thread as a digest in time order. If it is longer than `budget` (default 8,000), the newest part is kept. */
  history(thread: string, { budget, signal }: CallOptions & { budget?: number | undefined } = {}): Result<string> {
    return this.#connection.operate({ thread, budget }, { name: 'history', signal });
  }

  /** Says that a message has been dealt with. A second ack changes nothing. */
  messagesAck(input: wire.MessagesAck, options?: CallOptions): Result<wire.MessageReply> {
    return this.#connection.call('messages.ack', input, options?.signal);
  }

  /** Offers a thread that the caller owns to someone else. */
  handoffRequest(input: wire.HandoffRequest, options?: CallOptions): Result<wire.HandoffReply> {
    return this.#connection.call('handoff.request', input, options?.signal);
  }

  /** Answers an offer. The first to accept becomes the owner. */
  handoffRespond(input: wire.HandoffRespond, options?: CallOptions): Result<wire.HandoffResponseReply> {
    return this.#connection.call('handoff.respond', input, options?.signal);
  }

  /** Starts a run, and returns at once with the receipt that a tool gives its model. */
  delegate(input: wire.Delegate, options?: CallOptions): Result<wire.DetachedDelegationReceipt> {
    return this.#connection.operate(input, { name: 'delegate', signal: options?.signal });
  }

  /** The run's outcome, or its receipt if it has not ended within `waitMs`. Marks nothing. */
  outcome(
    runId: string,
    { waitMs = 0, signal }: CallOptions & { waitMs?: number | undefined } = {},
  ): Result<wire.DetachedDelegationOutcome | wire.DetachedDelegationReceipt> {
    const wholeMs = Math.min(Math.max(Math.ceil(waitMs), 0), Number.MAX_SAFE_INTEGER);
    return this.#connection.operate({ runId, waitMs: wholeMs }, { name: 'outcome', signal });
  }

  /** Ends a run that the caller started. If it has already ended, the error's `reason` is `run_settled`. */
  cancel(runId: string, options?: CallOptions): Result<wire.DetachedDelegationOutcome> {
    return this.#connection.operate({ runId }, { name: 'cancel', signal: options?.signal });
  }

  /** Ends a run that the caller was given, with its answer or the reason for none. `work` does this for you. */
  finish(
    runId: string,
    ending: { text: string } | { error: string },
    options?: CallOptions,
  ): Result<wire.DetachedDelegationOutcome> {
    const { text, error } = Object(ending) as { text?: string; error?: unknown };
    return this.#connection.operate(
      { runId, text, error: error == null ? undefined : describe(error) },
      { name: 'finish', signal: options?.signal },
    );
  }

  /**
   * Calls `handler` for each run that this agent is given, until `signal` aborts. It outlasts a post office that is
   * down, and resolves to an error only if trying again cannot help, as with a revoked token.
   */
  async work(handler: Handler, options: WorkOptions = {}): Result<undefined> {
    if (typeof handler !== 'function') throw new TypeError('work needs a handler function.');
    const handle = (message: wire.Message, signal: AbortSignal): unknown => handler(message, { signal });
    const { concurrency, leaseMs } = options;
    const callbacks = { ...loopCallbacks(options), handle };
    return (
      (await this.#connection.operate<PostOfficeError | null>({ concurrency, leaseMs }, { name: 'work', callbacks })) ??
      undefined
    );
  }

  /**
   * Writes each outcome that has a `delivery` into `store` and then acks it, until `signal` aborts. A store that
   * throws is tried again later. It ends with an error as `work` does.
   */
  async deliverOutcomes(options: DeliverOptions): Result<undefined> {
    const callbacks = { ...loopCallbacks(options), ...storeCallbacks(options.store) };
    return (
      (await this.#connection.operate<PostOfficeError | null>({}, { name: 'deliverOutcomes', callbacks })) ?? undefined
    );
  }
}
