// The options of a client and of its calls.

import type { DeliverOptions, WorkOptions } from '../delegation/loops.js';
import { speller } from '../spelling.js';
import type { Fetch, Transport } from '../transport.js';

export interface PostOfficeOptions<Throws extends boolean = false> {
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
  /** Calls throw their failures, and their types have no error in them. Default: failures are returned. */
  throws?: Throws | undefined;
  /** `false` keeps to plain POST, as `SORTROOM_SOCKET=0` does. So does a `fetch` or `transport` of your own. */
  socket?: boolean | undefined;
  fetch?: Fetch | undefined;
  /** Replaces `fetch` altogether. See `nodeHttp()` in `sortroom/node-http`. */
  transport?: Transport | undefined;
}

export interface CallOptions {
  /** Ends the call with `HQ_UNAVAILABLE`. A write may still land. */
  signal?: AbortSignal | undefined;
}

export interface OutcomeOptions extends CallOptions {
  /** How long to wait for the run to end. Default 0. */
  waitMs?: number | undefined;
  /** If the run has ended, acks the message that says so. */
  ack?: boolean | undefined;
}

/** @internal */
export const clientOptions = speller<PostOfficeOptions<boolean>>({ allowHttp: true, timeoutMs: true });
/** @internal */
export const outcomeOptions = speller<OutcomeOptions>({ waitMs: true });
/** @internal */
export const workOptions = speller<WorkOptions>({ leaseMs: true, maxWaiting: true, onError: true });
/** @internal */
export const deliverOptions = speller<DeliverOptions>({ onError: true });
