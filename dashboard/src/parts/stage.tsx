// Where a run stands.

import type { Run, RunStatus, Stage } from 'sortroom';
import { useSession } from '../data/session';
import { between } from '../data/time';
import { Badge, capital, type Tone } from './basics';
import { Span } from './time';

const TONES: Record<RunStatus | Stage, Tone> = {
  started: 'busy',
  queued: 'plain',
  working: 'busy',
  waiting: 'busy',
  delayed: 'plain',
  delivered: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

/** A worker took it and went silent. A run that was given back has spent no attempt. */
const wasDropped = (run: Run): boolean => run.stage === 'queued' && run.attempts > (run.retried ?? 0);

export function StageBadge({ run }: { run: Run }) {
  const stage = run.stage ?? run.status;
  return <Badge tone={wasDropped(run) ? 'warn' : TONES[stage]}>{capital(stage)}</Badge>;
}

export function StageWords({ run }: { run: Run }) {
  const { self } = useSession();
  const lasted = <Span at={run.stage_since ?? run.created_at} />;
  if (run.ended_at) return <>after {between(run.created_at, run.ended_at)}</>;
  if (run.due_at) {
    return (
      <>
        due in <Span at={run.due_at} />
      </>
    );
  }
  if (run.stage === 'working') return <>held by a worker for {lasted}</>;
  if (run.stage === 'waiting') return <>on its children for {lasted}</>;
  if (wasDropped(run)) return <>its worker went silent, and nobody has held it for {lasted}</>;
  if (run.to === self) return <>waiting on you for {lasted}</>;
  return <>nobody has held it for {lasted}</>;
}
