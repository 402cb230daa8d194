import type { DelegateReceipt, RunOutcome, RunReceipt } from '../delegation/index.js';
import { type DeliverOptions, loopTask, type WorkOptions } from '../delegation/loops.js';
import { type Handler, handling } from '../delegation/run.js';
import { storeCallbacks } from '../delegation/store.js';
import type { EitherSpelling } from '../spelling.js';
import { describe } from '../thrown.js';
import type * as wire from '../wire.js';
import { Connection, connections, withFields } from './connection.js';
import { type PostOfficeError, throwingFailure } from './errors.js';
import { type DelegateInput, delegateFields } from './fields.js';
import { download, type FileContent, type UploadOptions, upload } from './files.js';
import type { PostOfficeVerb } from './functions.js';
import { Incoming, type IncomingOptions } from './incoming.js';
import {
  type CallOptions,
  clientOptions,
  deliverOptions,
  type OutcomeOptions,
  outcomeOptions,
  type PostOfficeOptions,
  workOptions,
} from './options.js';

type Result<Reply, Throws> = Promise<Reply | ([Throws] extends [true] ? never : PostOfficeError)>;
type Verb =
  | PostOfficeVerb
  | 'messages.search'
  | 'agents.create'
  | 'agents.update'
  | 'agents.retire'
  | 'messages.withdraw'
  | 'runs.progress'
  | 'runs.retry'
  | 'runs.attach'
  | 'runs.watch'
  | 'changes.watch'
  | 'threads.list'
  | 'runs.list'
  | 'failures.list'
  | 'messages.count';
type Pages = { threads: wire.ThreadsPage; handoffs: wire.HandoffsPage; runs: wire.RunsPage };

/** A post-office client. Unless it is made with `throws`, it returns its failures: test with `isPostOfficeError`. */
export class PostOffice<Throws extends boolean = false> {
  readonly #connection: Connection;
  readonly #throws: boolean;

