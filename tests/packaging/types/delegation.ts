// Code as a user of the old delegation module wrote it. Only the import's path has changed.

import {
  type DetachedDelegationOutcome,
  type DetachedDelegationReceipt,
  detachedDelivered,
  detachedStarted,
  detachedUnsettled,
  settleUnsettledDelegation,
} from 'sortroom';
import type { Check, Same } from './same.cjs';

export type Facts = Check<
  [
    Same<DetachedDelegationReceipt, { detached: true; status: 'started'; agent: string; runId: string; note: string }>,
    Same<DetachedDelegationOutcome['status'], 'delivered' | 'failed' | 'cancelled'>,
    Same<DetachedDelegationOutcome['text' | 'error'], string | undefined>,
    Same<ReturnType<typeof detachedStarted>, DetachedDelegationReceipt>,
    Same<ReturnType<typeof detachedDelivered | typeof detachedUnsettled>, DetachedDelegationOutcome>,
    Same<ReturnType<typeof settleUnsettledDelegation>, Promise<void>>,
  ]
>;

/** A host's own store, which has more methods and wider rows than sortroom asks for. */
interface HostStore {
  getThread(id: string): Promise<{ title: string; messages: { id: string; runId?: string }[] } | null>;
  updateToolCall(input: {
    toolCallId: string;
    runId?: string;
    status: 'pending' | 'executed' | 'failed';
    output?: unknown;
  }): Promise<void>;
  appendMessage(input: {
    threadId: string;
    role: 'user' | 'assistant';
    content: string;
    agentName?: string;
    runId?: string;
  }): Promise<{ id: string }>;
  deleteThread(id: string): Promise<void>;
}

const run = { agent: 'researcher', runId: 'r1' };

export const rows: (DetachedDelegationReceipt | DetachedDelegationOutcome)[] = [
  detachedStarted(run),
  detachedDelivered({ ...run, text: 'Forty-two.' }),
  detachedUnsettled({ ...run, status: 'cancelled' }),
  detachedUnsettled({ ...run, status: 'failed', error: 'Out of memory.' }),
  { ...run, detached: true, status: 'cancelled' },
];

export async function onCrash(store: HostStore, delivery: { threadId: string; toolCallId: string }): Promise<void> {
  await settleUnsettledDelegation({ store, delivery, ...run, status: 'cancelled' });
  await settleUnsettledDelegation({ store, delivery, ...run, parentRunId: 'r0', status: 'failed', error: 'Crashed.' });
}

// @ts-expect-error A run that delivered is not unsettled.
detachedUnsettled({ ...run, status: 'delivered' });
