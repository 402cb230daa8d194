"""What the post office takes and gives. Generated from the Rust types by `./dev types`."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict

Recipients: TypeAlias = str | list[str]
SendIntent: TypeAlias = Literal["inform", "request", "respond"]
MailBox: TypeAlias = Literal["sent", "thread", "all", "received"]
View: TypeAlias = Literal["threads", "handoffs", "runs"]
Order: TypeAlias = Literal["oldest", "newest", "tier"]
Intent: TypeAlias = Literal["inform", "request", "respond", "handoff_request", "handoff_respond"]
MessageStatus: TypeAlias = Literal["sent", "read", "acked", "delayed"]
Tier: TypeAlias = Literal["critical", "urgent", "normal", "deferred"]
Outcome: TypeAlias = Literal["delivered", "failed", "cancelled"]
HandoffStatus: TypeAlias = Literal["open", "accepted", "declined", "expired", "replaced"]
RunStatus: TypeAlias = Literal["started", "delivered", "failed", "cancelled"]
Stage: TypeAlias = Literal["queued", "working", "waiting", "delayed"]
Started: TypeAlias = Literal["started"]
Executed: TypeAlias = Literal["executed"]
Assistant: TypeAlias = Literal["assistant"]
Code: TypeAlias = Literal["HQ_NOT_CONFIGURED", "HQ_UNAUTHORIZED", "HQ_FORBIDDEN", "HQ_NOT_FOUND", "HQ_REJECTED", "HQ_UNAVAILABLE"]
InboxKind: TypeAlias = Literal["update", "urgent", "final", "message", "completed"]
InboxCode: TypeAlias = Literal["INBOX_INVALID", "INBOX_UNKNOWN_ENTRY", "INBOX_DISK", "INBOX_NO_FILES"]
BatchDelivery: TypeAlias = Literal["interrupt", "steer", "followUp"]


class AgentsList(TypedDict, total=False):
    """The keys of `AgentsList`."""
    #: Adds each agent's `unacked`, `oldest_unacked_at` and `open_runs`.
    stats: bool | None


_AgentsCreate = TypedDict("_AgentsCreate", {
    #: 1 to 64 letters, digits, `.`, `_` or `-`.
    "name": "str",
})


class AgentsCreate(_AgentsCreate, total=False):
    """The keys of `AgentsCreate`."""
    #: What it is for, in up to 1,024 characters.
    description: str | None
    #: Up to 32, each named as an agent is.
    groups: list[str] | None
    #: Those of its token, all of which the caller must have. Default: read and write.
    scopes: list[str] | None
    #: A repeat with this key gives the same agent and another token, until one is used. Generated if unset.
    idempotency_key: str | None


class AgentsUpdate(TypedDict, total=False):
    """The keys of `AgentsUpdate`."""
    #: Default: the caller.
    name: str | None
    #: An empty one removes it.
    description: str | None
    #: Takes the place of all its groups.
    groups: list[str] | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


_AgentsRetire = TypedDict("_AgentsRetire", {
    "name": "str",
})


class AgentsRetire(_AgentsRetire, total=False):
    """The keys of `AgentsRetire`."""
    #: The agent that gets its unacked mail, open runs and threads. Without one, the senders are told.
    forward_to: str | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


_ThreadsOpen = TypedDict("_ThreadsOpen", {
    "subject": "str",
})


class ThreadsOpen(_ThreadsOpen, total=False):
    """The keys of `ThreadsOpen`."""
    #: A UUID of your choosing that groups threads.
    project: str | None
    intent: str | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


class MessagesSend(TypedDict, total=False):
    """The keys of `MessagesSend`."""
    #: Required unless `reply_to` is given.
    to: Recipients | None
    #: Required unless `reply_to` or `subject` is given.
    thread: str | None
    #: Opens a new thread with this subject, in the same step as the send.
    subject: str | None
    #: Up to 2,048 characters. Required unless `outcome` is given.
    summary: str | None
    #: Default `inform`.
    intent: SendIntent | None
    context_refs: list[str] | None
    request: str | None
    expected_output: str | None
    #: How soon the recipient's inbox shows it. Default `normal`.
    tier: Tier | None
    #: Long text beside the summary, up to 256 KiB.
    body: str | None
    #: Any JSON of the sender's, up to 16 KiB.
    meta: Any
    #: The id of the message answered, from which `to` and `thread` default.
    reply_to: str | None
    #: With intent `request`: starts a run, which fails unless it has ended by then.
    deadline_ms: int | None
    #: Ends the run that `reply_to` names.
    outcome: Outcome | None
    #: Stores it now and delivers it this much later. A run's deadline counts from then.
    delay_ms: int | None
    #: How many times a run is tried again after its handler throws. Default 0.
    retries: int | None
    #: The ids of uploaded files.
    attachments: list[str] | None
    #: A W3C trace context, which a run's children inherit.
    traceparent: str | None
    #: Starts a child of this run, which the caller was given.
    parent: str | None
    #: With `parent`: the lease under which the caller is working on it.
    lease: str | None
    #: With `parent`: what the child is known by when its parent is run again, in place of its content.
    key: str | None
    #: With `parent`: its handler waits for this child, whose outcome is therefore no mail.
    awaited: bool | None
    #: With intent `request`: the sender is told if it lies unread this long. Default 15 minutes, and 0 for never.
    notify_after_ms: int | None
    #: Refuses it after 30 turns between the same agents with no person among them. The MCP tools set this.
    break_loops: bool | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


class MessagesRead(TypedDict, total=False):
    """The keys of `MessagesRead`."""
    thread: str | None
    #: Only rows with this status. Never poll with `sent`: a reader that dies then never sees that mail again.
    status: str | None
    #: Default 25, at most 100.
    limit: int | None
    #: Holds an empty read until something comes, up to 60,000.
    wait_ms: int | None
    #: The `cursor` of an earlier reply, to continue from.
    after: str | None
    #: Marks nothing as read.
    peek: bool | None
    box: MailBox | None
    id: str | None
    from_: str | None
    to: str | None
    #: Only unacked mail of this tier.
    tier: Tier | None
    #: Only the runs that are children of this one.
    parent: str | None
    order: Order | None
    #: `false` leaves out each message's `body` and each run's `text`.
    bodies: bool | None
    #: Takes the requests of open runs, each under a lease this long.
    lease_ms: int | None
    #: Leases to extend. The reply has only those that are still held.
    renew: list[str] | None
    #: Leases to give back, without spending an attempt.
    release: list[str] | None
    #: With `lease_ms`: leases whose runs the caller is still working on, and is not to be given again.
    working: list[str] | None


_MessagesAck = TypedDict("_MessagesAck", {
    #: The message's id.
    "message": "str",
})


class MessagesAck(_MessagesAck, total=False):
    """The keys of `MessagesAck`."""


_MessagesSearch = TypedDict("_MessagesSearch", {
    #: Any text. Every word of it must match, whatever its case or accents.
    "query": "str",
})


class MessagesSearch(_MessagesSearch, total=False):
    """The keys of `MessagesSearch`."""
    thread: str | None
    #: A sender's name, or `system` for the post office's own notices.
    from_: str | None
    to: str | None
    #: Default 25. More than 100 counts as 100.
    limit: int | None
    #: The `cursor` of the page before.
    after: str | None


_HandoffRequest = TypedDict("_HandoffRequest", {
    "thread": "str",
})


class HandoffRequest(_HandoffRequest, total=False):
    """The keys of `HandoffRequest`."""
    #: Default: the thread's other participants.
    to: str | None
    summary: str | None
    #: The offer expires after this long. Default 24 hours.
    deadline_ms: int | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


_HandoffRespond = TypedDict("_HandoffRespond", {
    "thread": "str",
    "accept": "bool",
})


class HandoffRespond(_HandoffRespond, total=False):
    """The keys of `HandoffRespond`."""
    #: The id of the offer meant. The answer is refused if the thread has been offered again since.
    handoff: str | None
    summary: str | None
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


_MessagesWithdraw = TypedDict("_MessagesWithdraw", {
    #: The id of a delayed message that the caller sent.
    "message": "str",
})


class MessagesWithdraw(_MessagesWithdraw, total=False):
    """The keys of `MessagesWithdraw`."""
    #: A repeat with this key within 24 hours returns the first success. Generated if unset.
    idempotency_key: str | None


_RunsProgress = TypedDict("_RunsProgress", {
    "run": "str",
    #: Up to 2,048 characters.
    "text": "str",
})


class RunsProgress(_RunsProgress, total=False):
    """The keys of `RunsProgress`."""
    #: Any JSON, up to 16 KiB.
    data: Any


_RunsRetry = TypedDict("_RunsRetry", {
    "lease": "str",
})


class RunsRetry(_RunsRetry, total=False):
    """Takes either `delay_ms` or `error`."""
    #: Gives the run back for this long, and spends no attempt.
    delay_ms: int | None
    #: What the handler threw. The run is tried again if it has `retries` left, and otherwise fails.
    error: str | None


_RunsAttach = TypedDict("_RunsAttach", {
    "run": "str",
    #: The id of a file for its outcome, which replaces any of that name.
    "file": "str",
})


class RunsAttach(_RunsAttach, total=False):
    """The keys of `RunsAttach`."""


_RunsWatch = TypedDict("_RunsWatch", {
    "run": "str",
})


class RunsWatch(_RunsWatch, total=False):
    """The keys of `RunsWatch`."""
    #: With `wait_ms`: holds the call while the run has this version.
    version: int | None
    wait_ms: int | None


class ChangesWatch(TypedDict, total=False):
    """The keys of `ChangesWatch`."""
    #: With `wait_ms`: holds the call while the organisation has this version.
    version: str | None
    wait_ms: int | None


class ThreadsList(TypedDict, total=False):
    """The keys of `ThreadsList`."""
    #: Default 25, at most 100.
    limit: int | None
    after: str | None


_RunsList = TypedDict("_RunsList", {
    "stage": "Stage",
})


class RunsList(_RunsList, total=False):
    """The keys of `RunsList`."""
    from_: str | None
    to: str | None
    #: Default 25, at most 100.
    limit: int | None
    after: str | None


class FailuresList(TypedDict, total=False):
    """The keys of `FailuresList`."""
    from_: str | None
    to: str | None
    #: Default 25, at most 100.
    limit: int | None
    after: str | None


class MessagesCount(TypedDict, total=False):
    """The keys of `MessagesCount`."""
    #: Default 60, at most 1,440.
    minutes: int | None


_Delegate = TypedDict("_Delegate", {
    #: The agent that is to do the work.
    "to": "str",
    "summary": "str",
})


class Delegate(_Delegate, total=False):
    """The keys of `Delegate`."""
    #: Default: a new thread.
    thread: str | None
    #: The run fails unless it has ended by then. Default one hour, and for a child its parent's deadline.
    deadline_ms: int | None
    #: Where in your own chat the outcome belongs. It travels with the run, so a restart loses nothing.
    delivery: DetachedDelivery | None
    #: The run of your own that made the tool call.
    parent_run_id: str | None
    #: A repeat with this key within 24 hours returns the same run. With `delivery`, the default is made from all the other fields.
    idempotency_key: str | None
    #: Only `request` starts a run, and it is the default.
    intent: SendIntent | None
    context_refs: list[str] | None
    request: str | None
    expected_output: str | None
    tier: Tier | None
    body: str | None
    #: Must be an object if `delivery` or `parentRunId` is given, since they are added to it.
    meta: Any
    reply_to: str | None
    #: How many times a handler's throw is tried again, with growing pauses. Default 0.
    retries: int | None
    #: No worker gets it until this much time has passed. The deadline counts from then.
    delay_ms: int | None
    #: Names a child among those of its parent, in place of its content. With no parent it is the idempotency key.
    key: str | None
    #: A W3C trace context. It reaches the handler, and children inherit it.
    traceparent: str | None
    #: The ids of uploaded files.
    attachments: list[str] | None
    #: You are told if the request lies unread this long. Default 15 minutes, and 0 for never.
    notify_after_ms: int | None


_AgentsReply = TypedDict("_AgentsReply", {
    #: The caller's name.
    "self": "str",
    #: What the caller's token may do.
    "scopes": "list[str]",
    #: Every agent of the organisation that can be addressed.
    "agents": "list[Agent]",
})


class AgentsReply(_AgentsReply, total=False):
    """The keys of `AgentsReply`."""
    ignored: list[str]


_Agent = TypedDict("_Agent", {
    "id": "str",
    "name": "str",
    #: It has a live token, and is waiting for mail now or was seen within a minute.
    "online": "bool",
    "last_seen_at": "str | None",
})


class Agent(_Agent, total=False):
    """The keys of `Agent`."""
    #: What it is for, so that others can choose whom to ask.
    description: str
    #: Those that it is in, if any. A send to `"@group"` reaches their members.
    groups: list[str]
    #: False if all of its tokens are expired or revoked, and otherwise left out.
    has_token: bool
    #: With `stats`: how many of its messages are not acked.
    unacked: int
    #: With `stats`: when the oldest of those was sent, or null if there is none.
    oldest_unacked_at: str | None
    #: With `stats`: how many runs it has been given that have not ended.
    open_runs: int


_AgentReply = TypedDict("_AgentReply", {
    "agent": "Agent",
})


class AgentReply(_AgentReply, total=False):
    """The keys of `AgentReply`."""
    ignored: list[str]


_NewAgentReply = TypedDict("_NewAgentReply", {
    "agent": "Agent",
    #: Shown this once. It expires when the caller's does.
    "token": "str",
})


class NewAgentReply(_NewAgentReply, total=False):
    """The keys of `NewAgentReply`."""
    ignored: list[str]


_ThreadReply = TypedDict("_ThreadReply", {
    "thread": "Thread",
})


class ThreadReply(_ThreadReply, total=False):
    """The keys of `ThreadReply`."""
    ignored: list[str]


_Thread = TypedDict("_Thread", {
    "id": "str",
    "subject": "str",
    "project": "str | None",
    "intent": "str | None",
    "owner": "str",
    #: The opener, and everyone who has sent or received mail in it.
    "participants": "list[str]",
    "created_at": "str",
    "last_message_at": "str | None",
})


class Thread(_Thread, total=False):
    """The keys of `Thread`."""


_MessageReply = TypedDict("_MessageReply", {
    "message": "Message",
})


class MessageReply(_MessageReply, total=False):
    """The keys of `MessageReply`."""
    #: After a send to a list, a group or `"*"`: one for each recipient, without the `body` that they share.
    messages: list[Message]
    #: After a send: the recipients that are not online, if there are any.
    offline: list[str]
    #: After a send with `break_loops`: the turns that came before it, once those are 15 or more.
    turns: int
    ignored: list[str]


_Message = TypedDict("_Message", {
    "id": "str",
    "thread": "str",
    #: The sender's name, or null on the post office's own notices.
    "from": "str | None",
    "to": "str",
    "intent": "Intent",
    "summary": "str",
    "context_refs": "list[str]",
    "request": "str | None",
    "expected_output": "str | None",
    #: In a read, the status from before that read.
    "status": "MessageStatus",
    "created_at": "str",
    "read_at": "str | None",
    "acked_at": "str | None",
})


class Message(_Message, total=False):
    """The keys of `Message`."""
    tier: Tier
    body: str
    #: Any JSON value, kept as its text so that key order and long numbers survive.
    meta: Any
    reply_to: str
    deadline_ms: int
    #: On a request that starts a run, and on an offer.
    deadline_at: str
    #: On the one message that tells a delegator how the run `reply_to` ended.
    outcome: Outcome
    #: Beside `outcome`: the agent that the run was given to.
    agent: str
    #: The id of the offer that this message makes, answers or closes.
    handoff: str
    #: In a read with `lease_ms` or `renew`.
    lease: str
    #: Beside `lease`: 1, and the lapses and retries that have been counted against the run.
    attempts: int
    retries: int
    #: Beside `lease`: how many of its `retries` the run has used.
    retried: int
    #: When a delayed message is, or was, due.
    deliver_at: str
    #: The run whose child this request starts.
    parent: str
    traceparent: str
    notify_after_ms: int
    #: The retired agent that it was first sent to.
    forwarded_from: str
    attachments: list[Attachment]
    #: In a search, which leaves out `body`: the text around the first match, on one line.
    snippet: str


_Attachment = TypedDict("_Attachment", {
    "id": "str",
    #: Only text, and never a path.
    "name": "str",
    "type": "str",
    #: In bytes.
    "size": "int",
})


class Attachment(_Attachment, total=False):
    """The keys of `Attachment`."""


_MessagesPage = TypedDict("_MessagesPage", {
    "messages": "list[Message]",
    "cursor": "str",
})


class MessagesPage(_MessagesPage, total=False):
    """The keys of `MessagesPage`."""
    ignored: list[str]


_ThreadsPage = TypedDict("_ThreadsPage", {
    "threads": "list[Thread]",
    "cursor": "str",
})


class ThreadsPage(_ThreadsPage, total=False):
    """The keys of `ThreadsPage`."""
    ignored: list[str]


_HandoffsPage = TypedDict("_HandoffsPage", {
    "handoffs": "list[Handoff]",
    "cursor": "str",
})


class HandoffsPage(_HandoffsPage, total=False):
    """The keys of `HandoffsPage`."""
    ignored: list[str]


_Handoff = TypedDict("_Handoff", {
    "id": "str",
    "thread": "str",
    "from": "str",
    "to": "list[str]",
    #: Those of `to` who have declined.
    "declined": "list[str]",
    "status": "HandoffStatus",
    "created_at": "str",
    "deadline_at": "str",
})


class Handoff(_Handoff, total=False):
    """The keys of `Handoff`."""


_RunsPage = TypedDict("_RunsPage", {
    "runs": "list[Run]",
    "cursor": "str",
})


class RunsPage(_RunsPage, total=False):
    """The keys of `RunsPage`."""
    ignored: list[str]


_Run = TypedDict("_Run", {
    #: Also the id of its request.
    "id": "str",
    "thread": "str",
    "from": "str",
    "to": "str",
    "summary": "str",
    "status": "RunStatus",
    "created_at": "str",
    "deadline_at": "str",
    "ended_at": "str | None",
    "attempts": "int",
})


class Run(_Run, total=False):
    """The keys of `Run`."""
    #: The answer, on `delivered` only.
    text: str
    #: The reason, on `failed` only.
    error: str
    #: Any JSON value, kept as its text so that key order and long numbers survive.
    meta: Any
    tier: Tier
    #: Until it has ended.
    stage: Stage
    stage_since: str
    #: When a delayed run is due.
    due_at: str
    #: The latest that its handler gave.
    progress: Progress
    parent: str
    has_children: bool
    retries: int
    #: How many of them it has used.
    retried: int
    #: The last throw that was tried again.
    last_error: str
    #: Its outcome's.
    attachments: list[Attachment]
    #: The id of the message that tells how it ended.
    outcome_message: str
    #: Goes up with each change.
    version: int


_Progress = TypedDict("_Progress", {
    "text": "str",
    "at": "str",
})


class Progress(_Progress, total=False):
    """The keys of `Progress`."""
    #: Any JSON value, kept as its text so that key order and long numbers survive.
    data: Any


_RunReply = TypedDict("_RunReply", {
    "run": "Run",
})


class RunReply(_RunReply, total=False):
    """The keys of `RunReply`."""
    ignored: list[str]


_ChangesReply = TypedDict("_ChangesReply", {
    "version": "str",
    #: The post office's clock.
    "now": "str",
})


class ChangesReply(_ChangesReply, total=False):
    """The keys of `ChangesReply`."""
    ignored: list[str]


_ActiveThreads = TypedDict("_ActiveThreads", {
    "threads": "list[ActiveThread]",
})


class ActiveThreads(_ActiveThreads, total=False):
    """The keys of `ActiveThreads`."""
    #: Left out at the end.
    cursor: str
    ignored: list[str]


_ActiveThread = TypedDict("_ActiveThread", {
    "thread": "Thread",
})


class ActiveThread(_ActiveThread, total=False):
    """The keys of `ActiveThread`."""
    #: Its last message, without `body`.
    latest: Message


_OpenRuns = TypedDict("_OpenRuns", {
    "runs": "list[Run]",
})


class OpenRuns(_OpenRuns, total=False):
    """The keys of `OpenRuns`."""
    #: Left out at the end.
    cursor: str
    ignored: list[str]


_Failures = TypedDict("_Failures", {
    "failures": "list[Failure]",
})


class Failures(_Failures, total=False):
    """The keys of `Failures`."""
    #: Left out at the end.
    cursor: str
    ignored: list[str]


class Failure(TypedDict, total=False):
    """Either a run that failed, or an offer that expired."""
    run: Run
    handoff: Handoff


_MessageCounts = TypedDict("_MessageCounts", {
    #: When the first of the minutes began.
    "since": "str",
    #: The messages delivered in each minute. The last minute is the present one.
    "counts": "list[int]",
})


class MessageCounts(_MessageCounts, total=False):
    """The keys of `MessageCounts`."""
    ignored: list[str]


_HandoffReply = TypedDict("_HandoffReply", {
    "handoff": "Handoff",
})


class HandoffReply(_HandoffReply, total=False):
    """The keys of `HandoffReply`."""
    ignored: list[str]


_HandoffResponseReply = TypedDict("_HandoffResponseReply", {
    "handoff": "Handoff",
    "thread": "Thread",
})


class HandoffResponseReply(_HandoffResponseReply, total=False):
    """The keys of `HandoffResponseReply`."""
    ignored: list[str]


_DetachedDelegationReceipt = TypedDict("_DetachedDelegationReceipt", {
    "detached": "Literal[True]",
    "status": "Started",
    #: The agent that was given the work.
    "agent": "str",
    "runId": "str",
    #: Tells the model, in prose, that it has no answer yet.
    "note": "str",
})


class DetachedDelegationReceipt(_DetachedDelegationReceipt, total=False):
    """Stands in for the answer while a run is under way."""


_DetachedDelivery = TypedDict("_DetachedDelivery", {
    "threadId": "str",
    "toolCallId": "str",
})


class DetachedDelivery(_DetachedDelivery, total=False):
    """Where in the host's own chat a run was asked for."""


