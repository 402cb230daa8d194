// Cancelling a run, after saying what that will end.

import { useEffect, useState } from 'preact/hooks';
import type { Run } from 'sortroom';
import { firstRows, runs } from '../data/lists';
import { type Session, useSession } from '../data/session';
import { useLive } from '../live/live';
import { count, Problem } from '../parts/basics';
import { StageBadge } from '../parts/stage';
import { useAction } from './action';
import { DialogButton } from './dialog';

const RUNS_WALKED = 300;
const RUNS_NAMED = 8;
/** Two taps are not reported as a double click. */
const ARMING_MS = 600;

/** The open runs below this one. `isWhole` is false if there may be others, which are too many or are not this token's. */
async function openBelow(session: Session, root: Run) {
  const below: Run[] = [];
  for (let level = [root]; level.length > 0 && below.length < RUNS_WALKED; below.push(...level)) {
    const parents = level.filter((run) => run.has_children);
    const children = parents.map(({ id }) => firstRows(runs(session, { parent: id }), RUNS_WALKED - below.length));
    level = (await Promise.all(children)).flat();
  }
  const isWhole = !root.has_children || (session.observes && below.length < RUNS_WALKED);
  return { open: below.filter((run) => !run.ended_at), isWhole };
}

function Confirmation({ run, close }: { run: Run; close: () => void }) {
  const session = useSession();
  const below = useLive(() => openBelow(session, run), [run.has_children]);
  const cancel = useAction('cancelled', (_, idempotency_key) =>
    session.writer.messagesSend({ reply_to: run.id, outcome: 'cancelled', idempotency_key }).then(close),
  );
  const [isArmed, setIsArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setIsArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);

  const { open = [], isWhole = true } = below ?? {};
  return (
    <>
      <p>
        It ends {open.length > 0 ? `this run and the ${count(open.length, 'open run')} below it` : 'this run'}
        {!isWhole && ', and any further ones that they have started'}. That cannot be undone.
      </p>
      <ul class="ending">
        {[run, ...open.slice(0, RUNS_NAMED)].map((each) => (
          <li key={each.id}>
            <StageBadge run={each} />
            <span class="clamp">
              <b>{each.to}</b> <bdi>{each.summary}</bdi>
            </span>
          </li>
        ))}
        {open.length > RUNS_NAMED && <li class="quiet">and {open.length - RUNS_NAMED} more</li>}
      </ul>
      <Problem>{cancel.problem}</Problem>
      <div class="line">
        <button type="button" class="end" onClick={close}>
          Keep it running
        </button>
        <button
          type="button"
          class="danger"
          disabled={!isArmed || !below}
          aria-busy={cancel.isBusy}
          onClick={() => cancel.run(undefined)}
        >
          Yes, cancel it
        </button>
      </div>
    </>
  );
}

/** Nothing, unless the person started this run and it is open. */
export function Cancel({ run }: { run: Run }) {
  const { self, writes } = useSession();
  if (!writes || run.from !== self || run.ended_at) return null;
  return (
    <DialogButton words="Cancel run" title="Cancel this run?">
      {(close) => <Confirmation run={run} close={close} />}
    </DialogButton>
  );
}
