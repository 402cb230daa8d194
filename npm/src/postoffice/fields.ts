// The fields of several words that each call takes.

import { type EitherSpelling, speller } from '../spelling.js';
import type * as wire from '../wire.js';

export type DeliveryInput = EitherSpelling<wire.DetachedDelivery>;

type Delegate = Omit<wire.Delegate, 'delivery'> & {
  /** Where in your own chat the outcome belongs. It travels with the run, so a restart loses nothing. */
  delivery?: DeliveryInput | null | undefined;
};

export type DelegateInput = EitherSpelling<Delegate>;

type AnyVerb = wire.AgentsList &
  wire.AgentsRetire &
  wire.ThreadsOpen &
  wire.MessagesSend &
  wire.MessagesRead &
  wire.MessagesAck &
  wire.HandoffRequest &
  wire.HandoffRespond;

/** @internal */
export const verbFields = speller<AnyVerb>({
  break_loops: true,
  context_refs: true,
  deadline_ms: true,
  delay_ms: true,
  expected_output: true,
  forward_to: true,
  idempotency_key: true,
  lease_ms: true,
  notify_after_ms: true,
  reply_to: true,
  wait_ms: true,
}) as (payload: unknown) => unknown;

/** @internal */
export const deliveryFields = speller<wire.DetachedDelivery>({ threadId: true, toolCallId: true });

const ownDelegateFields = speller<Delegate>({
  context_refs: true,
  deadlineMs: true,
  delayMs: true,
  expected_output: true,
  idempotencyKey: true,
  notifyAfterMs: true,
  parentRunId: true,
  reply_to: true,
});

/** @internal */
export function delegateFields(input: DelegateInput): Delegate {
  const fields = ownDelegateFields(input);
  return fields?.delivery ? { ...fields, delivery: deliveryFields(fields.delivery) } : fields;
}
