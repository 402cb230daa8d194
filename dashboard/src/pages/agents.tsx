import { useRoster } from '../live/roster';
import { AgentTable, onlineOf } from '../parts/agents';
import { Card } from '../parts/basics';
import { Heading } from '../parts/page';

export function AgentsPage() {
  const agents = useRoster();
  return (
    <div class="page narrow">
      <Heading title="Agents" note="Everyone who can be written to" />
      <Card title="All agents" note={agents.length > 0 && `${onlineOf(agents)} online`}>
        <AgentTable agents={agents} first={50} describes />
      </Card>
    </div>
  );
}
