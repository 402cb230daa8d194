// The text, the files and the button that every form for writing has.

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { TIERS } from '../data/mail';
import { useSession } from '../data/session';
import { Choice, capital, Problem } from '../parts/basics';
import { Clip, size } from '../parts/files';
import { useAction } from './action';
import type { DraftHandle } from './draft';
import type { Sending } from './sending';

const MINUTE_MS = 60_000;
export const DAY_MS = 24 * 60 * MINUTE_MS;
const DEADLINES: [number, string][] = [
  [5 * MINUTE_MS, '5 minutes'],
  [30 * MINUTE_MS, '30 minutes'],
  [60 * MINUTE_MS, '1 hour'],
  [240 * MINUTE_MS, '4 hours'],
  [DAY_MS, '1 day'],
  [7 * DAY_MS, '1 week'],
];

export function DeadlineChoice({ handle: { draft, edit } }: { handle: DraftHandle }) {
  return (
    <Choice
      label="Deadline"
      value={draft.deadlineMs ?? DAY_MS}
      options={DEADLINES}
      onChange={(deadlineMs) => edit({ deadlineMs })}
    />
  );
}

export function TierChoice({ handle: { draft, edit } }: { handle: DraftHandle }) {
  const options = TIERS.map((tier) => [tier, capital(tier)] as const);
  return <Choice label="Tier" value={draft.tier ?? 'normal'} options={options} onChange={(tier) => edit({ tier })} />;
}

interface EditorProps {
  handle: DraftHandle;
  sending: Sending;
  /** Of the form, of its text and of its button. */
  words: [form: string, text: string, button: string];
  onSubmit: () => void;
  isFocused?: boolean;
  isDire?: boolean;
  rows?: number;
  /** Above the text. */
  children?: ComponentChildren;
  /** Beside the button. */
  extras?: ComponentChildren;
}

export function Editor({
  handle,
  sending,
  words: [form, label, verb],
  onSubmit,
  isFocused,
  isDire,
  rows = 3,
  children,
  extras,
}: EditorProps) {
  const { draft, latest, edit } = handle;
  const { writer } = useSession();
  const [field, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  useLayoutEffect(() => {
    if (isFocused) field.current?.focus();
  }, [isFocused, label]);

  // A file is stored as soon as it is picked, so that the draft can keep it.
  const attach = useAction('attached', async (picked: File[]) => {
    for (const file of picked) {
      const attachment = await writer.upload(file);
      edit({ files: [...latest().files, attachment] });
    }
  });

  function pick({ currentTarget }: { currentTarget: HTMLInputElement }) {
    attach.run([...(currentTarget.files ?? [])]);
    currentTarget.value = '';
  }

  function submit(event: Event) {
    event.preventDefault();
    if (!attach.isBusy) onSubmit();
  }

  function submitOnControlEnter(event: KeyboardEvent) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) field.current?.form?.requestSubmit();
  }

  return (
    <form class="editor" aria-label={form} onSubmit={submit}>
      {children}
      <textarea
        ref={field}
        aria-label={label}
        placeholder={`${label}, in Markdown`}
        dir="auto"
        rows={rows}
        required={draft.files.length === 0}
        readOnly={sending.isBusy}
        value={draft.text}
        onInput={(event) => edit({ text: event.currentTarget.value })}
        onKeyDown={submitOnControlEnter}
      />
      {draft.files.length > 0 && (
        <div class="line">
          {draft.files.map((file) => (
            <button
              key={file.id}
              type="button"
              class="chip"
              onClick={() => edit({ files: draft.files.filter(({ id }) => id !== file.id) })}
            >
              <span class="unseen">Remove</span> <bdi>{file.name}</bdi>{' '}
              <span class="quiet size">{size(file.size)}</span>
              <span aria-hidden="true">×</span>
            </button>
          ))}
        </div>
      )}
      <div class="line tools">
        <input ref={picker} type="file" multiple hidden onChange={pick} />
        <button type="button" aria-busy={attach.isBusy} onClick={() => attach.isBusy || picker.current?.click()}>
          <Clip />
          {attach.isBusy ? 'Attaching…' : 'Attach files'}
        </button>
        {extras}
        <button
          type="submit"
          class={`end ${isDire ? 'danger' : 'primary'}`}
          title="Ctrl+Enter"
          disabled={attach.isBusy}
          aria-busy={sending.isBusy}
        >
          {verb}
        </button>
      </div>
      <Problem>{attach.problem}</Problem>
      <Problem>{sending.problem}</Problem>
    </form>
  );
}
