// What a person has typed and not sent. It outlasts the view and a reload, and goes when they sign out.

import { useLayoutEffect, useState } from 'preact/hooks';
import type { Attachment, MessagesSend, Tier } from 'sortroom';
import { useSession } from '../data/session';
import { stored } from '../data/storage';

/** A send whose fate is not yet known. */
export interface Attempt {
  input: MessagesSend;
  key: string;
  /** The text that it was made from. */
  text: string;
  /** The cursor after all that this agent had sent before it. */
  after: string;
}

export interface Draft {
  text: string;
  files: Attachment[];
  kind?: 'inform' | 'request' | 'run' | 'reply' | 'answer' | 'fail';
  to?: string[];
  subject?: string;
  tier?: Tier;
  deadlineMs?: number;
  leavesUnacked?: boolean;
  attempt?: Attempt;
}

export interface DraftHandle {
  draft: Draft;
  /** As it is now, for code that has been waiting. */
  latest: () => Draft;
  edit: (change: Partial<Draft>) => void;
  clear: () => void;
}

const PREFIX = 'sortroom.draft ';
const EMPTY: Draft = { text: '', files: [] };
const drafts = new Map<string, Draft>();
const edits = new EventTarget();

function read(key: string): Draft {
  return drafts.get(key) ?? stored(() => JSON.parse(sessionStorage.getItem(key) ?? 'null')) ?? EMPTY;
}

function write(key: string, draft: Draft | undefined): void {
  if (draft) drafts.set(key, draft);
  else drafts.delete(key);
  stored(() => (draft ? sessionStorage.setItem(key, JSON.stringify(draft)) : sessionStorage.removeItem(key)));
  edits.dispatchEvent(new Event(key));
}

export function forgetDrafts(): void {
  const keys = [...drafts.keys(), ...(stored(() => Object.keys(sessionStorage)) ?? [])];
  for (const key of keys.filter((key) => key.startsWith(PREFIX))) write(key, undefined);
}

/** `place` is where it is written, such as a thread's id. */
export function useDraft(place: string): DraftHandle {
  const { url, self } = useSession();
  const key = `${PREFIX}${url} ${self} ${place}`;
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const follow = () => redraw({});
    edits.addEventListener(key, follow);
    return () => edits.removeEventListener(key, follow);
  }, [key]);
  return {
    draft: read(key),
    latest: () => read(key),
    edit: (change) => write(key, { ...read(key), ...change }),
    clear: () => write(key, undefined),
  };
}
