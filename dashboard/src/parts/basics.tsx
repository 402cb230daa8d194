// Small pieces that every page uses.

import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { duration, since } from '../data/time';

export type Tone = 'plain' | 'good' | 'busy' | 'warn' | 'bad';

const THREAD_PREFIX = '#/threads/';
const SLOW_MS = 60_000;
const STUCK_MS = 15 * 60_000;

export const threadLink = (id: string): string => THREAD_PREFIX + id;

export const threadIn = (fragment: string): string | undefined =>
  fragment.startsWith(THREAD_PREFIX) ? fragment.slice(THREAD_PREFIX.length) : undefined;

export const count = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

export function waitTone(ms: number): Tone {
  if (ms >= STUCK_MS) return 'bad';
  return ms >= SLOW_MS ? 'warn' : 'plain';
}

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

function Time({ at, children }: { at: string; children: ComponentChildren }) {
  return (
    <time dateTime={at} title={at}>
      {children}
    </time>
  );
}

export function Ago({ at }: { at: string }) {
  return <Time at={at}>{since(at) < 1000 ? 'just now' : `${duration(since(at))} ago`}</Time>;
}

export function Waited({ from }: { from: string }) {
  return (
    <Badge tone={waitTone(since(from))}>
      <Time at={from}>{duration(since(from))}</Time>
    </Badge>
  );
}

/** Turns amber in the last quarter of the time allowed. */
export function Deadline({ work }: { work: { created_at: string; deadline_at: string } }) {
  const left = -since(work.deadline_at);
  const allowed = Date.parse(work.deadline_at) - Date.parse(work.created_at);
  return (
    <Badge tone={left < allowed / 4 ? 'warn' : 'plain'}>
      <Time at={work.deadline_at}>{left > 0 ? `${duration(left)} left` : 'due'}</Time>
    </Badge>
  );
}

export function Route({ from, to }: { from: string | null; to: string | string[] }) {
  return (
    <span class="route">
      <b>{from ?? 'post office'}</b> <span aria-hidden="true">→</span>
      <span class="unseen">to</span> <b>{[to].flat().join(', ')}</b>
    </span>
  );
}

export function Problem({ children }: { children: ComponentChildren }) {
  return children ? (
    <p class="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export function Card({ title, note, children }: { title: string; note?: string; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="quiet">{note}</span>}
      </header>
      {children}
    </section>
  );
}

/** The first few rows, and a button that shows the rest. */
export function useFirst<Row>(rows: Row[], few: number): [Row[], ComponentChildren] {
  const [showsAll, setShowsAll] = useState(false);
  const button = rows.length > few && (
    <button type="button" class="more" onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? 'Show fewer' : `Show ${rows.length - few} more`}
    </button>
  );
  return [showsAll ? rows : rows.slice(0, few), button];
}
