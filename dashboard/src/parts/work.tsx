// Where a run or an offer stands, and what the person can do about it.

import { useState } from 'preact/hooks';
import type { Handoff, HandoffStatus, Run, RunStatus } from 'sortroom';
import { useAction } from '../data/action';
import type { Session } from '../data/session';
import { duration } from '../data/time';
import { Badge, Deadline, Problem, type Tone } from './basics';
import { progressOf } from './lists';

const TONES: Record<RunStatus | HandoffStatus, Tone> = {
  started: 'busy',
  open: 'busy',
  delivered: 'good',
  accepted: 'good',
  failed: 'bad',
  expired: 'bad',
  declined: 'warn',
  cancelled: 'plain',
  replaced: 'plain',
};

interface Props {
  session: Session;
  onChange: () => void;
}

export function RunState({ run, session, onChange }: Props & { run: Run }) {
  const [isAsking, setIsAsking] = useState(false);
  const cancel = useAction<{ reply_to: string }>(
    (input) => session.office.messagesSend({ ...input, outcome: 'cancelled' }),
    onChange,
  );
  const isOpen = run.status === 'started';
  return (
    <div class="work line">
      <Badge tone={TONES[run.status]}>Run {run.status}</Badge>
      {isOpen && <Deadline work={run} />}
      <span class="quiet">
        {run.ended_at ? `after ${duration(Date.parse(run.ended_at) - Date.parse(run.created_at))}` : progressOf(run)}
      </span>
      {isOpen && session.writes && run.from === session.self && (
        <span class="end">
          <button type="button" onClick={() => setIsAsking(!isAsking)}>
            {isAsking ? 'Keep it running' : 'Cancel run'}
          </button>
          {isAsking && (
            <button
              type="button"
              class="danger"
              aria-busy={cancel.isBusy}
              onClick={() => cancel.run({ reply_to: run.id })}
            >
              Yes, cancel it
            </button>
          )}
        </span>
      )}
      <Problem>{cancel.error}</Problem>
    </div>
  );
}

/** `to` is the recipient of this copy of the offer. */
export function OfferState({ offer, to, session, onChange }: Props & { offer: Handoff; to: string }) {
  const answer = useAction<{ accept: boolean }>(
    (input) => session.office.handoffRespond({ ...input, thread: offer.thread }),
    onChange,
  );
  const isOpen = offer.status === 'open';
  return (
    <div class="work line">
      <Badge tone={TONES[offer.status]}>Offer {offer.status}</Badge>
      {isOpen && <Deadline work={offer} />}
      {offer.declined.length > 0 && <span class="quiet">declined by {offer.declined.join(', ')}</span>}
      {isOpen && session.writes && to === session.self && !offer.declined.includes(to) && (
        <span class="end">
          <button type="button" aria-busy={answer.isBusy} onClick={() => answer.run({ accept: false })}>
            Decline
          </button>
          <button type="button" class="primary" aria-busy={answer.isBusy} onClick={() => answer.run({ accept: true })}>
            Accept
          </button>
        </span>
      )}
      <Problem>{answer.error}</Problem>
    </div>
  );
}