_ToolCallUpdate = TypedDict("_ToolCallUpdate", {
    "toolCallId": "str",
    "status": "Executed",
    "output": "DetachedDelegationOutcome",
})


class ToolCallUpdate(_ToolCallUpdate, total=False):
    """The keys of `ToolCallUpdate`."""
    #: The run that made the tool call: the `parentRunId`.
    runId: str


_DetachedDelegationOutcome = TypedDict("_DetachedDelegationOutcome", {
    "detached": "Literal[True]",
    "status": "Outcome",
    "agent": "str",
    "runId": "str",
})


class DetachedDelegationOutcome(_DetachedDelegationOutcome, total=False):
    """How a run ended."""
    #: The answer, on `delivered` only.
    text: str
    #: The reason, on `failed` only.
    error: str


_ChatMessage = TypedDict("_ChatMessage", {
    "threadId": "str",
    "role": "Assistant",
    "content": "str",
    "agentName": "str",
    #: The detached run. Keep it with the message: it is how a second settle knows to stop.
    "runId": "str",
})


class ChatMessage(_ChatMessage, total=False):
    """The keys of `ChatMessage`."""


_Inspection = TypedDict("_Inspection", {
    #: How many entries it holds.
    "entries": "int",
    #: How many are past the cursor, and neither done nor canceled.
    "pending": "int",
    "damaged": "list[Damage]",
})


class Inspection(_Inspection, total=False):
    """The state of an inbox."""
    #: Left out if there are none.
    failing: list[FailingEntry]


_Damage = TypedDict("_Damage", {
    #: Counted from 1.
    "line": "int",
    "reason": "str",
})


class Damage(_Damage, total=False):
    """A line of an inbox that holds something other than whole entries."""


_FailingEntry = TypedDict("_FailingEntry", {
    "entry_id": "str",
    "label": "str",
    "tries": "int",
})


class FailingEntry(_FailingEntry, total=False):
    """A pending entry that a mailbox has handed out three times or more."""
