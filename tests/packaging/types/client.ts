// Either spelling of each field, and the client that throws.

import type { AgentStore, MessageReply, PostOfficeError, PostOfficeOptions, RunsPage } from 'sortroom';
import * as sortroom from 'sortroom';
import type { Check, Same } from './same.cjs';

const { Mailbox, PostOffice } = sortroom;
declare const [store, options, maybe]: [AgentStore, PostOfficeOptions, boolean];

const office = new PostOffice({ timeout_ms: 1, allowHttp: true });
const throwing = new PostOffice({ throws: true, timeoutMs: 1 });
const send = { to: 'a', thread: 't', summary: 's' };
const results = {
  returning: office.messagesSend(send),
  configured: new PostOffice(options).messagesSend(send),
  unknown: new PostOffice({ throws: maybe }).messagesSend(send),
  throwing: throwing.messagesSend(send),
  runs: throwing.messagesRead({ view: 'runs', waitMs: 1 }),
  acked: throwing.ack('a', 'b'),
  mail: office.incoming({ tier: 'urgent', signal: AbortSignal.abort() }),
  history: throwing.history('t'),
  work: throwing.work(() => '', { lease_ms: 1, on_error: (error) => error.trim() }),
};
type Result<Name extends keyof typeof results> = Awaited<(typeof results)[Name]>;

export type Facts = Check<
  [
    Same<Result<'returning'>, MessageReply | PostOfficeError>,
    Same<Result<'configured'>, MessageReply | PostOfficeError>,
    Same<Result<'unknown'>, MessageReply | PostOfficeError>,
    Same<Result<'throwing'>, MessageReply>,
    Same<Result<'acked'>, { acked: number }>,
    Same<Result<'mail'>, AsyncIterableIterator<sortroom.Message>>,
    Same<Result<'runs'>, RunsPage>,
    Same<Result<'history'>, string>,
    Same<Result<'work'>, undefined>,
  ]
>;

export const either: sortroom.PostOffice<boolean>[] = [office, throwing];
// @ts-expect-error This one returns its failures.
export const mistaken: sortroom.PostOffice<true> = office;

office.messagesSend({ replyTo: 'm', summary: 's', deadlineMs: 1, expected_output: 'e', contextRefs: [] });
office.messagesRead({ waitMs: 1, lease_ms: 1 });
office.handoffRequest({ thread: 't', deadlineMs: 1, idempotencyKey: 'k' });
office.delegate({ to: 'a', summary: 's', expectedOutput: 'e', delivery: { thread_id: 't', toolCallId: 'c' } });
office.delegate({ to: 'a', summary: 's', deadline_ms: 1, parent_run_id: 'p' });
office.outcome('r', { wait_ms: 1 });
office.deliverOutcomes({ store, on_error() {} });
sortroom.messagesSend({ replyTo: 'm', summary: 's', deadlineMs: 1 });
sortroom.messagesSend({ ...send, expectedOutput: 'e' });
sortroom.messagesRead({ waitMs: 1 });
sortroom.threadsOpen({ subject: 's', idempotencyKey: 'k' });
sortroom.detachedStarted({ agent: 'a', run_id: 'r' });
sortroom.deliverDetached({ store, delivery: { threadId: 't', tool_call_id: 'c' }, agent: 'a', run_id: 'r', text: '' });
sortroom.appendInbox('a', { from: null, tier: 'normal', kind: 'message', label: '', operationId: 'o' });
new Mailbox({ node: 'a', office: throwing }).next({ timeout_ms: 0 });

// @ts-expect-error The other spelling has the same type.
office.messagesSend({ ...send, deadlineMs: 'soon' });
// @ts-expect-error There is no third spelling.
office.messagesSend({ ...send, replyto: 'm' });
// @ts-expect-error A required field is needed in one spelling or the other.
office.delegate({ to: 'a', summary: 's', delivery: { thread_id: 't' } });
// @ts-expect-error So is this one.
sortroom.detachedStarted({ agent: 'a' });
// @ts-expect-error A send that is no reply needs a recipient.
sortroom.messagesSend({ thread: 't', summary: 's' });
