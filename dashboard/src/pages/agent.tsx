// One agent: what it is for, whether it is there, and what waits on it.

import type { Agent } from 'sortroom';
import { link } from '../data/address';
import { backlog } from '../data/lists';
import { useSession } from '../data/session';
import { usePaged } from '../live/live';
import { useRoster } from '../live/roster';
import { Groups, Presence } from '../parts/agents';
import { Card, Facts } from '../parts/basics';
import { List } from '../parts/list';
import { Heading, Missing } from '../parts/page';
import { Prose } from '../parts/prose';
import { MessageRow } from '../parts/rows';
import { Waited } from '../parts/time';
import { RunList } from './runs';

const FIRST = 10;

function Waiting({ agent: { name } }: { agent: Agent }) {
  const session = useSession();
  const mail = usePaged(backlog(session, name), FIRST);
  const seesAll = session.observes || name === session.self;
  const [yours, only] = seesAll ? ['', ''] : [' from you', 'from you only, '];
  return (
    <div class="columns even">
      <Card title="Backlog" note={`${only}oldest first`}>
        <List {...mail} empty={`It has no unacked mail${yours}.`}>
          {(message) => <MessageRow message={message} />}
        </List>
      </Card>
      <div>
        <Card title="Runs it was given" note={`${only}newest first`}>
          <RunList filter={{ to: name }} first={FIRST} empty={`It has been given no runs${yours}.`} />
        </Card>
        <Card title="Runs it started" note={seesAll ? 'newest first' : 'for you only'}>
          <RunList
            filter={{ from: name }}
            first={FIRST / 2}
            empty={`It has started no runs${seesAll ? '' : ' for you'}.`}
          />
        </Card>
      </div>
    </div>
  );
}

export function AgentPage({ name }: { name: string }) {
  const { writes, self } = useSession();
  const agent = useRoster().find((agent) => agent.name.toLowerCase() === name.toLowerCase());
  if (!agent) return <Missing what="agent">It does not exist, has been retired, or only observes.</Missing>;
  const facts = {
    Presence: (
      <>
        <span class={`dot ${agent.online ? 'good' : 'plain'}`} /> <Presence agent={agent} />
      </>
    ),
    Groups: agent.groups && <Groups agent={agent} />,
    Unacked: agent.unacked?.toLocaleString('en'),
    'Longest wait': agent.oldest_unacked_at && <Waited from={agent.oldest_unacked_at} />,
    'Open runs': agent.open_runs?.toLocaleString('en'),
  };
  return (
    <div class="page">
      <Heading title={agent.name}>
        {writes && agent.name !== self && (
          <a class="button" href={link('write', { to: agent.name })}>
            Write to it
          </a>
        )}
      </Heading>
      {agent.description && <Prose text={agent.description} isWhole />}
      <Facts of={facts} />
      <Waiting agent={agent} />
    </div>
  );
}
