// Compares what the actors were told with what the post office holds at the end.

import { isDeepStrictEqual } from 'node:util';

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return (key) => groups.get(key) ?? [];
}

function* mail({ sends, acks }, { messages, agents }) {
  const [withSummary, withId] = [groupBy(messages, ({ summary }) => summary), groupBy(messages, ({ id }) => id)];
  for (const { summary, to, ids } of sends) {
    const copies = withSummary(summary);
    if (copies.length > to.length) yield `stored twice: ${summary}`;
    if (copies.length > 0 && copies.length < to.length) yield `stored in part: ${summary}`;
    if (ids?.some((id, index) => !copies.some((copy) => copy.id === id && copy.to === to[index]))) {
      yield `lost: ${summary}`;
    }
  }
  for (const id of acks) if (withId(id)[0]?.status !== 'acked') yield `ack lost: ${id}`;
  for (const { name, unacked } of agents) {
    const counted = messages.filter(({ to, status }) => to === name && status !== 'acked').length;
    if (counted !== unacked) yield `miscounted: ${name} has ${counted} unacked, not ${unacked}`;
  }
}

/** A reader that follows its cursor sees exactly its mail, once and in order. */
function* cursors({ pages }, { messages }) {
  for (const reader of new Set(pages.map((page) => page.reader))) {
    const seen = pages.filter((page) => page.reader === reader).flatMap(({ ids }) => ids);
    const held = messages.filter(({ to }) => reader === 'observer' || to === reader).map(({ id }) => id);
    if (!isDeepStrictEqual(seen, held)) yield `cursor astray: ${reader} saw ${seen.length} of ${held.length}`;
  }
}

function* ownership({ accepts, contested }, { threads, handoffs }) {
  const winnersOf = groupBy(accepts, ({ handoff }) => handoff);
  let owner = contested.opener;
  for (const { id, from, status } of handoffs) {
    if (from !== owner) yield `two owners: ${from} made the offer ${id} while ${owner} owned the thread`;
    if (winnersOf(id).length > 1) yield `two owners: the offer ${id} was accepted twice`;
    if (winnersOf(id).length > 0 !== (status === 'accepted')) yield `handoff lost: ${id} is ${status}`;
    owner = winnersOf(id)[0]?.agent ?? owner;
  }
  const offers = new Set(handoffs.map(({ id }) => id));
  for (const { handoff } of accepts) if (!offers.has(handoff)) yield `handoff lost: ${handoff}`;
  const stored = threads.find(({ id }) => id === contested.thread)?.owner;
  if (stored !== owner) yield `two owners: the thread went to ${owner}, but ${stored} has it`;
}

function* endings({ sends, endings, leases }, { messages, runs }) {
  const outcomesOf = groupBy(messages, ({ outcome, reply_to }) => outcome && reply_to);
  const [confirmedOf, runsWith] = [groupBy(endings, ({ run }) => run), groupBy(runs, ({ id }) => id)];
  for (const id of sends.flatMap(({ isRun, ids }) => (isRun ? ids : []))) {
    const [[run], told, confirmed] = [runsWith(id), outcomesOf(id), confirmedOf(id)];
    if (told.length === 0 || !run || run.status === 'started') yield `no ending: ${id}`;
    else if (
      told.length > 1 ||
      told[0].outcome !== run.status ||
      confirmed.some(({ outcome, message }) => outcome !== run.status || message !== told[0].id)
    ) {
      yield `two endings: ${id}`;
    }
  }
  const holders = groupBy(leases, ({ run, attempts }) => `${run} ${attempts}`);
  for (const { run, attempts } of leases) if (holders(`${run} ${attempts}`).length > 1) yield `leased twice: ${run}`;
}

/** Each broken promise, as a line that starts with its kind. */
export function violations(history, stored) {
  return [mail, cursors, ownership, endings].flatMap((check) => [...check(history, stored)]);
}
