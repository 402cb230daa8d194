// Every thread that the token may see, by latest activity, and a search of their messages.

import { useLayoutEffect, useState } from 'preact/hooks';
import { go, link } from '../data/address';
import { firstRows, matches, threads } from '../data/lists';
import { useSession } from '../data/session';
import { asCards } from '../data/thread';
import { paged, useCount, useLive, usePaged } from '../live/live';
import { Card, count } from '../parts/basics';
import { List, More } from '../parts/list';
import { Heading } from '../parts/page';
import { MessageRow, threadRow } from '../parts/rows';

const FIRST = 25;
const FIRST_SUBJECTS = 5;
const FIRST_SIFTED = 100;

function All() {
  const session = useSession();
  return (
    <Card title="All threads" note="latest activity first">
      <List
        {...usePaged(threads(session), FIRST)}
        empty={session.observes ? 'No threads yet.' : 'No threads of yours yet.'}
      >
        {threadRow}
      </List>
    </Card>
  );
}

/** The post office searches messages and not subjects, so these are sifted here, as far back as the person asks. */
function Subjects({ search }: { search: string }) {
  const session = useSession();
  const [reach, setReach] = useState(FIRST_SIFTED);
  const latest = useLive(() => firstRows(threads(session), reach), [reach], 'once');
  const words = search.toLowerCase().split(/\s+/);
  const rows = latest?.filter(({ thread }) => words.every((word) => thread.subject.toLowerCase().includes(word)));
  const shown = paged(rows, ...useCount(FIRST_SUBJECTS));
  const mayBeMore = !!latest && latest.length >= reach;
  return (
    <Card title="Subjects" note={mayBeMore && `of the ${count(reach, 'thread')} with the latest activity`}>
      <List {...shown} empty={session.observes ? 'No subject matches.' : 'No subject of yours matches.'}>
        {threadRow}
      </List>
      <More onClick={mayBeMore && !shown.more ? () => setReach(reach * 10) : undefined}>Look further back</More>
    </Card>
  );
}

function Found({ search }: { search: string }) {
  const session = useSession();
  const found = usePaged(matches(session, search), FIRST, 'once');
  const sends = found.rows && asCards(found.rows).map((copies) => ({ id: copies[0].id, copies }));
  return (
    <Card title="Messages" note="newest first">
      <List
        {...found}
        rows={sends}
        empty={session.observes ? 'No message matches.' : 'No message in your threads matches.'}
      >
        {({ copies }) => <MessageRow message={copies[0]} to={copies.map(({ to }) => to).reverse()} />}
      </List>
    </Card>
  );
}

export function ThreadsPage({ search = '' }: { search: string | undefined }) {
  const { observes, self } = useSession();
  const [typed, setTyped] = useState(search);
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => setTyped(search), [search]);

  function submit(event: Event) {
    event.preventDefault();
    if (typed.trim() === search) setSearches(searches + 1);
    go(link('threads', { q: typed.trim() }));
  }

  return (
    <div class="page narrow">
      <Heading
        title="Threads"
        note={observes ? 'Every conversation in the organisation' : `The conversations that ${self} is in`}
      >
        <search>
          <form class="line search" onSubmit={submit}>
            <input
              type="search"
              aria-label="Search"
              maxLength={1000}
              placeholder="Subjects and messages"
              dir="auto"
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
            <button type="submit">Search</button>
          </form>
        </search>
      </Heading>
      {search ? (
        <div key={`${searches} ${search}`} class="page">
          <Subjects search={search} />
          <Found search={search} />
        </div>
      ) : (
        <All />
      )}
    </div>
  );
}
