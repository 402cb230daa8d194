// Every run that the token may see, with filters that are part of the address.

import type { Handoff, Run, Stage } from 'sortroom';
import { type Address, go, link } from '../data/address';
import { failures, type List as Rows, runs, runsInStage } from '../data/lists';
import { ifFound, type Session, useSession } from '../data/session';
import { usePaged } from '../live/live';
import { useRoster } from '../live/roster';
import { Card, Choice, capital, named } from '../parts/basics';
import { List } from '../parts/list';
import { Heading } from '../parts/page';
import { workRow } from '../parts/rows';

const STAGES: Stage[] = ['queued', 'working', 'waiting', 'delayed'];
const STATES = ['open', ...STAGES, 'delivered', 'failed', 'cancelled'];

type Filter = { state?: string; from?: string; to?: string };

function matching(session: Session, { state, from, to }: Filter): Rows<Run | Handoff> {
  const stage = STAGES.find((stage) => stage === state);
  if (stage) return runsInStage(session, { stage, from, to });
  if (state === 'failed') return failures(session, { from, to });
  return runs(session, { from, to, status: state === 'open' ? 'started' : state, order: 'newest' });
}

export function RunList({ filter, first, empty }: { filter: Filter; first: number; empty: string }) {
  const list = matching(useSession(), filter);
  // An address may name an agent that does not exist.
  const found = usePaged(async (page) => (await ifFound(list(page))) ?? [[]], first);
  return (
    <List {...found} empty={empty}>
      {workRow}
    </List>
  );
}

export function RunsPage({ query }: { query: Address['query'] }) {
  const [{ observes, self }, agents] = [useSession(), useRoster()];
  const filter: Filter = {
    state: STATES.find((state) => state === query.state),
    from: query.from || undefined,
    to: query.to || undefined,
  };
  const names = [
    ['', 'Anyone'] as const,
    ...named([...agents.map(({ name }) => name), filter.from ?? [], filter.to ?? []].flat()),
  ];
  const states = [['', 'Any'] as const, ...STATES.map((state) => [state, capital(state)] as const)];
  const choice = (field: keyof Filter, options: (readonly [string, string])[]) => (
    <Choice
      label={capital(field)}
      value={filter[field] ?? ''}
      options={options}
      onChange={(value) => go(link('runs', { ...filter, [field]: value }))}
    />
  );
  const [runsOf, isFiltered] = [observes ? 'No runs' : 'No runs of yours', Object.values(filter).some(Boolean)];
  return (
    <div class="page narrow">
      <Heading
        title="Runs"
        note={observes ? 'Work that one agent has given another' : `Work that ${self} gave or was given`}
      >
        <div class="line tools filters">
          {choice('state', states)}
          {choice('from', names)}
          {choice('to', names)}
        </div>
      </Heading>
      <Card
        title={filter.state === 'failed' ? 'Failed runs and expired offers' : `${capital(filter.state ?? 'all')} runs`}
        note={filter.state === 'failed' ? 'last to end first' : 'newest first'}
      >
        <RunList
          key={link('runs', filter)}
          filter={filter}
          first={25}
          empty={isFiltered ? `${runsOf} match these filters.` : `${runsOf} yet.`}
        />
      </Card>
    </div>
  );
}
