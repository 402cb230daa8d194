// A handler, and what it can do with its run.

import type { Callback } from '../driver.js';
import { type Connection, withFields } from '../postoffice/connection.js';
import { asError, isPostOfficeError } from '../postoffice/errors.js';
import { type DelegateInput, delegateFields } from '../postoffice/fields.js';
import { type FileContent, type UploadOptions, upload } from '../postoffice/files.js';
import type { CallOptions } from '../postoffice/options.js';
import type { Attachment, Message } from '../wire.js';
import type { DelegateReceipt, RunOutcome } from './index.js';

/**
 * Does one run's work. Text is the answer, and any other value is sent as JSON. A throw ends the run as failed, unless
 * it has `retries` left or the throw is a `RetryLater`.
 */
export type Handler = (message: Message, run: RunHandle) => unknown;

/** The run that a handler is working on. Its calls outlast a post office that is down, and throw any other failure. */
export interface RunHandle {
  readonly id: string;
  /** Aborts if the run ends, another worker has it, or this one stops. Calls then throw, with the reason `run_over`. */
  readonly signal: AbortSignal;
  /**
   * Starts a child and gives its outcome. Meanwhile the handler holds no slot. A handler that is run again gets the
   * child that it started before, known by its `key` or else by its content.
   */
  ask(input: DelegateInput, options?: CallOptions): Promise<RunOutcome>;
  /** Starts a child, as `ask` does, that goes on after this run is delivered. Its outcome comes as mail. */
  delegate(input: DelegateInput): Promise<DelegateReceipt>;
  /** Stores the latest progress on the run. It need not be awaited. */
  progress(text: string, data?: unknown): Promise<void>;
  /** Uploads a file and adds it to the run's outcome, in place of any of that name. */
  attach(content: FileContent, options?: UploadOptions): Promise<Attachment>;
}

/** A program may load this package twice, by `import` and by `require`, so `instanceof` would not do. */
const RETRY_IN_MS = Symbol.for('sortroom.retryInMs');

/** Throw it from a handler to give the run back for `ms`. That spends no attempt, and the deadline still holds. */
export class RetryLater extends Error {
  override readonly name = 'RetryLater';
  readonly ms: number;

  constructor(ms: number) {
    if (!Number.isFinite(ms)) throw new TypeError(`RetryLater takes a number of milliseconds, and not ${String(ms)}.`);
    super(`The run is to be tried again in ${ms} ms.`);
    this.ms = Math.min(Math.max(Math.ceil(ms), 0), Number.MAX_SAFE_INTEGER);
    Object.defineProperty(this, RETRY_IN_MS, { value: this.ms });
  }
}

/** @internal The callback through which the core runs `handler`. */
export function handling(connection: Connection, handler: Handler): Callback {
  return async ([number, message]: [number, Message], signal) => {
    try {
      return { answer: await handler(message, runHandle(connection, number, message.id, signal)) };
    } catch (thrown) {
      const retryInMs: unknown = Object(thrown)[RETRY_IN_MS];
      if (retryInMs === undefined) throw thrown;
      return { retryInMs };
    }
  };
}

/** Its methods are closures, so that a handler may take them apart: `(message, { ask, signal }) => …`. */
function runHandle(connection: Connection, run: number, id: string, signal: AbortSignal): RunHandle {
  const call = (method: string, fields: object, options?: CallOptions): Promise<unknown> =>
    connection.operate({ run, ...fields }, { name: `run.${method}`, signal: options?.signal });
  const start = <T>(method: string, given: DelegateInput, options?: CallOptions): Promise<T> =>
    throwing(withFields(delegateFields, given, (input) => call(method, { input }, options)));
  return {
    id,
    signal,
    ask: (input, options) => start('ask', input, options),
    delegate: (input) => start('delegate', input),
    progress: (input, data) => throwing(call('progress', { input, data })),
    attach: (content, options) => throwing(upload(connection, content, options, run)),
  };
}

function throwing<T>(call: Promise<unknown>): Promise<T> {
  const result: Promise<T> = call.then((value) => {
    if (!isPostOfficeError(value)) return (value ?? undefined) as T;
    // The end of a run fails the calls that its handler has left behind, which must not end the process.
    if (value.reason === 'run_over') result.catch(() => {});
    throw asError(value);
  });
  return result;
}
