// The options of the two loops that run until they are told to stop.

import type { Callback, TaskOptions } from '../driver.js';
import type { ErrorFields } from '../wire.js';
import type { AgentStore } from './store.js';

export interface LoopOptions {
  /** Stops the loop. Its promise then resolves, once it has put its affairs in order. */
  signal?: AbortSignal | undefined;
  /** Hears of each failure, whether the loop tries again or ends with it. Default: the console, without repeats. */
  onError?: ((error: string) => void) | undefined;
}

export interface WorkOptions extends LoopOptions {
  /** How many runs to work on at once. A handler that waits in `run.ask` does not count. Default 1. */
  concurrency?: number | undefined;
  /** How long after this worker goes silent its runs are offered again. Default 30,000. */
  leaseMs?: number | undefined;
  /** How many handlers may wait without a slot. Reaching it is told to `onError`. Default 100,000. */
  maxWaiting?: number | undefined;
}

export interface DeliverOptions extends LoopOptions {
  store: AgentStore;
  /** Settles the outcomes that are there now, and returns. */
  once?: boolean | undefined;
}

/** @internal A loop as a task of the core's, which may also call the user's `callbacks`. */
export function loopTask(name: string, options: LoopOptions, callbacks: Record<string, Callback>): TaskOptions {
  // Few programs look at what a loop returns.
  const onFailure = (failure: ErrorFields): ErrorFields => {
    if (options.onError) options.onError(failure.error);
    else console.error(`sortroom: ${name} has stopped. ${failure.error}${failure.hint ? `\n${failure.hint}` : ''}`);
    return failure;
  };
  return { name, callbacks: { ...loopCallbacks(options), ...callbacks }, onFailure };
}

function loopCallbacks({ signal, onError }: LoopOptions): Record<string, Callback> {
  if (signal && typeof signal.addEventListener !== 'function') throw new TypeError('`signal` must be an AbortSignal.');
  let lastWarning: string | undefined;
  const warn = (error: string): void => {
    if (error !== lastWarning) console.warn(`sortroom: ${error}`);
    lastWarning = error;
  };
  return {
    onError: (error: string) => void (onError ?? warn)(error),
    stopped: (_: null, loopEnded: AbortSignal) =>
      new Promise<void>((resolve) => {
        if (signal?.aborted) return resolve();
        const stop = (): void => resolve();
        signal?.addEventListener('abort', stop, { once: true });
        loopEnded.addEventListener('abort', () => signal?.removeEventListener('abort', stop));
      }),
  };
}
