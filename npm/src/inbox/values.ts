// JavaScript values that the core has made on its behalf.

import type { InboxCode } from '../wire.js';

/** What every inbox function throws. */
export class InboxError extends Error {
  override readonly name = 'InboxError';
  readonly code: InboxCode;

  constructor(code: InboxCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

export function inboxError(code: InboxCode, message: string): InboxError {
  return new InboxError(code, message);
}

export function addPage(entries: unknown[], page: string): void {
  entries.push(...JSON.parse(page));
}

/** @internal */
export const invalid = (message: string): InboxError => new InboxError('INBOX_INVALID', message);
