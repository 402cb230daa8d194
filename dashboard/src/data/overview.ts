// What the first screen shows. Every read is one bounded page, so its cost does not depend on how much is stored.

import type { Agent, Handoff, Message, Run, Thread } from 'sortroom';
import { Activity, type Sighting } from './activity';
import { reply, type Session } from './session';
import { findThread } from './thread';
import { byTime } from './time';

/** The most open runs, and the most open handoffs, that are read. */
export const OPEN_LIMIT = 50;
const RECENT = 6;
const AGENTS_WITH_DETAIL = 20;

export interface Overview {
  /** Whoever has kept mail waiting longest comes first. */
  agents: Agent[];
  /** By agent's name, where the token may see it. */
  oldestUnacked: Map<string, Message>;
  runs: Run[];
  handoffs: Handoff[];
  failures: (Run | Handoff)[];
  recentThreads: Thread[];
  threads: Map<string, Thread>;
  latest: Sighting[];
}

export const isRun = (work: Run | Handoff): work is Run => 'attempts' in work;

export const failedAt = (work: Run | Handoff): string => (isRun(work) && work.ended_at) || work.deadline_at;

export const activeAt = (thread: Thread): string => thread.last_message_at ?? thread.created_at;

function latestBy<T>(rows: T[], time: (row: T) => string): T[] {
  return rows.toSorted(byTime(time)).reverse().slice(0, RECENT);
}

function longestWaitFirst(agents: Agent[]): Agent[] {
  const waitingSince = (agent: Agent) => Date.parse(agent.oldest_unacked_at ?? '') || Number.MAX_SAFE_INTEGER;
  return agents.toSorted((a, b) => waitingSince(a) - waitingSince(b) || a.name.localeCompare(b.name));
}

async function oldestUnacked({ office, box, observes, self }: Session, agents: Agent[]): Promise<Map<string, Message>> {
  const visible = agents.filter((agent) => agent.unacked && (observes || agent.name === self));
  const reads = visible
    .slice(0, AGENTS_WITH_DETAIL)
    .flatMap(({ name }) =>
      ['sent', 'read'].map((status) =>
        reply(office.messagesRead({ box, to: name, status, peek: true, bodies: false, limit: 1 })),
      ),
    );
  const messages = (await Promise.all(reads)).flatMap((page) => page.messages);
  messages.sort(byTime((message) => message.created_at)).reverse();
  return new Map(messages.map((message) => [message.to, message]));
}

export function overviewLoader(session: Session): () => Promise<Overview> {
  const { office, box } = session;
  const activity = new Activity(session);
  const open = { box, limit: OPEN_LIMIT, bodies: false };
  const recent = { box, limit: RECENT, order: 'newest' } as const;

  return async () => {
    // Calls made together travel as one request.
    const [directory, { runs }, { handoffs }, failed, expired, opened] = await Promise.all([
      reply(office.agentsList({ stats: true })),
      reply(office.messagesRead({ ...open, view: 'runs', status: 'started' })),
      reply(office.messagesRead({ ...open, view: 'handoffs', status: 'open' })),
      reply(office.messagesRead({ ...recent, view: 'runs', status: 'failed' })),
      reply(office.messagesRead({ ...recent, view: 'handoffs', status: 'expired' })),
      reply(office.messagesRead({ ...recent, view: 'threads' })),
      activity.refresh(),
    ]);
    const agents = longestWaitFirst(directory.agents);
    const failures = latestBy([...failed.runs, ...expired.handoffs], failedAt);
    const active = [...new Set(activity.latest.map((message) => message.thread))].slice(0, RECENT);
    const named = new Set([...active, ...[...handoffs, ...expired.handoffs].map((handoff) => handoff.thread)]);
    const [oldest, ...found] = await Promise.all([
      oldestUnacked(session, agents),
      ...[...named].map((id) => findThread(session, id)),
    ]);
    const threads = new Map([...opened.threads, ...found].flatMap((row) => (row ? [[row.id, row] as const] : [])));
    const recentThreads = latestBy([...threads.values()], activeAt);
    return { agents, oldestUnacked: oldest, runs, handoffs, failures, recentThreads, threads, latest: activity.latest };
  };
}
