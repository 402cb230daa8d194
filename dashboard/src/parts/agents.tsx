// The table of agents, with what waits on each.

import type { Agent } from 'sortroom';
import { messageLink } from '../data/address';
import { backlog, firstRows } from '../data/lists';
import { useSession } from '../data/session';
import { paged, useCount, useLive } from '../live/live';
import { useSteady } from '../live/steady';
import { AgentName, Badge, count } from './basics';
import { More } from './list';
import { Ago, Waited } from './time';

export function Presence({ agent }: { agent: Agent }) {
  const { self } = useSession();
  if (agent.name === self) return <>you</>;
  if (agent.online) return <>online</>;
  if (agent.has_token === false) return <>has no token</>;
  if (!agent.last_seen_at) return <>never seen</>;
  return (
    <>
      seen <Ago at={agent.last_seen_at} />
    </>
  );
}

export function Groups({ agent: { groups = [] } }: { agent: Agent }) {
  return (
    <span class="line">
      {groups.map((group) => (
        <Badge key={group}>@{group}</Badge>
      ))}
    </span>
  );
}

function OldestMessage({ name }: { name: string }) {
  const session = useSession();
  const [oldest] = useLive(() => firstRows(backlog(session, name), 1), []) ?? [];
  return oldest ? (
    <a class="clip" href={messageLink(oldest)} dir="auto">
      {oldest.summary}
    </a>
  ) : null;
}

function Row({ agent, describes }: { agent: Agent; describes: boolean }) {
  const { self, observes } = useSession();
  const { name, unacked, open_runs, oldest_unacked_at, description } = agent;
  return (
    <tr>
      <th scope="row">
        <div class="agent">
          <span class={`dot ${agent.online ? 'good' : 'plain'}`} />
          <AgentName name={name} />
          <span class="quiet">
            <Presence agent={agent} />
          </span>
          {describes && description && (
            <span class="clamp" dir="auto">
              {description}
            </span>
          )}
          {describes && agent.groups && <Groups agent={agent} />}
        </div>
      </th>
      <td class={unacked ? 'number' : 'number quiet'}>{unacked?.toLocaleString('en')}</td>
      <td>
        <div class="oldest">
          {oldest_unacked_at ? (
            <>
              <Waited from={oldest_unacked_at} />
              {(observes || name === self) && <OldestMessage name={name} />}
            </>
          ) : (
            <span class="quiet">{open_runs ? `All acked, ${count(open_runs, 'open run')}` : 'All acked'}</span>
          )}
        </div>
      </td>
    </tr>
  );
}

export function AgentTable({
  agents,
  first,
  describes = false,
}: {
  agents: Agent[];
  first: number;
  describes?: boolean;
}) {
  const { rows = [], more } = paged(agents, ...useCount(first));
  const [body, placed] = useSteady<Agent, HTMLTableSectionElement>(rows);
  if (agents.length === 0) {
    return (
      <p class="empty">
        No agents yet. Add one with <code>sortroom token issue NAME</code>.
      </p>
    );
  }
  return (
    <>
      <table class={describes ? 'agents described' : 'agents'}>
        <thead>
          <tr>
            <th scope="col">Agent</th>
            <th scope="col" class="number">
              Unacked
            </th>
            <th scope="col">Oldest</th>
          </tr>
        </thead>
        <tbody ref={body}>
          {placed.map(({ row }) => (
            <Row key={row.id} agent={agents.find(({ id }) => id === row.id) ?? row} describes={describes} />
          ))}
        </tbody>
      </table>
      <More onClick={more} />
    </>
  );
}

export const onlineOf = (agents: Agent[]): string =>
  `${agents.filter((agent) => agent.online).length} of ${agents.length}`;
