// The first screen: is anything waiting on someone, and for how long?

import type { Agent, Handoff, Run } from 'sortroom';
import { failures, firstRows, isRun, openOffers, runs, threads, undecided } from '../data/lists';
import { type Session, useSession } from '../data/session';
import { byTime, duration } from '../data/time';
import { useFirst, usePaged } from '../live/live';
import { longestWaitFirst, useRoster } from '../live/roster';
import { AgentTable, onlineOf } from '../parts/agents';
import { Card, count } from '../parts/basics';
import { List } from '../parts/list';
import { Loading, useTitle } from '../parts/page';
import { threadRow, workRow } from '../parts/rows';
import { useSince, waitTone } from '../parts/time';
import { Traffic } from '../parts/traffic';

type Work = Run | Handoff;

interface Wait {
  on: string;
  from: string;
  what: string;
}

/** Oldest first. */
async function openWork(session: Session, count: number): Promise<Work[]> {
  const both = await Promise.all([
    firstRows(runs(session, { status: 'started' }), count),
    firstRows(openOffers(session), count),
  ]);
  return both.flat().sort(byTime((work) => work.created_at));
}

/** Longest first. Of two that began together, the run or offer says more than its message does. */
function waits(agents: Agent[], open: Work[]): Wait[] {
  const of = (work: Work): Wait[] => {
    if (!isRun(work)) return undecided(work).map((on) => ({ on, from: work.created_at, what: 'to answer an offer' }));
    return work.due_at ? [] : [{ on: work.to, from: work.created_at, what: 'to finish a run' }];
  };
  const unacked = agents.flatMap(({ name, oldest_unacked_at: from }) =>
    from ? { on: name, from, what: 'to ack a message' } : [],
  );
  return [...open.flatMap(of), ...unacked].sort(byTime((wait) => wait.from));
}

function Answer({ agents, open }: { agents: Agent[]; open: Work[] }) {
  const { observes } = useSession();
  const all = waits(agents, open);
  const [longest] = all;
  const waited = useSince(longest?.from ?? '');
  // The list of work is only its start, but the agents' counts are whole.
  const names = new Set([
    ...all.map((wait) => wait.on),
    ...agents.flatMap((agent) => (agent.open_runs ? agent.name : [])),
  ]);
  const whom = names.size === 1 ? [...names][0] : count(names.size, 'agent');
  const total = (field: 'unacked' | 'open_runs') =>
    agents.reduce((sum, agent) => sum + (agent[field] ?? 0), 0).toLocaleString('en');
  const figures = { Unacked: total('unacked'), 'Open runs': total('open_runs'), Online: onlineOf(agents) };
  return (
    <div class={`answer ${longest ? waitTone(waited) : 'good'}`}>
      <div>
        <h1>{names.size === 0 ? 'Nothing is waiting' : `Waiting on ${whom}`}</h1>
        {longest ? (
          <p>
            The longest wait {!observes && 'that you can see '}is <b class="toned">{duration(waited)}</b>, for{' '}
            <b>{longest.on}</b> {longest.what}.
          </p>
        ) : (
          <p>No message is unacked, and no run or handoff {!observes && 'of yours '}is under way.</p>
        )}
      </div>
      <dl>
        {Object.entries(figures).map(([name, figure]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function OverviewPage() {
  const [session, agents] = [useSession(), useRoster()];
  const open = useFirst((count) => openWork(session, count), 6);
  const failed = usePaged(failures(session), 3);
  const recent = usePaged(threads(session), 6);
  useTitle('Overview');
  if (!open.rows || !failed.rows || !recent.rows) return <Loading />;

  const [yours, note] = session.observes ? [''] : [' of yours', 'yours only'];
  return (
    <div class="page">
      <Answer agents={agents} open={open.rows} />
      <div class="columns">
        <div>
          <Card title="Agents" note="longest wait first">
            <AgentTable agents={longestWaitFirst(agents)} first={8} />
          </Card>
          <Card title="Open runs and handoffs" note={note ?? 'oldest first'}>
            <List {...open} empty={`No run${yours} is under way, and no offer${yours} awaits an answer.`}>
              {workRow}
            </List>
          </Card>
        </div>
        <div>
          <Card title="Recent failures" note={note}>
            <List {...failed} empty={`No run${yours} has failed, and no offer${yours} has expired.`}>
              {workRow}
            </List>
          </Card>
          <Card title="Recent threads" note={note}>
            <List {...recent} empty={`No threads${yours} yet. They appear here as they are opened.`}>
              {threadRow}
            </List>
          </Card>
          <Traffic />
        </div>
      </div>
    </div>
  );
}
