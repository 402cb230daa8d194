// The first screen's lists of work and threads.

import type { ComponentChildren } from 'preact';
import type { Handoff, Run } from 'sortroom';
import { activeAt, failedAt, isRun, OPEN_LIMIT, type Overview } from '../data/overview';
import { byTime, duration, since } from '../data/time';
import { Ago, Badge, Card, count, Deadline, Route, threadLink, useFirst } from './basics';

interface ItemProps {
  thread: string;
  title: string;
  aside: ComponentChildren;
  children: ComponentChildren;
}

function Item({ thread, title, aside, children }: ItemProps) {
  return (
    <li>
      <a class="clip" href={threadLink(thread)} dir="auto">
        {title}
      </a>
      <span class="quiet">{aside}</span>
      <div class="detail quiet">{children}</div>
    </li>
  );
}

function List({ empty, children }: { empty: string; children: ComponentChildren[] }) {
  return children.length > 0 ? <ul class="items">{children}</ul> : <p class="empty">{empty}</p>;
}

function titleOf(work: Run | Handoff, { threads }: Overview): string {
  return isRun(work) ? work.summary : (threads.get(work.thread)?.subject ?? 'A thread');
}

export function progressOf(run: Run): string {
  if (run.attempts === 0) return 'not taken';
  return run.attempts === 1 ? 'taken' : `taken ${run.attempts} times`;
}

export const undecided = (handoff: Handoff): string[] => handoff.to.filter((name) => !handoff.declined.includes(name));

export function OpenWork({ overview }: { overview: Overview }) {
  const { runs, handoffs } = overview;
  const [shown, more] = useFirst([...runs, ...handoffs].sort(byTime((work) => work.deadline_at)), 6);
  const isCut = Math.max(runs.length, handoffs.length) === OPEN_LIMIT;
  return (
    <Card title="Open runs and handoffs" note={isCut ? `the ${OPEN_LIMIT} oldest of each` : undefined}>
      <List empty="No run is under way, and no offer awaits an answer.">
        {shown.map((work) => (
          <Item key={work.id} thread={work.thread} title={titleOf(work, overview)} aside={<Deadline work={work} />}>
            <Badge tone="busy">{isRun(work) ? 'Run' : 'Handoff'}</Badge>{' '}
            <Route from={work.from} to={isRun(work) ? work.to : undecided(work)} /> · open for{' '}
            {duration(since(work.created_at))}
            {isRun(work) && ` · ${progressOf(work)}`}
          </Item>
        ))}
      </List>
      {more}
    </Card>
  );
}

export function Failures({ overview }: { overview: Overview }) {
  const [shown, more] = useFirst(overview.failures, 3);
  return (
    <Card title="Recent failures">
      <List empty="No run has failed, and no offer has expired.">
        {shown.map((work) => (
          <Item key={work.id} thread={work.thread} title={titleOf(work, overview)} aside={<Ago at={failedAt(work)} />}>
            <Badge tone="bad">{isRun(work) ? 'Failed' : 'Expired'}</Badge> <Route from={work.from} to={work.to} /> ·{' '}
            <bdi>
              {isRun(work) ? (work.error?.slice(0, 300) ?? 'No reason was given.') : 'Nobody accepted the offer.'}
            </bdi>
          </Item>
        ))}
      </List>
      {more}
    </Card>
  );
}

export function RecentThreads({ overview: { recentThreads } }: { overview: Overview }) {
  return (
    <Card title="Recent threads">
      <List empty="No threads yet. They appear here as agents open them.">
        {recentThreads.map((thread) => {
          const last = thread.latest;
          return (
            <Item key={thread.id} thread={thread.id} title={thread.subject} aside={<Ago at={activeAt(thread)} />}>
              {last ? (
                <>
                  <Route from={last.from} to={last.to} /> · <bdi>{last.summary}</bdi>
                </>
              ) : (
                `Owned by ${thread.owner} · ${count(thread.participants.length, 'participant')}`
              )}
            </Item>
          );
        })}
      </List>
    </Card>
  );
}
