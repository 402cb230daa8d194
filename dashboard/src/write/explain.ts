// A failed write in a person's words: whether it was done, what happened, and what to do.

import { isPostOfficeError, type PostOfficeError } from 'sortroom';

const BY_REASON: Record<string, string> = {
  run_settled: 'The run had already ended. Its page shows how.',
  handoff_closed:
    'That offer is no longer open: it was replaced, was taken or has expired. Read the thread for any new one.',
  already_declined: 'You had already declined this offer, so there is nothing more to do.',
  not_owner: 'The thread has another owner now. Ask them to offer it.',
  mailbox_full: 'A recipient has too much unacked mail. Try again when it has caught up.',
  unknown_file: 'An attachment is no longer stored. Remove it, and attach it again.',
  unknown_thread: 'The thread has been pruned. Start a new one.',
  unknown_message: 'The message has been pruned or passed on. Reload the page.',
  overloaded: 'The post office is overloaded. Try again in a moment.',
  disk_full: "The post office's disk is full. Try again once its operator has made room.",
};

/** The server's own sentence, without the status and the code that the library puts before it. */
export const detailOf = ({ error, reason }: PostOfficeError): string =>
  reason && error.includes(`${reason}: `) ? error.slice(error.indexOf(`${reason}: `) + reason.length + 2) : error;

function cause(error: PostOfficeError): string {
  const known = BY_REASON[error.reason ?? ''];
  if (known) return known;
  if (error.code === 'HQ_UNAUTHORIZED') return 'Your token has expired or been revoked. Sign in with a new one.';
  if (error.code === 'HQ_FORBIDDEN') return 'Your token does not allow this. Sign in with one that does.';
  if (error.code !== 'HQ_UNAVAILABLE') return `${detailOf(error)} Change that, and try again.`;
  return `The post office ${error.status ? 'is having trouble' : 'did not answer'}. Try again in a moment.`;
}

export const mayHaveLanded = (error: unknown): boolean => isPostOfficeError(error) && !!error.maybeApplied;

/** `done` is the word for its success, such as `sent`. */
export function explain(error: unknown, done: string, isInDoubt = mayHaveLanded(error)): string {
  const why = isPostOfficeError(error) ? cause(error) : error instanceof Error ? error.message : String(error);
  return isInDoubt
    ? `It may or may not have been ${done}. ${why} It will not be ${done} twice.`
    : `Not ${done}. ${why}`;
}
