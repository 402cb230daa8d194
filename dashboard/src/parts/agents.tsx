import type { Agent } from 'sortroom';
import type { AgentRow, Overview } from '../data/overview';
import { Ago, Card, count, threadLink, useFirst, Waited } from './basics';

function Presence({ agent, isSelf }: { agent: Agent; isSelf: boolean }) {
  if (isSelf) return <>you</>;
  if (agent.online) return <>online</>;
  if (!agent.last_seen_at) return <>never seen</>;
  return (
    <>
      seen <Ago at={agent.last_seen_at} />
    </>
  );
}

function Row({ agent, isSelf }: { agent: AgentRow; isSelf: boolean }) {
  const { oldest } = agent;
  return (
    <tr>
      <th scope="row">
        <div class="agent">
          <span class={`dot ${agent.online ? 'good' : 'plain'}`} />
          <b class="clip" title={agent.name}>
            {agent.name}
          </b>
          <span class="quiet clip">
            <Presence agent={agent} isSelf={isSelf} />
          </span>
        </div>
      </th>
      <td class={agent.unacked ? 'number' : 'number quiet'}>{agent.unacked?.toLocaleString('en')}</td>
      <td>
        {agent.oldest_unacked_at ? (
          <div class="oldest">
            <Waited from={agent.oldest_unacked_at} />
            {oldest && (
              <a class="clip" href={threadLink(oldest.thread)} dir="auto">
                {oldest.summary}
              </a>
            )}
          </div>
        ) : (
          <span class="quiet">
            {agent.open_runs ? `All acked, ${count(agent.open_runs, 'open run')}` : 'All acked'}
          </span>
        )}
      </td>
    </tr>
  );
}

export function Agents({ overview: { agents }, self }: { overview: Overview; self: string }) {
  const [shown, more] = useFirst(agents, 8);
  const online = agents.filter((agent) => agent.online).length;
  if (agents.length === 0) {
    return (
      <Card title="Agents">
        <p class="empty">
          No agents yet. Add one with <code>sortroom token issue NAME</code>.
        </p>
      </Card>
    );
  }
  return (
    <Card title="Agents" note={`${online} of ${agents.length} online`}>
      <table>
        <thead>
          <tr>
            <th scope="col">Agent</th>
            <th scope="col" class="number">
              Unacked
            </th>
            <th scope="col">Oldest</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((agent) => (
            <Row key={agent.id} agent={agent} isSelf={agent.name === self} />
          ))}
        </tbody>
      </table>
      {more}
    </Card>
  );
}