  constructor(
    options: EitherSpelling<Omit<PostOfficeOptions, 'throws'>> & Pick<PostOfficeOptions<Throws>, 'throws'> = {},
  ) {
    const { fetch, transport, throws, url, token, agent, allowHttp, timeoutMs, retries, socket } =
      clientOptions(options);
    if (throws != null && typeof throws !== 'boolean')
      throw new TypeError('The option `throws` must be true or false.');
    const settings = { url, token, agent, allowHttp, timeoutMs, retries, socket };
    this.#connection = new Connection(settings, transport, fetch);
    this.#throws = throws === true;
    connections.set(this, this.#connection);
  }

  /** Any call, with its reply as it came. */
  call(verb: Verb, payload?: object, options?: CallOptions): Result<Record<string, unknown>, Throws> {
    return this.#call(verb, payload, options);
  }

  agentsList(input?: EitherSpelling<wire.AgentsList>, options?: CallOptions): Result<wire.AgentsReply, Throws> {
    return this.#call('agents.list', input, options);
  }

  /** Makes an agent, and gives its token this once. Needs the scope `postoffice.manage`. */
  agentsCreate(input: EitherSpelling<wire.AgentsCreate>, options?: CallOptions): Result<wire.NewAgentReply, Throws> {
    return this.#call('agents.create', input, options);
  }

  /** An agent may describe itself. All else needs the scope `postoffice.manage`. */
  agentsUpdate(input: EitherSpelling<wire.AgentsUpdate>, options?: CallOptions): Result<wire.AgentReply, Throws> {
    return this.#call('agents.update', input, options);
  }

  /** Revokes an agent's tokens for good, and passes its unacked mail, open runs and threads to `forward_to`. */
  agentsRetire(input: EitherSpelling<wire.AgentsRetire>, options?: CallOptions): Result<wire.AgentReply, Throws> {
    return this.#call('agents.retire', input, options);
  }

  threadsOpen(input: EitherSpelling<wire.ThreadsOpen>, options?: CallOptions): Result<wire.ThreadReply, Throws> {
    return this.#call('threads.open', input, options);
  }

  /** Succeeds only once the message is on the server's disk. */
  messagesSend(input: EitherSpelling<wire.MessagesSend>, options?: CallOptions): Result<wire.MessageReply, Throws> {
    return this.#call('messages.send', input, options);
  }

  /** Mail comes back from every read until it is acked. With `view`, gives those rows in place of messages. */
  messagesRead<V extends wire.View>(
    input: EitherSpelling<wire.MessagesRead> & { view: V },
    options?: CallOptions,
  ): Result<Pages[V], Throws>;
  messagesRead(
    input?: EitherSpelling<Omit<wire.MessagesRead, 'view'>>,
    options?: CallOptions,
  ): Result<wire.MessagesPage, Throws>;
  messagesRead(input?: EitherSpelling<wire.MessagesRead>, options?: CallOptions): Result<unknown, Throws> {
    return this.#call('messages.read', input, options);
  }

  /**
   * The caller's unacked mail, old and then new, each message once. It outlasts a post office that is down, and throws
   * an error that trying again cannot mend, with or without `throws`. A message is marked `read` after it is yielded.
   */
  incoming(options?: EitherSpelling<IncomingOptions>): AsyncIterableIterator<wire.Message> {
    return new Incoming(this.#connection, options ?? {});
  }

  /** Says that these messages have been dealt with. A second ack changes nothing. */
  ack(...ids: string[]): Result<{ acked: number }, Throws> {
    return this.#result(this.#connection.ack(ids));
  }

  /** The messages that the caller may read and that have every word of `query`, newest first, each with a `snippet`. */
  messagesSearch(input: wire.MessagesSearch, options?: CallOptions): Result<wire.MessagesPage, Throws> {
    return this.#call('messages.search', input, options);
  }

  /** A thread as a digest in time order. If it is longer than `budget` (default 8,000), the newest part is kept. */
  history(
    thread: string,
    { budget, signal }: CallOptions & { budget?: number | undefined } = {},
  ): Result<string, Throws> {
    return this.#operate({ thread, budget }, { name: 'history', signal });
  }

  /** Says that a message has been dealt with. A second ack changes nothing. */
  messagesAck(input: EitherSpelling<wire.MessagesAck>, options?: CallOptions): Result<wire.MessageReply, Throws> {
    return this.#call('messages.ack', input, options);
  }

  /** Stores a file of up to 64 MiB, whose `id` a send takes in `attachments`. */
  upload(content: FileContent, options?: UploadOptions): Result<wire.Attachment, Throws> {
    return this.#result(upload(this.#connection, content, options));
  }

  /** A file that the caller uploaded, or that a message which it may read carries. */
  download(id: string, options?: CallOptions): Result<Uint8Array, Throws> {
    return this.#result(download(this.#connection, id, options));
  }

  /** Offers a thread that the caller owns to someone else. */
  handoffRequest(input: EitherSpelling<wire.HandoffRequest>, options?: CallOptions): Result<wire.HandoffReply, Throws> {
    return this.#call('handoff.request', input, options);
  }

  /** Answers an offer. The first to accept becomes the owner. */
  handoffRespond(
    input: EitherSpelling<wire.HandoffRespond>,
    options?: CallOptions,
  ): Result<wire.HandoffResponseReply, Throws> {
    return this.#call('handoff.respond', input, options);
  }

  /** Starts a run, and returns at once with the receipt that a tool gives its model. */
  delegate(input: DelegateInput, options?: CallOptions): Result<DelegateReceipt, Throws> {
    return this.#start('delegate', input, options);
  }

  /** Starts a run, waits across outages for its outcome, and acks that. */
  ask(input: DelegateInput, options?: CallOptions): Result<RunOutcome, Throws> {
    return this.#start('ask', input, options);
  }

  /** The run's outcome, or its receipt if it has not ended within `waitMs`. Without `ack` it marks nothing. */
  outcome(runId: string, options: EitherSpelling<OutcomeOptions> = {}): Result<RunOutcome | RunReceipt, Throws> {
    return this.#result(
      withFields(outcomeOptions, options, ({ waitMs = 0, ack, signal }) => {
        const wholeMs = Math.min(Math.max(Math.ceil(waitMs), 0), Number.MAX_SAFE_INTEGER);
        return this.#connection.operate({ runId, waitMs: wholeMs, ack }, { name: 'outcome', signal });
      }),
    );
  }

  /** Stores the latest progress on a run that the caller was given. A handler has `run.progress`. */
  progress(runId: string, text: string, data?: unknown, options?: CallOptions): Result<wire.RunReply, Throws> {
    return this.#call('runs.progress', { run: runId, text, data }, options);
  }

  /** Takes back a delayed message, or cancels a delayed run. If it is too late, the `reason` is `already_delivered`. */
  withdraw(messageId: string, options?: CallOptions): Result<wire.MessageReply, Throws> {
    return this.#call('messages.withdraw', { message: messageId }, options);
  }

  /** Ends a run that the caller started. If it has already ended, the error's `reason` is `run_settled`. */
  cancel(runId: string, options?: CallOptions): Result<wire.DetachedDelegationOutcome, Throws> {
    return this.#operate({ runId }, { name: 'cancel', signal: options?.signal });
  }

  /** Ends a run that the caller was given, with its answer or the reason for none. `work` does this for you. */
  finish(
    runId: string,
    ending: { text: string } | { error: string },
    options?: CallOptions,
  ): Result<wire.DetachedDelegationOutcome, Throws> {
    const { text, error } = Object(ending) as { text?: string; error?: unknown };
    return this.#operate(
      { runId, text, error: error == null ? undefined : describe(error) },
      { name: 'finish', signal: options?.signal },
    );
  }

