// A new message or run, in a thread or as the start of one.

import type { Message, MessagesSend, Thread } from 'sortroom';
import { useSession } from '../data/session';
import { useRoster } from '../live/roster';
import { Choice, named } from '../parts/basics';
import { type Draft, useDraft } from './draft';
import { DAY_MS, DeadlineChoice, Editor, TierChoice } from './editor';
import { useSending } from './sending';

const KINDS: [NonNullable<Draft['kind']>, string][] = [
  ['inform', 'Message'],
  ['request', 'Request'],
  ['run', 'Run'],
];
const SUBJECT_CHARS = 512;
const DEFAULT_SUBJECT_CHARS = 80;

function fields(
  { kind = 'inform', tier, deadlineMs = DAY_MS, subject, text, files }: Draft,
  to: string[],
  thread?: Thread,
): MessagesSend {
  const [firstLine = ''] = (text.trim() || (files[0]?.name ?? '')).split('\n', 1);
  return {
    to,
    tier,
    intent: kind === 'inform' ? 'inform' : 'request',
    deadline_ms: kind === 'run' ? deadlineMs : undefined,
    thread: thread?.id,
    subject: thread ? undefined : subject?.trim() || [...firstLine].slice(0, DEFAULT_SUBJECT_CHARS).join(''),
  };
}

function Recipients({
  to,
  onChange,
  why,
}: {
  to: string[];
  onChange: (to: string[]) => void;
  why: string | undefined;
}) {
  const { self } = useSession();
  const others = useRoster().filter(({ name }) => name !== self);
  const groups = others.flatMap(({ groups = [] }) => groups.map((group) => `@${group}`)).sort();
  const options = named([...groups, ...others.map(({ name }) => name)]);
  const set = (place: number, name: string) => onChange(to.with(place, name));
  // Each recipient has a list of its own, since a list that acts when it changes cannot be browsed by keyboard.
  return (
    <div class="line tools">
      {to.map((name, place) => (
        <Choice
          key={place}
          label={place === 0 ? 'To' : 'and'}
          value={name}
          isRequired={to.every((name) => !name)}
          options={[
            ['', place === 0 ? 'Choose…' : 'Nobody'],
            ...(name && options.every(([known]) => known !== name) ? named([name]) : []),
            ...options,
          ]}
          onChange={(name) => set(place, name)}
        />
      ))}
      {why && <span class="quiet">{why}</span>}
      <button type="button" class="link more" onClick={() => onChange([...to, ''])}>
        Add a recipient
      </button>
    </div>
  );
}

interface ComposerProps {
  thread?: Thread;
  /** Whom it goes to unless the person chooses, and the reason to give for that. */
  usual: [name: string, why?: string];
  onSent: (message: Message) => void;
}

export function Composer({ thread, usual: [name, why], onSent }: ComposerProps) {
  const kept = useDraft(thread?.id ?? `new ${name}`);
  const { draft, edit, latest } = kept;
  const to = draft.to ?? [name];
  // Once the person has begun, later mail must not change whom they are writing to.
  const handle = { ...kept, edit: (change: Partial<Draft>) => edit({ to: latest().to ?? to, ...change }) };
  const sending = useSending(handle, onSent);
  const isRun = draft.kind === 'run';
  return (
    <div class="card composer">
      <Editor
        {...{ handle, sending }}
        words={[thread ? 'Write in this thread' : 'Start a thread', 'Message', isRun ? 'Start the run' : 'Send']}
        rows={thread ? 3 : 10}
        onSubmit={() => sending.send(fields(draft, to.filter(Boolean), thread))}
        extras={
          <>
            <Choice label="Kind" value={draft.kind ?? 'inform'} options={KINDS} onChange={(kind) => edit({ kind })} />
            {isRun && <DeadlineChoice handle={handle} />}
            <TierChoice handle={handle} />
          </>
        }
      >
        <Recipients to={to} why={to.join() === name ? why : undefined} onChange={(to) => edit({ to })} />
        {!thread && (
          <input
            aria-label="Subject"
            placeholder="Subject"
            dir="auto"
            maxLength={SUBJECT_CHARS}
            value={draft.subject ?? ''}
            onInput={(event) => edit({ subject: event.currentTarget.value })}
          />
        )}
      </Editor>
    </div>
  );
}
