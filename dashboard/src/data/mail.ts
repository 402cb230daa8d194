// All that waits on the signed-in person: unacked mail, and any run or offer that is open though its message is acked.

import type { Handoff, Message, Run, Tier } from 'sortroom';
import { firstRows, messages, openOffers, runs, undecided } from './lists';
import { findMessage, findOfferMessage, type Letter, type Letters } from './lookups';
import type { Session } from './session';
import { byTime } from './time';

export const TIERS: Tier[] = ['critical', 'urgent', 'normal', 'deferred'];

/** How many runs, and how many offers, the count looks at for acked ones. */
const COUNTED = 100;

/** Within a tier: what has a deadline, soonest first; then requests; then the rest, each oldest first. */
function mostPressingFirst(a: Message, b: Message): number {
  const tier = (message: Message) => TIERS.indexOf(message.tier ?? 'normal');
  const kind = (message: Message) => (message.deadline_at ? 0 : message.intent === 'request' ? 1 : 2);
  const due = byTime<Message>((message) => message.deadline_at ?? message.created_at);
  return tier(a) - tier(b) || kind(a) - kind(b) || due(a, b);
}

async function openWork(session: Session, count: number): Promise<[Run[], Handoff[]]> {
  if (!session.hasMail) return [[], []];
  const to = session.self;
  const [given, offered] = await Promise.all([
    firstRows(runs(session, { to, status: 'started' }), count),
    firstRows(openOffers(session, { to }), count),
  ]);
  return [given, offered.filter((offer) => undecided(offer).includes(to))];
}

/** The messages of that work, other than those which are among `unacked`. */
async function messagesOf(session: Session, [given, offered]: [Run[], Handoff[]], unacked: Message[]) {
  const listed = new Set(
    unacked.map((message) => (message.intent === 'handoff_request' ? message.handoff : message.id)),
  );
  const isUnlisted = ({ id }: Run | Handoff) => !listed.has(id);
  const found = await Promise.all([
    ...given.filter(isUnlisted).map((run) => findMessage(session, run)),
    ...offered.filter(isUnlisted).map((offer) => findOfferMessage(session, offer, session.self)),
  ]);
  return found.flatMap((message) => (message && message.status !== 'delayed' ? message : []));
}

export async function ackedButOpen(session: Session): Promise<number> {
  const work = await openWork(session, COUNTED);
  const unacked = work.flat().length > 0 ? await firstRows(messages(session, {}), COUNTED) : [];
  return (await messagesOf(session, work, unacked)).filter((message) => message.acked_at).length;
}

/** The most pressing of the first `count` of each tier, and of as many runs and offers. */
export async function readMail(session: Session, letters: Letters, count: number): Promise<Letter[]> {
  const [work, ...tiers] = await Promise.all([
    openWork(session, count),
    ...TIERS.map((tier) => firstRows(messages(session, { tier }), count)),
  ]);
  const all = [...tiers.flat(), ...(await messagesOf(session, work, tiers.flat()))];
  return letters.of(all.sort(mostPressingFirst).slice(0, count), false, work.flat());
}
