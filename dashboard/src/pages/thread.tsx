import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Thread } from 'sortroom';
import { type Address, go, link } from '../data/address';
import { useSession } from '../data/session';
import { ThreadReader, type ThreadView } from '../data/thread';
import { jump } from '../live/aim';
import { useLive } from '../live/live';
import { AgentName, Facts } from '../parts/basics';
import { LetterCard } from '../parts/letter';
import { More } from '../parts/list';
import { Heading, Loading, Missing } from '../parts/page';
import { Ago } from '../parts/time';
import { Composer } from '../write/composer';
import { Offer } from '../write/offer';

const JUMPS = { start: 'Start', unacked: 'First unacked', end: 'End' };

function About({ thread }: { thread: Thread }) {
  const facts = {
    Owner: <AgentName name={thread.owner} />,
    Opened: <Ago at={thread.created_at} />,
    Participants: thread.participants.map((name, place) => [place > 0 && ', ', <AgentName key={name} name={name} />]),
    Intent: thread.intent,
    Project: thread.project,
  };
  return <Facts of={facts} />;
}

function usualRecipient({ thread, lastWriter }: ThreadView, self: string): [string, string?] {
  if (lastWriter) return [lastWriter, 'who last wrote to you'];
  const others = thread.participants.filter((name) => name !== self);
  return others[0] && others.length === 1 ? [others[0], 'the only other participant'] : [''];
}

function Timeline({ view: { cards, landing } }: { view: ThreadView }) {
  const list = useRef<HTMLOListElement>(null);
  const first = useRef<{ card: Element; top: number } | undefined>(undefined);
  const card = list.current?.firstElementChild;
  first.current = card ? { card, top: card.getBoundingClientRect().top } : undefined;

  // Earlier cards go above the one that was first, and leave it where it is.
  useLayoutEffect(() => {
    const { card, top = 0 } = first.current ?? {};
    if (card?.isConnected) jump(() => scrollBy(0, card.getBoundingClientRect().top - top));
  }, [cards[0]?.[0].id]);

  useLayoutEffect(() => {
    const marked = list.current?.querySelector<HTMLElement>('[aria-current]');
    jump(() => {
      if (!marked) return scrollTo(0, landing.at === 'start' ? 0 : document.documentElement.scrollHeight);
      marked.scrollIntoView({ block: marked.offsetHeight > innerHeight / 2 ? 'start' : 'center' });
      marked.focus({ preventScroll: true });
    });
  }, [landing]);

  if (cards.length === 0) return <p class="empty letters">No messages in this thread yet.</p>;
  return (
    <ol ref={list} class="letters" aria-label="Timeline">
      {cards.map((copies) => (
        <li key={copies[0].id}>
          <LetterCard copies={copies} isMarked={copies.some(({ id }) => id === landing.at)} />
        </li>
      ))}
    </ol>
  );
}

export function ThreadPage({ id, query }: { id: string; query: Address['query'] }) {
  const session = useSession();
  const reader = useMemo(() => new ThreadReader(session, id), [session, id]);
  const [moves, setMoves] = useState(0);
  useLayoutEffect(() => reader.jump(query), [query]);
  const view = useLive(reader.read, [query, moves]);
  if (view === undefined) return <Loading />;
  if (view === null) return <Missing what="thread">It does not exist, or {session.self} has no part in it.</Missing>;

  function show(stretch: 'showEarlier' | 'showLater') {
    reader[stretch]();
    setMoves(moves + 1);
  }

  const { thread, hasEarlier, hasLater, landing } = view;
  return (
    <div class="page narrow">
      <Heading title={thread.subject}>
        <Offer thread={thread} />
      </Heading>
      <About thread={thread} />
      <nav class="jumps" aria-label="Jump to" data-subject={thread.subject}>
        <span class="quiet">Jump to</span>
        {Object.entries(JUMPS).map(([at, words]) => (
          <button key={at} type="button" class="link" onClick={() => go(link(`threads/${id}`, { at }))}>
            {words}
          </button>
        ))}
        <span class="quiet" role="status">
          {landing.note}
        </span>
      </nav>
      <More onClick={hasEarlier ? () => show('showEarlier') : undefined}>Show earlier messages</More>
      <Timeline view={view} />
      <More onClick={hasLater ? () => show('showLater') : undefined}>Show later messages</More>
      {session.writes ? (
        <Composer
          thread={thread}
          usual={usualRecipient(view, session.self)}
          onSent={() => hasLater && location.hash.includes(id) && go(link(`threads/${id}`))}
        />
      ) : (
        <p class="quiet">This token can look, but not write.</p>
      )}
    </div>
  );
}
