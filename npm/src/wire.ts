// Generated from the Rust types by `./dev types`.

export type AgentsList = {
  /** Adds each agent's `unacked`, `oldest_unacked_at` and `open_runs`. */
  stats?: boolean | null | undefined;
};

export type AgentsCreate = {
  /** 1 to 64 letters, digits, `.`, `_` or `-`. */
  name: string;
  /** What it is for, in up to 1,024 characters. */
  description?: string | null | undefined;
  /** Up to 32, each named as an agent is. */
  groups?: Array<string> | null | undefined;
  /** Those of its token, all of which the caller must have. Default: read and write. */
  scopes?: Array<string> | null | undefined;
  /** A repeat with this key gives the same agent and another token, until one is used. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type AgentsUpdate = {
  /** Default: the caller. */
  name?: string | null | undefined;
  /** An empty one removes it. */
  description?: string | null | undefined;
  /** Takes the place of all its groups. */
  groups?: Array<string> | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type AgentsRetire = {
  name: string;
  /** The agent that gets its unacked mail, open runs and threads. Without one, the senders are told. */
  forward_to?: string | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type ThreadsOpen = {
  subject: string;
  /** A UUID of your choosing that groups threads. */
  project?: string | null | undefined;
  intent?: string | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type MessagesSend = {
  /** Required unless `reply_to` is given. */
  to?: Recipients | null | undefined;
  /** Required unless `reply_to` or `subject` is given. */
  thread?: string | null | undefined;
  /** Opens a new thread with this subject, in the same step as the send. */
  subject?: string | null | undefined;
  /** Up to 2,048 characters. Required unless `outcome` is given. */
  summary?: string | null | undefined;
  /** Default `inform`. */
  intent?: SendIntent | null | undefined;
  context_refs?: Array<string> | null | undefined;
  request?: string | null | undefined;
  expected_output?: string | null | undefined;
  /** How soon the recipient's inbox shows it. Default `normal`. */
  tier?: Tier | null | undefined;
  /** Long text beside the summary, up to 256 KiB. */
  body?: string | null | undefined;
  /** Any JSON of the sender's, up to 16 KiB. */
  meta?: unknown | undefined;
  /** The id of the message answered, from which `to` and `thread` default. */
  reply_to?: string | null | undefined;
  /** With intent `request`: starts a run, which fails unless it has ended by then. */
  deadline_ms?: number | null | undefined;
  /** Ends the run that `reply_to` names. */
  outcome?: Outcome | null | undefined;
  /** Stores it now and delivers it this much later. A run's deadline counts from then. */
  delay_ms?: number | null | undefined;
  /** How many times a run is tried again after its handler throws. Default 0. */
  retries?: number | null | undefined;
  /** The ids of uploaded files. */
  attachments?: Array<string> | null | undefined;
  /** A W3C trace context, which a run's children inherit. */
  traceparent?: string | null | undefined;
  /** Starts a child of this run, which the caller was given. */
  parent?: string | null | undefined;
  /** With `parent`: the lease under which the caller is working on it. */
  lease?: string | null | undefined;
  /** With `parent`: what the child is known by when its parent is run again, in place of its content. */
  key?: string | null | undefined;
  /** With `parent`: its handler waits for this child, whose outcome is therefore no mail. */
  awaited?: boolean | null | undefined;
  /** With intent `request`: the sender is told if it lies unread this long. Default 15 minutes, and 0 for never. */
  notify_after_ms?: number | null | undefined;
  /** Refuses it after 30 turns between the same agents with no person among them. The MCP tools set this. */
  break_loops?: boolean | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

/** An agent's name or id, `"@group"` for a group's other members, `"*"` for every other agent, or a list of those. */
export type Recipients = string | Array<string>;

/** Why a message is sent. */
export type SendIntent = "inform" | "request" | "respond";

export type MessagesRead = {
  thread?: string | null | undefined;
  /** Only rows with this status. Never poll with `sent`: a reader that dies then never sees that mail again. */
  status?: string | null | undefined;
  /** Default 25, at most 100. */
  limit?: number | null | undefined;
  /** Holds an empty read until something comes, up to 60,000. */
  wait_ms?: number | null | undefined;
  /** The `cursor` of an earlier reply, to continue from. */
  after?: string | null | undefined;
  /** Marks nothing as read. */
  peek?: boolean | null | undefined;
  box?: MailBox | null | undefined;
  view?: View | null | undefined;
  id?: string | null | undefined;
  from?: string | null | undefined;
  to?: string | null | undefined;
  /** Only unacked mail of this tier. */
  tier?: Tier | null | undefined;
  /** Only the runs that are children of this one. */
  parent?: string | null | undefined;
  order?: Order | null | undefined;
  /** `false` leaves out each message's `body` and each run's `text`. */
  bodies?: boolean | null | undefined;
  /** Takes the requests of open runs, each under a lease this long. */
  lease_ms?: number | null | undefined;
  /** Leases to extend. The reply has only those that are still held. */
  renew?: Array<string> | null | undefined;
  /** Leases to give back, without spending an attempt. */
  release?: Array<string> | null | undefined;
  /** With `lease_ms`: leases whose runs the caller is still working on, and is not to be given again. */
  working?: Array<string> | null | undefined;
};

/** Whose messages a read shows, in place of the caller's unacked mail. */
export type MailBox = "sent" | "thread" | "all" | "received";

/** Which rows a read shows in place of messages. */
export type View = "threads" | "handoffs" | "runs";

/** `tier` is for unacked mail: the most pressing first, and within a tier new before seen. */
export type Order = "oldest" | "newest" | "tier";

export type MessagesAck = {
  /** The message's id. */
  message: string;
};

export type MessagesSearch = {
  /** Any text. Every word of it must match, whatever its case or accents. */
  query: string;
  thread?: string | null | undefined;
  /** A sender's name, or `system` for the post office's own notices. */
  from?: string | null | undefined;
  to?: string | null | undefined;
  /** Default 25. More than 100 counts as 100. */
  limit?: number | null | undefined;
  /** The `cursor` of the page before. */
  after?: string | null | undefined;
};

export type HandoffRequest = {
  thread: string;
  /** Default: the thread's other participants. */
  to?: string | null | undefined;
  summary?: string | null | undefined;
  /** The offer expires after this long. Default 24 hours. */
  deadline_ms?: number | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type HandoffRespond = {
  thread: string;
  accept: boolean;
  /** The id of the offer meant. The answer is refused if the thread has been offered again since. */
  handoff?: string | null | undefined;
  summary?: string | null | undefined;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type MessagesWithdraw = {
  /** The id of a delayed message that the caller sent. */
  message: string;
  /** A repeat with this key within 24 hours returns the first success. Generated if unset. */
  idempotency_key?: string | null | undefined;
};

export type RunsProgress = {
  run: string;
  /** Up to 2,048 characters. */
  text: string;
  /** Any JSON, up to 16 KiB. */
  data?: unknown | undefined;
};

/** Takes either `delay_ms` or `error`. */
export type RunsRetry = {
  lease: string;
  /** Gives the run back for this long, and spends no attempt. */
  delay_ms?: number | null | undefined;
  /** What the handler threw. The run is tried again if it has `retries` left, and otherwise fails. */
  error?: string | null | undefined;
};

export type RunsAttach = {
  run: string;
  /** The id of a file for its outcome, which replaces any of that name. */
  file: string;
};

export type RunsWatch = {
  run: string;
  /** With `wait_ms`: holds the call while the run has this version. */
  version?: number | null | undefined;
  wait_ms?: number | null | undefined;
};

export type ChangesWatch = {
  /** With `wait_ms`: holds the call while the organisation has this version. */
  version?: string | null | undefined;
  wait_ms?: number | null | undefined;
};

export type ThreadsList = {
  /** Default 25, at most 100. */
  limit?: number | null | undefined;
  after?: string | null | undefined;
};

export type RunsList = {
  stage: Stage;
  from?: string | null | undefined;
  to?: string | null | undefined;
  /** Default 25, at most 100. */
  limit?: number | null | undefined;
  after?: string | null | undefined;
};

export type FailuresList = {
  from?: string | null | undefined;
  to?: string | null | undefined;
  /** Default 25, at most 100. */
  limit?: number | null | undefined;
  after?: string | null | undefined;
};

export type MessagesCount = {
  /** Default 60, at most 1,440. */
  minutes?: number | null | undefined;
};

export type Delegate = {
  /** The agent that is to do the work. */
  to: string;
  summary: string;
  /** Default: a new thread. */
  thread?: string | null | undefined;
  /** The run fails unless it has ended by then. Default one hour, and for a child its parent's deadline. */
  deadlineMs?: number | null | undefined;
  /** Where in your own chat the outcome belongs. It travels with the run, so a restart loses nothing. */
  delivery?: DetachedDelivery | null | undefined;
  /** The run of your own that made the tool call. */
  parentRunId?: string | null | undefined;
  /** A repeat with this key within 24 hours returns the same run. With `delivery`, the default is made from all the other fields. */
  idempotencyKey?: string | null | undefined;
  /** Only `request` starts a run, and it is the default. */
  intent?: SendIntent | null | undefined;
  context_refs?: Array<string> | null | undefined;
  request?: string | null | undefined;
  expected_output?: string | null | undefined;
  tier?: Tier | null | undefined;
  body?: string | null | undefined;
  /** Must be an object if `delivery` or `parentRunId` is given, since they are added to it. */
  meta?: unknown | undefined;
  reply_to?: string | null | undefined;
  /** How many times a handler's throw is tried again, with growing pauses. Default 0. */
  retries?: number | null | undefined;
  /** No worker gets it until this much time has passed. The deadline counts from then. */
  delayMs?: number | null | undefined;
  /** Names a child among those of its parent, in place of its content. With no parent it is the idempotency key. */
  key?: string | null | undefined;
  /** A W3C trace context. It reaches the handler, and children inherit it. */
  traceparent?: string | null | undefined;
  /** The ids of uploaded files. */
  attachments?: Array<string> | null | undefined;
  /** You are told if the request lies unread this long. Default 15 minutes, and 0 for never. */
  notifyAfterMs?: number | null | undefined;
};

export type AgentsReply = {
  /** The caller's name. */
  self: string;
  /** What the caller's token may do. */
  scopes: Array<string>;
  /** Every agent of the organisation that can be addressed. */
  agents: Array<Agent>;
  ignored?: Array<string>;
};

export type Agent = {
  id: string;
  name: string;
  /** It has a live token, and is waiting for mail now or was seen within a minute. */
  online: boolean;
  last_seen_at: string | null;
  /** What it is for, so that others can choose whom to ask. */
  description?: string;
  /** Those that it is in, if any. A send to `"@group"` reaches their members. */
  groups?: Array<string>;
  /** False if all of its tokens are expired or revoked, and otherwise left out. */
  has_token?: boolean;
  /** With `stats`: how many of its messages are not acked. */
  unacked?: number;
  /** With `stats`: when the oldest of those was sent, or null if there is none. */
  oldest_unacked_at?: string | null;
  /** With `stats`: how many runs it has been given that have not ended. */
  open_runs?: number;
};

export type AgentReply = {
  agent: Agent;
  ignored?: Array<string>;
};

export type NewAgentReply = {
  agent: Agent;
  /** Shown this once. It expires when the caller's does. */
  token: string;
  ignored?: Array<string>;
};

export type ThreadReply = {
  thread: Thread;
  ignored?: Array<string>;
};

export type Thread = {
  id: string;
  subject: string;
  project: string | null;
  intent: string | null;
  owner: string;
  /** The opener, and everyone who has sent or received mail in it. */
  participants: Array<string>;
  created_at: string;
  last_message_at: string | null;
};

export type MessageReply = {
  message: Message;
  /** After a send to a list, a group or `"*"`: one for each recipient, without the `body` that they share. */
  messages?: Array<Message>;
  /** After a send: the recipients that are not online, if there are any. */
  offline?: Array<string>;
  /** After a send with `break_loops`: the turns that came before it, once those are 15 or more. */
  turns?: number;
  ignored?: Array<string>;
};

export type Message = {
  id: string;
  thread: string;
  /** The sender's name, or null on the post office's own notices. */
  from: string | null;
  to: string;
  intent: Intent;
  summary: string;
  context_refs: Array<string>;
  request: string | null;
  expected_output: string | null;
  /** In a read, the status from before that read. */
  status: MessageStatus;
  created_at: string;
  read_at: string | null;
  acked_at: string | null;
  tier?: Tier;
  body?: string;
  /** Any JSON value, kept as its text so that key order and long numbers survive. */
  meta?: unknown;
  reply_to?: string;
  deadline_ms?: number;
  /** On a request that starts a run, and on an offer. */
  deadline_at?: string;
  /** On the one message that tells a delegator how the run `reply_to` ended. */
  outcome?: Outcome;
  /** Beside `outcome`: the agent that the run was given to. */
  agent?: string;
  /** The id of the offer that this message makes, answers or closes. */
  handoff?: string;
  /** In a read with `lease_ms` or `renew`. */
  lease?: string;
  /** Beside `lease`: 1, and the lapses and retries that have been counted against the run. */
  attempts?: number;
  retries?: number;
  /** Beside `lease`: how many of its `retries` the run has used. */
  retried?: number;
  /** When a delayed message is, or was, due. */
  deliver_at?: string;
  /** The run whose child this request starts. */
  parent?: string;
  traceparent?: string;
  notify_after_ms?: number;
  /** The retired agent that it was first sent to. */
  forwarded_from?: string;
  attachments?: Array<Attachment>;
  /** In a search, which leaves out `body`: the text around the first match, on one line. */
  snippet?: string;
};

export type Intent = "inform" | "request" | "respond" | "handoff_request" | "handoff_respond";

export type MessageStatus = "sent" | "read" | "acked" | "delayed";

/** How soon something should have its reader's attention, most pressing first. */
export type Tier = "critical" | "urgent" | "normal" | "deferred";

/** How a run ended. */
export type Outcome = "delivered" | "failed" | "cancelled";

export type Attachment = {
  id: string;
  /** Only text, and never a path. */
  name: string;
  type: string;
  /** In bytes. */
  size: number;
};

export type MessagesPage = {
  messages: Array<Message>;
  cursor: string;
  ignored?: Array<string>;
};

export type ThreadsPage = {
  threads: Array<Thread>;
  cursor: string;
  ignored?: Array<string>;
};

export type HandoffsPage = {
  handoffs: Array<Handoff>;
  cursor: string;
  ignored?: Array<string>;
};

export type Handoff = {
  id: string;
  thread: string;
  from: string;
  to: Array<string>;
  /** Those of `to` who have declined. */
  declined: Array<string>;
  status: HandoffStatus;
  created_at: string;
  deadline_at: string;
};

export type HandoffStatus = "open" | "accepted" | "declined" | "expired" | "replaced";

export type RunsPage = {
  runs: Array<Run>;
  cursor: string;
  ignored?: Array<string>;
};

export type Run = {
  /** Also the id of its request. */
  id: string;
  thread: string;
  from: string;
  to: string;
  summary: string;
  status: RunStatus;
  created_at: string;
  deadline_at: string;
  ended_at: string | null;
  attempts: number;
  /** The answer, on `delivered` only. */
  text?: string;
  /** The reason, on `failed` only. */
  error?: string;
  /** Any JSON value, kept as its text so that key order and long numbers survive. */
  meta?: unknown;
  tier?: Tier;
  /** Until it has ended. */
  stage?: Stage;
  stage_since?: string;
  /** When a delayed run is due. */
  due_at?: string;
  /** The latest that its handler gave. */
  progress?: Progress;
  parent?: string;
  has_children?: boolean;
  retries?: number;
  /** How many of them it has used. */
  retried?: number;
  /** The last throw that was tried again. */
  last_error?: string;
  /** Its outcome's. */
  attachments?: Array<Attachment>;
  /** The id of the message that tells how it ended. */
  outcome_message?: string;
  /** Goes up with each change. */
  version?: number;
};

export type RunStatus = "started" | "delivered" | "failed" | "cancelled";

/** Where an open run is. `waiting` is for its children. */
export type Stage = "queued" | "working" | "waiting" | "delayed";

export type Progress = {
  text: string;
  at: string;
  /** Any JSON value, kept as its text so that key order and long numbers survive. */
  data?: unknown;
};

export type RunReply = {
  run: Run;
  ignored?: Array<string>;
};

export type ChangesReply = {
  version: string;
  /** The post office's clock. */
  now: string;
  ignored?: Array<string>;
};

export type ActiveThreads = {
  threads: Array<ActiveThread>;
  /** Left out at the end. */
  cursor?: string;
  ignored?: Array<string>;
};

export type ActiveThread = {
  thread: Thread;
  /** Its last message, without `body`. */
  latest?: Message;
};

export type OpenRuns = {
  runs: Array<Run>;
  /** Left out at the end. */
  cursor?: string;
  ignored?: Array<string>;
};

export type Failures = {
  failures: Array<Failure>;
  /** Left out at the end. */
  cursor?: string;
  ignored?: Array<string>;
};

/** Either a run that failed, or an offer that expired. */
export type Failure = {
  run?: Run;
  handoff?: Handoff;
};

export type MessageCounts = {
  /** When the first of the minutes began. */
  since: string;
  /** The messages delivered in each minute. The last minute is the present one. */
  counts: Array<number>;
  ignored?: Array<string>;
};

export type HandoffReply = {
  handoff: Handoff;
  ignored?: Array<string>;
};

export type HandoffResponseReply = {
  handoff: Handoff;
  thread: Thread;
  ignored?: Array<string>;
};

/** Stands in for the answer while a run is under way. */
export type DetachedDelegationReceipt = {
  detached: true;
  status: Started;
  /** The agent that was given the work. */
  agent: string;
  runId: string;
  /** Tells the model, in prose, that it has no answer yet. */
  note: string;
};

export type Started = "started";

/** Where in the host's own chat a run was asked for. */
export type DetachedDelivery = {
  threadId: string;
  toolCallId: string;
};

export type ToolCallUpdate = {
  toolCallId: string;
  status: Executed;
  output: DetachedDelegationOutcome;
  /** The run that made the tool call: the `parentRunId`. */
  runId?: string;
};

export type Executed = "executed";

/** How a run ended. */
export type DetachedDelegationOutcome = {
  detached: true;
  status: Outcome;
  agent: string;
  runId: string;
  /** The answer, on `delivered` only. */
  text?: string;
  /** The reason, on `failed` only. */
  error?: string;
};

export type ChatMessage = {
  threadId: string;
  role: Assistant;
  content: string;
  agentName: string;
  /** The detached run. Keep it with the message: it is how a second settle knows to stop. */
  runId: string;
};

export type Assistant = "assistant";

/** A failed call. No field ever holds the token. */
export type ErrorFields = {
  /** What went wrong, with all that the server said about it. */
  error: string;
  code: Code;
  /** A write may have landed. Repeating it with the same `idempotency_key` is safe. */
  maybeApplied: boolean;
  /** What to do next. */
  hint?: string;
  /** The HTTP status, if a reply came. */
  status?: number;
  /** The server's own word for the failure, such as `unknown_recipient`. */
  reason?: string;
  retryAfterMs?: number;
};

/** What kind of failure it was, and so who can mend it. */
export type Code = "HQ_NOT_CONFIGURED" | "HQ_UNAUTHORIZED" | "HQ_FORBIDDEN" | "HQ_NOT_FOUND" | "HQ_REJECTED" | "HQ_UNAVAILABLE";

/** What an inbox entry tells of. */
export type InboxKind = "update" | "urgent" | "final" | "message" | "completed";

/** What kind of inbox failure it was. */
export type InboxCode = "INBOX_INVALID" | "INBOX_UNKNOWN_ENTRY" | "INBOX_DISK" | "INBOX_NO_FILES";

/** The state of an inbox. */
export type Inspection = {
  /** How many entries it holds. */
  entries: number;
  /** How many are past the cursor, and neither done nor canceled. */
  pending: number;
  damaged: Array<Damage>;
  /** Left out if there are none. */
  failing?: Array<FailingEntry>;
};

/** A line of an inbox that holds something other than whole entries. */
export type Damage = {
  /** Counted from 1. */
  line: number;
  reason: string;
};

/** A pending entry that a mailbox has handed out three times or more. */
export type FailingEntry = {
  entry_id: string;
  label: string;
  tries: number;
};

/** How a batch should reach the agent: by stopping its turn, at the turn's next step, or once the turn is over. */
export type BatchDelivery = "interrupt" | "steer" | "followUp";
