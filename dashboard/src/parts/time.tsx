// Ages and deadlines, which count on by themselves.

import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { duration, since } from '../data/time';
import { Badge, type Tone } from './basics';

const SLOW_MS = 60_000;
const STUCK_MS = 15 * 60_000;

const ticking = new Set<() => void>();
setInterval(() => {
  if (!document.hidden) for (const tick of ticking) tick();
}, 1000);

/** The time since `time`. The component is drawn again whenever that reads differently. */
export function useSince(time: string): number {
  const [, setWords] = useState('');
  useEffect(() => {
    const tick = () => setWords(duration(Math.abs(since(time))));
    ticking.add(tick);
    return () => void ticking.delete(tick);
  }, [time]);
  return since(time);
}

export function waitTone(ms: number): Tone {
  if (ms >= STUCK_MS) return 'bad';
  return ms >= SLOW_MS ? 'warn' : 'plain';
}

function Time({ at, children }: { at: string; children: ComponentChildren }) {
  return (
    <time dateTime={at} title={at}>
      {children}
    </time>
  );
}

export function Ago({ at }: { at: string }) {
  const ms = useSince(at);
  return <Time at={at}>{ms < 1000 ? 'just now' : `${duration(ms)} ago`}</Time>;
}

/** How far off a time is, whether past or to come. */
export function Span({ at }: { at: string }) {
  return <Time at={at}>{duration(Math.abs(useSince(at)))}</Time>;
}

/** Coloured by how long the wait has been, which it shows unless it is given other words. */
export function Waited({ from, children }: { from: string; children?: ComponentChildren }) {
  const ms = useSince(from);
  return <Badge tone={waitTone(ms)}>{children ?? <Time at={from}>{duration(ms)}</Time>}</Badge>;
}

/** Turns amber in the last quarter of the time allowed. */
export function Deadline({ work }: { work: { created_at: string; deadline_at: string } }) {
  const left = -useSince(work.deadline_at);
  const allowed = Date.parse(work.deadline_at) - Date.parse(work.created_at);
  return (
    <Badge tone={left < allowed / 4 ? 'warn' : 'plain'}>
      <Time at={work.deadline_at}>{left > 0 ? `${duration(left)} left` : 'due'}</Time>
    </Badge>
  );
}
