// Receipts, and writing a run's ending into the host's chat. None of this needs a post office.

import { type Callback, run } from '../driver.js';
import { describe } from '../thrown.js';
import { core } from '../wasm.js';
import type { DetachedDelegationOutcome, DetachedDelegationReceipt, DetachedDelivery, ErrorFields } from '../wire.js';
import { type AgentStore, storeCallbacks } from './store.js';

export type { AgentStore } from './store.js';

interface RunNames {
  agent: string;
  runId: string;
}

interface Unsettled extends RunNames {
  status: 'failed' | 'cancelled';
  error?: string | undefined;
}

interface Destination {
  store: AgentStore;
  delivery: DetachedDelivery;
  /** The run that made the tool call. */
  parentRunId?: string | undefined;
}

function standing<T>(input: object): T {
  return JSON.parse(core().standing(JSON.stringify(input))) as T;
}

function unsettled({ agent, runId, status, error }: Unsettled): object {
  return { agent, runId, status, error: error == null ? undefined : describe(error) };
}

/** What a tool returns to the model in place of the answer. */
export function detachedStarted({ agent, runId }: RunNames): DetachedDelegationReceipt {
  return standing({ agent, runId });
}

export function detachedDelivered({ agent, runId, text }: RunNames & { text: string }): DetachedDelegationOutcome {
  return standing({ agent, runId, text, status: 'delivered' });
}

export function detachedUnsettled(args: Unsettled): DetachedDelegationOutcome {
  return standing(unsettled(args));
}

/**
 * Records a run's answer: first on the tool call's row, then as a message in the chat. It does nothing if the thread
 * is gone or already has this run's message, so repeat it after a failure. What the store throws is thrown from here.
 */
export function deliverDetached(args: Destination & RunNames & { text: string }): Promise<void> {
  return settle(args, { agent: args.agent, runId: args.runId, text: args.text, status: 'delivered' });
}

/** Like `deliverDetached`, for a run that ended with no answer. */
export function settleUnsettledDelegation(args: Destination & Unsettled): Promise<void> {
  return settle(args, unsettled(args));
}

async function settle({ store, delivery, parentRunId }: Destination, ending: object): Promise<void> {
  const thrown: unknown[] = [];
  const keepingErrors = (callback: Callback): Callback => {
    return async (argument, signal) => {
      try {
        return await callback(argument, signal);
      } catch (error) {
        thrown.push(error);
        throw error;
      }
    };
  };
  const callbacks = Object.entries(storeCallbacks(store)).map(([name, callback]) => [name, keepingErrors(callback)]);
  const onFailure = ({ error }: ErrorFields): never => {
    throw thrown.length > 0 ? thrown[0] : new TypeError(error);
  };
  const options = { name: 'settle', callbacks: Object.fromEntries(callbacks), onFailure };
  await run({ ...ending, delivery, parentRunId }, options, core().settle);
}
