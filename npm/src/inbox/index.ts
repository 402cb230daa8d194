// An agent's mail on its own disk. Every function is synchronous, and throws `InboxError`.

import { type EitherSpelling, speller } from '../spelling.js';
import { describe } from '../thrown.js';
import { core } from '../wasm.js';
import type { Inspection } from '../wire.js';
import type { InboxEntry, InboxEntryId, InboxEntryInput, PushedReport, ReportInput } from './types.js';
import { InboxError, invalid } from './values.js';

export type * from './types.js';
export { InboxError };

const entryFields = speller<InboxEntryInput>({ operation_id: true }, invalid);

/** The WebAssembly glue would take any other value for a string, and read memory that is not one. */
function text(value: unknown, what: string): string {
  if (typeof value !== 'string') throw new InboxError('INBOX_INVALID', `${what} must be a string.`);
  return value;
}

function json(value: unknown): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch (cause) {
    throw new InboxError('INBOX_INVALID', `The input cannot be written as JSON: ${describe(cause)}`, { cause });
  }
}

function call<T>(nodeId: string, name: string, argument?: unknown): T {
  return JSON.parse(core().inboxCall(text(nodeId, 'The node id'), name, json(argument)));
}

function cursor(entryId: string | undefined): string | undefined {
  return entryId == null ? undefined : text(entryId, 'An entry id');
}

function read(nodeId: string, after: string | undefined, through?: string): InboxEntry[] {
  const entries: InboxEntry[] = [];
  core().inboxRead(text(nodeId, 'The node id'), cursor(after), through, entries);
  return entries;
}

/** Gives an input its id and time, and stores nothing. */
export function finalizeInboxEntry(input: EitherSpelling<InboxEntryInput>): InboxEntry {
  return JSON.parse(core().finalizeEntry(json(entryFields(input))));
}

/** Appends an entry with a new id and time. Once this returns, it survives a power cut. */
export function appendInbox(nodeId: string, entry: EitherSpelling<InboxEntryInput>): InboxEntry {
  return call(nodeId, 'append', entryFields(entry));
}

/** Appends in one write, with one sync unless `sync` is false. If any entry is refused, none is stored. */
export function appendInboxBatch(
  nodeId: string,
  entries: readonly EitherSpelling<InboxEntryInput>[],
  options?: { sync?: boolean | undefined },
): InboxEntry[] {
  const spelled = Array.isArray(entries) ? entries.map(entryFields) : entries;
  return call(nodeId, options?.sync === false ? 'append_batch_unsynced' : 'append_batch', spelled);
}

/** Writes a report of this node's, then appends a pointer to it for each node in `to`. */
export function pushReport(nodeId: string, report: ReportInput): PushedReport {
  return call(nodeId, 'push_report', report);
}

/** Every entry after the cursor, or all of them, in file order. Canceled ones are among them. */
export function readInboxSince(nodeId: string, cursorEntryId?: string): InboxEntry[] {
  return read(nodeId, cursorEntryId);
}

/** The entries after one id, up to and including another. */
export function readInboxRange(nodeId: string, afterEntryId: string | undefined, throughEntryId: string): InboxEntry[] {
  return read(nodeId, afterEntryId, text(throughEntryId, 'An entry id'));
}

/** As `coalesce(readInboxSince(…))`, without building the entries. A last line counts any damaged lines. */
export function digestSince(nodeId: string, cursorEntryId?: string): string {
  return core().inboxDigest(text(nodeId, 'The node id'), cursor(cursorEntryId));
}

/** The whole body behind an entry's `ref`. */
export function readRef(ref: string): string {
  return core().readRef(text(ref, 'The ref'));
}

/** The last entry that was dealt with, if any. It throws if the inbox lacks that entry. */
export function readCursor(nodeId: string): InboxEntryId | undefined {
  return call<InboxEntryId | null>(nodeId, 'read_cursor') ?? undefined;
}

/** Durably moves the cursor to an entry of this inbox. */
export function writeCursor(nodeId: string, entryId: string): void {
  call(nodeId, 'write_cursor', entryId);
}

export function readCanceledEntryIds(nodeId: string): Set<InboxEntryId> {
  return new Set(call<InboxEntryId[]>(nodeId, 'canceled_ids'));
}

/** Cancels each pending entry of kind `message` from `human`, and gives their ids. */
export function cancelPendingHumanMessages(nodeId: string): InboxEntryId[] {
  return call(nodeId, 'cancel_pending_human_messages');
}

/** Records that this node waits for `controller`, in place of any earlier wait. */
export function armWait(nodeId: string, controller: string): void {
  call(nodeId, 'arm_wait', controller);
}

/** Ends the wait, if there is one, so that no later death is reported for it. */
export function settleWait(nodeId: string): void {
  call(nodeId, 'settle_wait');
}

/** Tells this node that its controller died. `null` if it does not wait for that one, or the wait has ended. */
export function appendControllerDeathNotice(nodeId: string, controller: string): InboxEntry | null {
  return call(nodeId, 'append_controller_death_notice', controller);
}

/** Counts the entries, and lists damaged lines and entries that keep failing. It reads the whole file. */
export function inspectInbox(nodeId: string): Inspection {
  return call(nodeId, 'inspect');
}

/** At most 12 lines and 1,000 UTF-16 units. `clipped` says that more than white space was dropped. */
export function clipBody(body: string): { text: string; clipped: boolean } {
  return JSON.parse(core().clipBody(text(body, 'The body')));
}

/** The entries as one text for a model, grouped by sender. Where there are no files, refs are shown as pointers. */
export function coalesce(entries: readonly InboxEntry[]): string {
  const lengths: number[] = [];
  let text = '';
  for (const { from, kind, label, ref, data } of entries) {
    for (const field of [from, kind, label, ref, data?.body]) {
      lengths.push(typeof field === 'string' ? field.length : -1);
      // The space keeps half of a surrogate pair from joining a half in the next field.
      if (typeof field === 'string') text += `${field} `;
    }
  }
  return core().coalesce(text, new Int32Array(lengths));
}
