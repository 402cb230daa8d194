// Code as a user of the old post-office module wrote it. Only the import's path has changed.

import {
  agentsList,
  type HandoffRequestInput,
  type HandoffRespondInput,
  handoffRequest,
  handoffRespond,
  isPostOfficeError,
  type MessagesAckInput,
  type MessagesReadInput,
  type MessagesSendInput,
  messagesAck,
  messagesRead,
  messagesSend,
  type PostOfficeError,
  type PostOfficeVerb,
  postOfficeCall,
  type ThreadsOpenInput,
  threadsOpen,
} from 'sortroom';
import type { Check, Same } from './same.cjs';

type Reply = Promise<Record<string, unknown> | PostOfficeError>;

const verbs = {
  'agents.list': agentsList,
  'threads.open': threadsOpen,
  'messages.send': messagesSend,
  'messages.read': messagesRead,
  'messages.ack': messagesAck,
  'handoff.request': handoffRequest,
  'handoff.respond': handoffRespond,
};

type Reason = 'NOT_CONFIGURED' | 'UNAUTHORIZED' | 'FORBIDDEN' | 'NOT_FOUND' | 'REJECTED' | 'UNAVAILABLE';

export type Facts = Check<
  [
    Same<PostOfficeVerb, keyof typeof verbs>,
    Same<ReturnType<(typeof verbs)[PostOfficeVerb] | typeof postOfficeCall>, Reply>,
    Same<PostOfficeError['code'], `HQ_${Reason}`>,
    Same<PostOfficeError['hint'], string | undefined>,
    // Code that reads its own input back needs these to be no wider than they were.
    Same<MessagesSendInput['to' | 'thread' | 'summary'], string>,
    Same<MessagesSendInput['intent'], 'inform' | 'request' | 'respond' | undefined>,
    Same<MessagesReadInput['status'], string | undefined>,
  ]
>;

export const madeByAMock: PostOfficeError[] = [
  { error: 'down', code: 'HQ_UNAVAILABLE' },
  { error: 'who?', code: 'HQ_NOT_FOUND', hint: 'Check the name.' },
];

export function everyCall(thread: string, payload: Record<string, unknown>): Reply[] {
  const opens: ThreadsOpenInput[] = [{ subject: 'a' }, { subject: 'a', project: 'b', intent: 'c' }];
  const send: MessagesSendInput = { to: 'engineer', thread, summary: 'Hello' };
  const read: MessagesReadInput = { thread, status: 'read', limit: 5 };
  const ack: MessagesAckInput = { message: 'm' };
  const offers: HandoffRequestInput[] = [{ thread }, { thread, to: 'engineer', summary: 'Yours?' }];
  const answers: HandoffRespondInput[] = [
    { thread, accept: true },
    { thread, accept: false, summary: 'Busy.' },
  ];
  return [
    agentsList(),
    ...opens.map(threadsOpen),
    messagesSend(send),
    messagesSend({ ...send, intent: 'request', context_refs: ['a'], request: 'b', expected_output: 'c' }),
    messagesRead(),
    messagesRead(read),
    messagesAck(ack),
    ...offers.map(handoffRequest),
    ...answers.map(handoffRespond),
    postOfficeCall('agents.list'),
    postOfficeCall('messages.read', payload),
  ];
}

export async function narrowing(caught: unknown): Promise<unknown> {
  if (isPostOfficeError(caught)) return caught.code.toLowerCase();
  const result = await messagesRead();
  return isPostOfficeError(result) ? result.error.trim() : result.anyFieldAtAll;
}

// @ts-expect-error There is no such verb.
postOfficeCall('messages.delete');
// @ts-expect-error A send needs a summary.
messagesSend({ to: 'engineer', thread: 't' });
// @ts-expect-error An answer must say yes or no.
handoffRespond({ thread: 't' });
