// The first screen: is anything waiting on someone, and for how long?

import { useMemo } from 'preact/hooks';
import type { Agent } from 'sortroom';
import { useLive } from '../data/live';
import { OPEN_LIMIT, type Overview, overviewLoader } from '../data/overview';
import type { Session } from '../data/session';
import { byTime, duration, since } from '../data/time';
import { Agents } from '../parts/agents';
import { count, waitTone } from '../parts/basics';
import { Frame, type PageProps } from '../parts/frame';
import { Failures, OpenWork, RecentThreads, undecided } from '../parts/lists';
import { Traffic } from '../parts/traffic';

interface Wait {
  on: string;
  from: string;
  what: string;
}

/** Longest first. Of two that began together, the run or offer says more than its message does. */
function waits({ agents, runs, handoffs }: Overview): Wait[] {
  return [
    ...runs.map((run) => ({ on: run.to, from: run.created_at, what: 'to finish a run' })),
    ...handoffs.flatMap((offer) =>
      undecided(offer).map((on) => ({ on, from: offer.created_at, what: 'to answer an offer' })),
    ),
    ...agents.flatMap(({ name, oldest_unacked_at: from }) =>
      from ? { on: name, from, what: 'to ack a message' } : [],
    ),
  ].sort(byTime((wait) => wait.from));
}

function headline(all: Wait[], working: Agent[]): string {
  const names = new Set([...all.map((wait) => wait.on), ...working.map((agent) => agent.name)]);
  if (names.size === 0) return 'Nothing is waiting';
  return `Waiting on ${names.size === 1 ? [...names][0] : count(names.size, 'agent')}`;
}

function Answer({ overview, session }: { overview: Overview; session: Session }) {
  const all = waits(overview);
  const [longest] = all;
  // The list of runs may be cut short, but the agents' counts are whole.
  const working = session.observes ? overview.agents.filter((agent) => agent.open_runs) : [];
  const total = (field: 'unacked' | 'open_runs') =>
    overview.agents.reduce((sum, agent) => sum + (agent[field] ?? 0), 0).toLocaleString('en');
  const atLeast = ({ length }: unknown[]) => (length === OPEN_LIMIT ? `${length}+` : length);
  const whose = session.observes ? 'Open' : 'Your open';
  const figures = [
    ['Unacked', total('unacked')],
    [`${whose} runs`, session.observes ? total('open_runs') : atLeast(overview.runs)],
    [`${whose} handoffs`, atLeast(overview.handoffs)],
  ];
  return (
    <div class={`answer ${longest ? waitTone(since(longest.from)) : 'good'}`}>
      <div>
        <h1>{headline(all, working)}</h1>
        {longest ? (
          <p>
            The longest wait is <b class="toned">{duration(since(longest.from))}</b>, for <b>{longest.on}</b>{' '}
            {longest.what}.
          </p>
        ) : (
          <p>No message is unacked, and no run or handoff {!session.observes && 'of yours '}is open.</p>
        )}
      </div>
      <dl>
        {figures.map(([name, figure]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function OverviewPage(page: PageProps) {
  const { session } = page;
  const load = useMemo(() => overviewLoader(session), [session]);
  const live = useLive(load, page.onTokenRefused);
  const overview = live.data;
  return (
    <Frame {...page} live={live} title="Overview">
      {overview && (
        <>
          <Answer overview={overview} session={session} />
          <div class="columns">
            <div>
              <Agents overview={overview} self={session.self} />
              <OpenWork overview={overview} />
            </div>
            <div>
              <Failures overview={overview} />
              <RecentThreads overview={overview} />
              <Traffic latest={overview.latest} />
            </div>
          </div>
        </>
      )}
    </Frame>
  );
}
