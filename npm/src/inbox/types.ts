import type { InboxKind, Tier } from '../wire.js';

export type InboxTier = Tier;
export type InboxEntryId = string & { readonly __inboxEntryId: unique symbol };
export type OperationId = string;

/** One line of an inbox. Fields that are not named here are kept as well. */
export interface InboxEntry {
  /** Unique, and says nothing about order. */
  entry_id: InboxEntryId;
  /** Shared by the entries that one operation made. */
  operation_id: OperationId;
  /** When it was appended, in ISO 8601. For display only. */
  ts: string;
  /** `null` for the system. */
  from: string | null;
  tier: InboxTier;
  kind: InboxKind;
  /** A report's `NODE:reports/NAME`, or the absolute path of a spilled body. */
  ref?: string;
  /** One short line that says what it is about. */
  label: string;
  /** `body`, if it is text, is what the digest shows. For a spilled entry it is the preview. */
  data?: Record<string, unknown>;
}

export type InboxEntryInput = Omit<InboxEntry, 'entry_id' | 'ts' | 'operation_id'> & { operation_id?: string };

export interface ReportInput {
  kind: InboxKind;
  body: string;
  /** The nodes that get a pointer. */
  to: readonly string[];
  /** By default `urgent` for that kind, else `normal`. */
  tier?: InboxTier;
}

export interface PushedReport {
  ref: string;
  /** Absolute. */
  path: string;
  /** The pointers, in the order of `to`. */
  entries: InboxEntry[];
}
