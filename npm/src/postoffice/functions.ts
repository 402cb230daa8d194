// A plain server's verbs as functions, configured from the environment at each call.

import type { EitherSpelling } from '../spelling.js';
import type * as wire from '../wire.js';
import { Connection } from './connection.js';
import type { PostOfficeError } from './errors.js';

export type PostOfficeVerb =
  | 'agents.list'
  | 'threads.open'
  | 'messages.send'
  | 'messages.read'
  | 'messages.ack'
  | 'handoff.request'
  | 'handoff.respond';

export interface ThreadsOpenInput {
  subject: string;
  /** Must be a UUID. Leave it out if you have none. */
  project?: string;
  intent?: string;
}

export interface MessagesSendInput {
  to: string;
  thread: string;
  summary: string;
  intent?: 'inform' | 'request' | 'respond';
  context_refs?: string[];
  request?: string;
  expected_output?: string;
}

export interface MessagesReadInput {
  thread?: string;
  /** Never poll with `sent`: reading turns it to `read`, so a reader that then dies never sees that mail again. */
  status?: string;
  limit?: number;
}

export interface MessagesAckInput {
  message: string;
}

export interface HandoffRequestInput {
  thread: string;
  to?: string;
  summary?: string;
}

export interface HandoffRespondInput {
  thread: string;
  accept: boolean;
  summary?: string;
}

/** What a send cannot do without: something to say, and somewhere to say it. */
type Sendable = ({ summary: string } | { outcome: wire.Outcome }) &
  (({ to: wire.Recipients } & ({ thread: string } | { subject: string })) | EitherSpelling<{ reply_to: string }>);

type Reply = Promise<Record<string, unknown> | PostOfficeError>;

let shared: Connection | undefined;

function call(verb: PostOfficeVerb, payload?: object): Reply {
  shared ??= new Connection({ followSettings: true });
  return shared.call<Record<string, unknown>>(verb, payload);
}

/** Any call, with its reply as it came. */
export function postOfficeCall(verb: PostOfficeVerb, payload?: Record<string, unknown>): Reply {
  return call(verb, payload);
}

export function agentsList(): Reply {
  return call('agents.list');
}

export function threadsOpen(input: EitherSpelling<wire.ThreadsOpen>): Reply {
  return call('threads.open', input);
}

export function messagesSend(input: EitherSpelling<wire.MessagesSend> & Sendable): Reply {
  return call('messages.send', input);
}

/** The caller's mail, oldest first. It comes back from every read until it is acked. */
export function messagesRead(input?: EitherSpelling<wire.MessagesRead>): Reply {
  return call('messages.read', input);
}

/** Says that a message has been dealt with. A second ack changes nothing. */
export function messagesAck(input: MessagesAckInput): Reply {
  return call('messages.ack', input);
}

export function handoffRequest(input: EitherSpelling<wire.HandoffRequest>): Reply {
  return call('handoff.request', input);
}

export function handoffRespond(input: EitherSpelling<wire.HandoffRespond>): Reply {
  return call('handoff.respond', input);
}
