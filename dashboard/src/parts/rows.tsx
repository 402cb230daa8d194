// Runs, offers, threads and messages as the rows of a list.

import type { ActiveThread, Handoff, Message, Run } from 'sortroom';
import { messageLink, offerLink, runLink, threadLink } from '../data/address';
import { isRun, undecided } from '../data/lists';
import { findThread } from '../data/lookups';
import { useSession } from '../data/session';
import { useLive } from '../live/live';
import { Badge, count, Route, TierBadge } from './basics';
import { Item } from './list';
import { StageBadge, StageWords } from './stage';
import { Ago, Deadline, Span } from './time';

const EXCERPT_CHARS = 300;

export function useSubject(thread: string): string {
  const session = useSession();
  return useLive(() => findThread(session, thread), [thread], 'once')?.subject ?? 'A thread';
}

function Excerpt({ text }: { text: string | undefined }) {
  return text ? (
    <span class="excerpt clamp" dir="auto">
      {text.slice(0, EXCERPT_CHARS)}
    </span>
  ) : null;
}

export function RunRow({ run }: { run: Run }) {
  const aside = run.ended_at ? <Ago at={run.ended_at} /> : <Deadline work={run} />;
  return (
    <Item href={runLink(run.id)} title={run.summary} aside={aside}>
      <StageBadge run={run} /> <TierBadge tier={run.tier} /> <Route from={run.from} to={run.to} /> ·{' '}
      <StageWords run={run} />
      <Excerpt text={run.ended_at ? run.error : run.progress?.text} />
    </Item>
  );
}

function OfferRow({ offer }: { offer: Handoff }) {
  const isOpen = offer.status === 'open';
  const aside = isOpen ? <Deadline work={offer} /> : <Ago at={offer.deadline_at} />;
  return (
    <Item href={offerLink(offer)} title={useSubject(offer.thread)} aside={aside}>
      <Badge tone={isOpen ? 'busy' : 'bad'}>{isOpen ? 'Handoff' : 'Expired'}</Badge>{' '}
      <Route from={offer.from} to={isOpen ? undecided(offer) : offer.to} /> ·{' '}
      {isOpen ? (
        <>
          unanswered for <Span at={offer.created_at} />
        </>
      ) : (
        'Nobody accepted the offer.'
      )}
    </Item>
  );
}

export const workRow = (work: Run | Handoff) => (isRun(work) ? <RunRow run={work} /> : <OfferRow offer={work} />);

export function threadRow({ thread, latest }: ActiveThread) {
  const aside = <Ago at={thread.last_message_at ?? thread.created_at} />;
  return (
    <Item href={threadLink(thread.id)} title={thread.subject} aside={aside}>
      <span class="clip">
        {latest ? (
          <>
            <Route from={latest.from} to={latest.to} /> · <bdi>{latest.summary.slice(0, EXCERPT_CHARS)}</bdi>
          </>
        ) : (
          `Owned by ${thread.owner} · ${count(thread.participants.length, 'participant')}`
        )}
      </span>
    </Item>
  );
}

export function MessageRow({ message, to = message.to }: { message: Message; to?: string | string[] }) {
  const { summary, snippet } = message;
  return (
    <Item href={messageLink(message)} title={summary} aside={<Ago at={message.created_at} />}>
      <TierBadge tier={message.tier} /> <Route from={message.from} to={to} /> · in{' '}
      <bdi>{useSubject(message.thread)}</bdi>
      <Excerpt text={snippet === summary ? undefined : snippet} />
    </Item>
  );
}
