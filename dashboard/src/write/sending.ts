// Sends a draft exactly once. It counts as sent when the reply comes, or else when the message shows in sent mail.

import { useState } from 'preact/hooks';
import type { Message, MessagesSend } from 'sortroom';
import { firstRows, messages } from '../data/lists';
import { type Session, useSession } from '../data/session';
import { settle } from '../live/aim';
import { useLive } from '../live/live';
import { newKey } from './action';
import type { Attempt, Draft, DraftHandle } from './draft';
import { explain, mayHaveLanded } from './explain';

const SUMMARY_CHARS = 2048;
const EXCERPT_CHARS = 200;
const BODY_BYTES = 256 * 1024;
const BLANK = 'Not sent. There is no text. Write some, or attach a file.';
const TOO_LONG = 'Not sent. The text is over the limit of 256 KiB. Shorten it, or attach it as a file.';

export interface Sending {
  isBusy: boolean;
  problem: string | undefined;
  /** Sends the draft's text and files, with these fields. */
  send: (fields: MessagesSend) => Promise<void>;
}

/** Long text goes in the body, under its first line. So does any outcome's. */
function withContent(fields: MessagesSend, { text, files }: Draft): MessagesSend {
  const attachments = files.length > 0 ? files.map(({ id }) => id) : undefined;
  if (fields.outcome) return { ...fields, body: text, attachments };
  if ([...text].length <= SUMMARY_CHARS) {
    return { ...fields, summary: text.trim() ? text : files[0]?.name.slice(0, EXCERPT_CHARS), attachments };
  }
  const [line = ''] = text.trimStart().split('\n', 1);
  return { ...fields, summary: `${[...line].slice(0, EXCERPT_CHARS).join('')}…`, body: text, attachments };
}

async function findSent(session: Session, { input, after }: Attempt): Promise<Message | undefined> {
  const list = messages(session, { box: 'sent', thread: input.thread });
  const since = await firstRows((page) => list({ ...page, after: page.after ?? after }), 100);
  const recipients = [input.to ?? []].flat();
  return since.find(
    ({ summary, reply_to, outcome, to }) =>
      summary === (input.summary ?? summary) &&
      reply_to === input.reply_to &&
      outcome === input.outcome &&
      (recipients.length === 0 || recipients.some((name) => name === to || name.startsWith('@'))),
  );
}

export function useSending(
  { draft, latest, edit, clear }: DraftHandle,
  onSent: (message: Message, draft: Draft) => void,
): Sending {
  const session = useSession();
  const [state, setState] = useState<{ isBusy?: boolean; problem?: string }>({});

  function confirm(attempt: Attempt, message: Message) {
    const sent = latest();
    if (sent.attempt?.key !== attempt.key) return;
    if (sent.text === attempt.text) clear();
    else edit({ attempt: undefined });
    setState({});
    settle();
    onSent(message, sent);
  }

  useLive(async () => {
    const message = draft.attempt && (await findSent(session, draft.attempt));
    if (draft.attempt && message) confirm(draft.attempt, message);
  }, [draft.attempt?.key]);

  async function send(fields: MessagesSend) {
    if (state.isBusy) return;
    const { text, files, attempt: earlier } = latest();
    if (!text.trim() && files.length === 0) return setState({ problem: BLANK });
    if (new Blob([text]).size > BODY_BYTES) return setState({ problem: TOO_LONG });
    const input = withContent(fields, latest());
    const retried = JSON.stringify(earlier?.input) === JSON.stringify(input) ? earlier : undefined;
    let attempt = retried;
    setState({ isBusy: true });
    try {
      if (!attempt) {
        const { cursor } = await session.writer.messagesRead({ box: 'sent', order: 'newest', limit: 1, bodies: false });
        attempt = { input, text, key: newKey(), after: cursor };
        edit({ attempt });
      }
      confirm(attempt, (await session.writer.messagesSend({ ...input, idempotency_key: attempt.key })).message);
    } catch (error) {
      if (attempt && latest().attempt?.key !== attempt.key) return;
      const isInDoubt = !!retried || mayHaveLanded(error);
      if (attempt && !isInDoubt) edit({ attempt: undefined });
      setState({ problem: `${explain(error, 'sent', isInDoubt)} Your text is kept.` });
    }
  }

  return { isBusy: !!state.isBusy, problem: state.problem, send };
}
