// What the first screen shows. Every read is one bounded page, so its cost does not depend on how much is stored.

import type { Agent, Handoff, Message, Run, Thread } from 'sortroom';
import { Activity, type Sighting } from './activity';
import { reply, type Session } from './session';
import { findThread } from './thread';
import { byTime } from './time';

/** The most open runs, and the most open handoffs, that are read. */
export const OPEN_LIMIT = 50;
const RECENT = 6;
/** Reads are ordered by start and failures are shown by end, so more are read than are shown. */
const FAILURES_READ = 100;
const AGENTS_WITH_DETAIL = 20;

/** `oldest` is its oldest unacked message, where the token may see that. */
export type AgentRow = Agent & { oldest?: Message };
export type ThreadRow = Thread & { latest?: Sighting };

export interface Overview {
  /** Whoever has kept mail waiting longest comes first. */
  agents: AgentRow[];
  runs: Run[];
  handoffs: Handoff[];
  failures: (Run | Handoff)[];
  recentThreads: ThreadRow[];
  threads: Map<string, Thread>;
  latest: Sighting[];
}

export const isRun = (work: Run | Handoff): work is Run => 'attempts' in work;

export const failedAt = (work: Run | Handoff): string => (isRun(work) && work.ended_at) || work.deadline_at;

export const activeAt = (thread: ThreadRow): string =>
  thread.latest?.created_at ?? thread.last_message_at ?? thread.created_at;

function latestBy<T>(rows: T[], time: (row: T) => string): T[] {
  return rows.toSorted(byTime(time)).reverse().slice(0, RECENT);
}

function longestWaitFirst(agents: Agent[]): Agent[] {
  const waitingSince = (agent: Agent) => Date.parse(agent.oldest_unacked_at ?? '') || Number.MAX_SAFE_INTEGER;
  return agents.toSorted((a, b) => waitingSince(a) - waitingSince(b) || a.name.localeCompare(b.name));
}

/** Reads an agent's oldest unacked message again only when its counts show that this may have changed. */
async function withOldest(session: Session, agent: Agent, before: AgentRow | undefined): Promise<AgentRow> {
  const { office, box, observes, self } = session;
  if (!agent.unacked || !(observes || agent.name === self)) return agent;
  const oldest = before?.oldest;
  if (oldest?.created_at === agent.oldest_unacked_at && agent.unacked >= (before?.unacked ?? 0)) {
    return { ...agent, oldest };
  }
  const first = { box, to: agent.name, peek: true, bodies: false, limit: 1 };
  const pages = await Promise.all(['sent', 'read'].map((status) => reply(office.messagesRead({ ...first, status }))));
  const messages = pages.flatMap((page) => page.messages);
  return { ...agent, oldest: messages.sort(byTime((message) => message.created_at))[0] };
}

export function overviewLoader(session: Session): () => Promise<Overview> {
  const { office, box } = session;
  const activity = new Activity(session);
  const open = { box, limit: OPEN_LIMIT, bodies: false };
  const recent = { box, limit: RECENT, order: 'newest' } as const;
  let last: Overview | undefined;

  return async () => {
    const [directory, { runs }, { handoffs }, failed, expired, opened] = await Promise.all([
      reply(office.agentsList({ stats: true })),
      reply(office.messagesRead({ ...open, view: 'runs', status: 'started' })),
      reply(office.messagesRead({ ...open, view: 'handoffs', status: 'open' })),
      reply(office.messagesRead({ ...recent, limit: FAILURES_READ, view: 'runs', status: 'failed' })),
      reply(office.messagesRead({ ...recent, limit: FAILURES_READ, view: 'handoffs', status: 'expired' })),
      reply(office.messagesRead({ ...recent, view: 'threads' })),
      activity.refresh(),
    ]);
    const active = [...new Set(activity.latest.map((message) => message.thread))].slice(0, RECENT);
    const failures = latestBy([...failed.runs, ...expired.handoffs], failedAt);
    const offers = [...handoffs, ...failures.filter((work) => !isRun(work))];
    const named = new Set([...active, ...offers.map((offer) => offer.thread)]);
    const fresh = new Map(opened.threads.map((thread) => [thread.id, thread]));
    const [agents, found] = await Promise.all([
      Promise.all(
        longestWaitFirst(directory.agents).map((agent, place) =>
          place < AGENTS_WITH_DETAIL
            ? withOldest(
                session,
                agent,
                last?.agents.find(({ id }) => id === agent.id),
              )
            : agent,
        ),
      ),
      // Only the subject of these is shown, and it never changes.
      Promise.all([...named].map((id) => fresh.get(id) ?? last?.threads.get(id) ?? findThread(session, id))),
    ]);
    const threads = new Map([...found.flatMap((row) => (row ? [[row.id, row] as const] : [])), ...fresh]);
    const candidates = [...threads.values()]
      .filter(({ id }) => fresh.has(id) || active.includes(id))
      .map((thread) => ({ ...thread, latest: activity.latest.find((message) => message.thread === thread.id) }));
    last = {
      agents,
      runs,
      handoffs,
      failures,
      recentThreads: latestBy(candidates, activeAt),
      threads,
      latest: activity.latest,
    };
    return last;
  };
}
