// Code as a user of the old inbox module wrote it. Only the import's path has changed.

import type { InboxEntry, InboxEntryId, InboxEntryInput, InboxKind, InboxTier } from 'sortroom';
import * as inbox from 'sortroom';
import type { Check, Same } from './same.cjs';

export type Facts = Check<
  [
    Same<InboxTier, 'critical' | 'urgent' | 'normal' | 'deferred'>,
    Same<InboxKind, 'update' | 'urgent' | 'final' | 'message' | 'completed'>,
    Same<InboxEntry['from'], string | null>,
    Same<InboxEntry['ts' | 'label'], string>,
    Same<InboxEntry['ref'], string | undefined>,
    Same<InboxEntry['data'], Record<string, unknown> | undefined>,
    Same<ReturnType<typeof inbox.appendInbox | typeof inbox.finalizeInboxEntry>, InboxEntry>,
    Same<ReturnType<typeof inbox.readInboxSince | typeof inbox.readInboxRange>, InboxEntry[]>,
    Same<ReturnType<typeof inbox.appendControllerDeathNotice>, InboxEntry | null>,
    Same<ReturnType<typeof inbox.readCursor>, InboxEntryId | undefined>,
    Same<ReturnType<typeof inbox.readCanceledEntryIds>, Set<InboxEntryId>>,
    Same<ReturnType<typeof inbox.cancelPendingHumanMessages>, InboxEntryId[]>,
    Same<ReturnType<typeof inbox.clipBody>, { text: string; clipped: boolean }>,
    Same<ReturnType<typeof inbox.coalesce>, string>,
  ]
>;

export function write(node: string, operation: string): InboxEntry[] {
  const notice: InboxEntryInput = { from: null, tier: 'critical', kind: 'message', label: 'Stop' };
  const pointer: InboxEntryInput = { ...notice, from: 'a', ref: 'a:reports/b.md', operation_id: operation, data: {} };
  const finalized = inbox.finalizeInboxEntry(notice);
  inbox.appendControllerDeathNotice(node, 'controller');
  return [inbox.appendInbox(node, pointer), inbox.appendInbox(node, finalized)];
}

export function watch(node: string, savedId: string): string {
  inbox.cancelPendingHumanMessages(node);
  const canceled = inbox.readCanceledEntryIds(node);
  const entries = inbox.readInboxSince(node, inbox.readCursor(node)).filter((entry) => !canceled.has(entry.entry_id));
  entries.push(...inbox.readInboxSince(node), ...inbox.readInboxSince(node, savedId));
  entries.push(...inbox.readInboxRange(node, undefined, savedId), ...inbox.readInboxRange(node, savedId, savedId));
  for (const entry of entries) {
    entry.label = inbox.clipBody(entry.operation_id).text;
    inbox.writeCursor(node, entry.entry_id);
  }
  inbox.writeCursor(node, savedId);
  return inbox.coalesce(entries);
}

// @ts-expect-error Not every string is an entry's id.
export const forged: InboxEntryId = 'id';
// @ts-expect-error The inbox chooses the id.
inbox.appendInbox('a', { entry_id: forged, from: null, tier: 'normal', kind: 'message', label: '' });