  /**
   * Calls `handler` for each run that this agent is given, until `signal` aborts. It outlasts a post office that is
   * down, and ends with an error only if trying again cannot help, as with a revoked token.
   */
  async work(handler: Handler, given: EitherSpelling<WorkOptions> = {}): Result<undefined, Throws> {
    if (typeof handler !== 'function') throw new TypeError('work needs a handler function.');
    const options = workOptions(given);
    const { concurrency, leaseMs, maxWaiting } = options;
    const task = loopTask('work', options, { handle: handling(this.#connection, handler) });
    return (await this.#operate<null>({ concurrency, leaseMs, maxWaiting }, task)) ?? undefined;
  }

  /**
   * Writes each outcome that has a `delivery` into `store` and then acks it, until `signal` aborts. A store that
   * throws is tried again later. It ends with an error as `work` does.
   */
  async deliverOutcomes(given: EitherSpelling<DeliverOptions>): Result<undefined, Throws> {
    const options = deliverOptions(given);
    const task = loopTask('deliverOutcomes', options, storeCallbacks(options.store));
    return (await this.#operate<null>({ once: Boolean(options.once) }, task)) ?? undefined;
  }

  #call<T>(verb: Verb, payload: unknown, options: CallOptions | undefined): Result<T, Throws> {
    return this.#result(this.#connection.call<T>(verb, payload, options?.signal));
  }

  #start<T>(name: string, input: DelegateInput, options: CallOptions | undefined): Result<T, Throws> {
    const start = (fields: object): Promise<unknown> =>
      this.#connection.operate(fields, { name, signal: options?.signal });
    return this.#result(withFields(delegateFields, input, start));
  }

  #operate<T>(...operation: Parameters<Connection['operate']>): Result<T, Throws> {
    return this.#result(this.#connection.operate<T>(...operation));
  }

  #result<T>(call: Promise<unknown>): Result<T, Throws> {
    return (this.#throws ? throwingFailure(call) : call) as Result<T, Throws>;
  }
}
