// All that waits on the signed-in person: unacked mail, and any run or offer that is open though its message is acked.

import type { Handoff, Message, Run, Tier } from 'sortroom';
import { firstRows, isRun, messages, openOffers, runs, undecided } from './lists';
import { findMessage, findOfferMessage, type Letter, type Letters } from './lookups';
import type { Session } from './session';
import { byTime } from './time';

export const TIERS: Tier[] = ['critical', 'urgent', 'normal', 'deferred'];

/** How many messages of each tier, how many runs and how many offers are put in order. Later ones wait their turn. */
export const SORTED = 1000;

type Work = Run | Handoff;
type Waiting = Pick<Message, 'created_at'> & Partial<Pick<Message, 'tier' | 'intent' | 'deadline_at'>>;

/** Within a tier: what has a deadline, soonest first; then requests; then the rest, each oldest first. */
function mostPressing<Row extends Waiting>(rows: Row[], count: number): Row[] {
  const tier = (row: Row) => TIERS.indexOf(row.tier ?? 'normal');
  const kind = (row: Row) => (row.deadline_at ? 0 : row.intent === 'request' ? 1 : 2);
  const due = byTime<Row>((row) => row.deadline_at ?? row.created_at);
  return rows.toSorted((a, b) => tier(a) - tier(b) || kind(a) - kind(b) || due(a, b)).slice(0, count);
}

async function openWork(session: Session): Promise<Work[]> {
  if (!session.hasMail) return [];
  const [given, offered] = await Promise.all([
    firstRows(runs(session, { box: 'received', status: 'started' }), SORTED),
    firstRows(openOffers(session, { to: session.self }), SORTED),
  ]);
  return [...given, ...offered.filter((offer) => undecided(offer).includes(session.self))];
}

function notAmong(unacked: Message[], work: Work[]): Work[] {
  const listed = new Set(unacked.map(({ intent, handoff, id }) => (intent === 'handoff_request' ? handoff : id)));
  return work.filter(({ id }) => !listed.has(id));
}

export async function ackedButOpen(session: Session): Promise<number> {
  const work = await openWork(session);
  const unacked = work.length > 0 ? await firstRows(messages(session, {}), SORTED) : [];
  // Work that came after the last of these is taken to be unacked, and so to be counted already.
  const last = unacked[SORTED - 1];
  return notAmong(unacked, work).filter(({ created_at }) => !last || created_at < last.created_at).length;
}

export async function readMail(session: Session, letters: Letters, count: number): Promise<Letter[]> {
  const [work, ...tiers] = await Promise.all([
    openWork(session),
    ...TIERS.map((tier) => firstRows(messages(session, { tier }), Math.max(count, SORTED))),
  ]);
  const others = await Promise.all(
    mostPressing(notAmong(tiers.flat(), work), count).map((row) =>
      isRun(row) ? findMessage(session, row) : findOfferMessage(session, row, session.self),
    ),
  );
  return letters.of(mostPressing([...tiers.flat(), ...others.flatMap((found) => found ?? [])], count), false, work);
}
