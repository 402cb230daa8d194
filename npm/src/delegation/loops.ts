// The options of the two loops that run until they are told to stop.

import type { Callback } from '../driver.js';
import type { Message } from '../wire.js';
import type { AgentStore } from './store.js';

export interface LoopOptions {
  /** Stops the loop. Its promise then resolves, once it has put its affairs in order. */
  signal?: AbortSignal | undefined;
  /** Hears of each failure that the loop is going to try again. Default: `console.warn`, without repeats. */
  onError?: ((error: string) => void) | undefined;
}

export interface WorkOptions extends LoopOptions {
  /** How many runs to work on at once. Default 1. */
  concurrency?: number | undefined;
  /** How long after this worker goes silent its runs are offered again. Default 30,000. */
  leaseMs?: number | undefined;
}

export interface DeliverOptions extends LoopOptions {
  store: AgentStore;
}

/**
 * Does one run's work. Text is the answer, and any other value is sent as JSON. A throw ends the run as failed.
 * `signal` aborts if the run is cancelled, its lease is lost, or the worker stops.
 */
export type Handler = (message: Message, context: { signal: AbortSignal }) => unknown;

/** @internal */
export function loopCallbacks({ signal, onError }: LoopOptions): Record<string, Callback> {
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
