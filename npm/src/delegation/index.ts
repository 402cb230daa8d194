// Receipts, and writing a run's ending into the host's chat. None of this needs a post office.

import { type Callback, run } from '../driver.js';
import { type DeliveryInput, deliveryFields } from '../postoffice/fields.js';
import { type EitherSpelling, speller } from '../spelling.js';
import { describe } from '../thrown.js';
import { core } from '../wasm.js';
import type {
  Attachment,
  DetachedDelegationOutcome,
  DetachedDelegationReceipt,
  ErrorFields,
  Progress,
  Stage,
} from '../wire.js';
import { type AgentStore, storeCallbacks } from './store.js';

export { type Handler, RetryLater, type RunHandle } from './run.js';
export type { AgentStore } from './store.js';

type RunNames = EitherSpelling<{ agent: string; runId: string }>;
type Delivered = RunNames & { text: string };
type Unsettled = RunNames & { status: 'failed' | 'cancelled'; error?: string | undefined };

/** What `delegate` gives. */
export interface DelegateReceipt extends DetachedDelegationReceipt {
  /** Names the agent if it is not online. */
  offline?: string[];
}

/** What `outcome` gives for a run that has not ended. */
export interface RunReceipt extends DetachedDelegationReceipt {
  stage?: Stage;
  /** The latest that its handler has reported. */
  progress?: Progress;
}

/** How a run ended at the post office. */
export interface RunOutcome extends DetachedDelegationOutcome {
  /** The files that its handler attached. */
  attachments?: Attachment[];
}

type Destination = EitherSpelling<{
  store: AgentStore;
  delivery: DeliveryInput;
  /** The run that made the tool call. */
  parentRunId?: string | undefined;
}>;

const runFields = speller<{ runId: string }>({ runId: true });
const parentFields = speller<{ parentRunId?: string | undefined }>({ parentRunId: true });

function names(args: RunNames): object {
  return { agent: args.agent, runId: runFields(args).runId };
}

function standing<T>(input: object): T {
  return JSON.parse(core().standing(JSON.stringify(input))) as T;
}

function delivered(args: Delivered): object {
  return { ...names(args), text: args.text, status: 'delivered' };
}

function unsettled(args: Unsettled): object {
  return { ...names(args), status: args.status, error: args.error == null ? undefined : describe(args.error) };
}

/** What a tool returns to the model in place of the answer. */
export function detachedStarted(args: RunNames): DetachedDelegationReceipt {
  return standing(names(args));
}

export function detachedDelivered(args: Delivered): DetachedDelegationOutcome {
  return standing(delivered(args));
}

export function detachedUnsettled(args: Unsettled): DetachedDelegationOutcome {
  return standing(unsettled(args));
}

/**
 * Records a run's answer: first on the tool call's row, then as a message in the chat. It does nothing if the thread
 * is gone or already has this run's message, so repeat it after a failure. What the store throws is thrown from here.
 */
export async function deliverDetached(args: Destination & Delivered): Promise<void> {
  return settle(args, delivered(args));
}

/** Like `deliverDetached`, for a run that ended with no answer. */
export async function settleUnsettledDelegation(args: Destination & Unsettled): Promise<void> {
  return settle(args, unsettled(args));
}

async function settle(args: Destination, ending: object): Promise<void> {
  const [delivery, { parentRunId }] = [deliveryFields(args.delivery), parentFields(args)];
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
  const callbacks = Object.entries(storeCallbacks(args.store)).map(([name, callback]) => [
    name,
    keepingErrors(callback),
  ]);
  const onFailure = ({ error }: ErrorFields): never => {
    throw thrown.length > 0 ? thrown[0] : new TypeError(error);
  };
  const options = { name: 'settle', callbacks: Object.fromEntries(callbacks), onFailure };
  await run({ ...ending, delivery, parentRunId }, options, core().settle);
}
