// The lists that the views page through. A page's cost does not depend on how much is stored.

import type { ActiveThread, Failure, Handoff, Message, MessagesRead, Run, RunsList } from 'sortroom';
import type { Session } from './session';

/** Reads one page. There is no cursor after the last. */
export type List<Row> = (page: { after?: string; limit: number }) => Promise<[rows: Row[], cursor?: string]>;

type Filter = Omit<MessagesRead, 'view'>;

const PAGE = 100;

export async function firstRows<Row>(list: List<Row>, count: number): Promise<Row[]> {
  const all: Row[] = [];
  let after: string | undefined;
  do {
    const [rows, cursor] = await list({ after, limit: Math.min(PAGE, count - all.length) });
    all.push(...rows);
    after = cursor;
  } while (after && all.length < count);
  return all;
}

/** A read has ended only when its page is empty. */
export const untilEmpty = <Row>(rows: Row[], cursor: string): [Row[], string?] =>
  rows.length > 0 ? [rows, cursor] : [rows];

/** Without their bodies, and marking nothing as read. */
export function messages({ office }: Session, filter: Filter): List<Message> {
  return async (page) => {
    const reply = await office.messagesRead({ peek: true, bodies: false, ...filter, ...page });
    return untilEmpty(reply.messages, reply.cursor);
  };
}

export function runs({ office, box }: Session, filter: Filter): List<Run> {
  return async (page) => {
    const reply = await office.messagesRead({ box, bodies: false, ...filter, ...page, view: 'runs' });
    return untilEmpty(reply.runs, reply.cursor);
  };
}

export function openOffers({ office, box }: Session, filter: Filter = {}): List<Handoff> {
  return async (page) => {
    const reply = await office.messagesRead({ box, status: 'open', ...filter, ...page, view: 'handoffs' });
    return untilEmpty(reply.handoffs, reply.cursor);
  };
}

export function runsInStage(session: Session, filter: RunsList): List<Run> {
  return (page) => session.ask('runs.list', { ...filter, ...page }).then(({ runs, cursor }) => [runs, cursor]);
}

export function failures(session: Session, filter: { from?: string; to?: string } = {}): List<Run | Handoff> {
  const work = ({ run, handoff }: Failure) => run ?? handoff ?? [];
  return (page) =>
    session
      .ask('failures.list', { ...filter, ...page })
      .then(({ failures, cursor }) => [failures.flatMap<Run | Handoff>(work), cursor]);
}

export function threads(session: Session): List<ActiveThread & { id: string }> {
  const withId = (row: ActiveThread) => ({ ...row, id: row.thread.id });
  return (page) => session.ask('threads.list', page).then(({ threads, cursor }) => [threads.map(withId), cursor]);
}

export function matches({ office }: Session, query: string): List<Message> {
  return async (page) => {
    const reply = await office.messagesSearch({ query, ...page });
    return untilEmpty(reply.messages, reply.cursor);
  };
}

/** As much of an agent's unacked mail as this token may see. */
export function backlog(session: Session, agent: string): List<Message> {
  const box = session.box ?? (agent === session.self ? undefined : 'sent');
  return messages(session, { box, to: agent, status: 'unacked' });
}

export const isRun = (work: Run | Handoff): work is Run => 'attempts' in work;

export const undecided = (offer: Handoff): string[] => offer.to.filter((name) => !offer.declined.includes(name));
