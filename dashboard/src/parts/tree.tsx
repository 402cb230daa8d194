// A run among its parents and children.

import { useState } from 'preact/hooks';
import type { Run } from 'sortroom';
import { runLink } from '../data/address';
import { runs } from '../data/lists';
import { useSession } from '../data/session';
import { usePaged } from '../live/live';
import { List } from './list';
import { StageBadge } from './stage';

const FIRST_CHILDREN = 20;

/** `line` is the page's run and those above it, the topmost first. */
interface Props {
  run: Run;
  line: Run[];
}

function Children({ run, line }: Props) {
  const { rows, more } = usePaged(runs(useSession(), { parent: run.id }), FIRST_CHILDREN);
  // The way to the page's run is shown even where it lies beyond the first children.
  const next = line.filter(({ id, parent }) => parent === run.id && !rows?.some((row) => row.id === id));
  return (
    <List look="branches" rows={rows && [...rows, ...next]} more={more} empty="Its children are between other agents.">
      {(child) => <Branch run={child} line={line} />}
    </List>
  );
}

export function Branch({ run, line }: Props) {
  const current = line.at(-1)?.id;
  const [isOpen, setIsOpen] = useState(run.parent === current || line.some(({ id }) => id === run.id));
  const isCurrent = run.id === current;
  return (
    <>
      <div class={isCurrent ? 'node current' : 'node'}>
        {run.has_children ? (
          <button
            type="button"
            class="fold more"
            aria-expanded={isOpen}
            aria-label={`Children of ${run.summary.slice(0, 80)}`}
            onClick={() => setIsOpen(!isOpen)}
          >
            <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
              <path d="m9 6 6 6-6 6" />
            </svg>
          </button>
        ) : (
          <span class="fold" />
        )}
        <div>
          <a class="clamp" href={runLink(run.id)} aria-current={isCurrent ? 'page' : undefined} dir="auto">
            {run.summary}
          </a>
          <span class="quiet clamp">
            {run.to}
            {!run.ended_at && run.progress && <bdi> · {run.progress.text}</bdi>}
          </span>
        </div>
        <StageBadge run={run} />
      </div>
      {run.has_children && isOpen && <Children run={run} line={line} />}
    </>
  );
}
