// What a thread's page shows.

import type { Handoff, Message, Run, Thread } from 'sortroom';
import { Failure, reply, type Session } from './session';

const STRETCH = 50;
const PAGE = 100;

export interface ThreadView {
  thread: Thread;
  /** Oldest first. */
  messages: Message[];
  hasEarlier: boolean;
  runs: Map<string, Run>;
  handoffs: Map<string, Handoff>;
}

/** Null if there is no such thread, or none that this token may see. */
export async function findThread({ office, box }: Session, thread: string): Promise<Thread | null> {
  try {
    return (await reply(office.messagesRead({ view: 'threads', box, thread }))).threads[0] ?? null;
  } catch (error) {
    if (error instanceof Failure && error.detail.reason === 'unknown_thread') return null;
    throw error;
  }
}

type ReadPage<Row> = (from: { after: string | undefined; limit: number }) => Promise<[rows: Row[], cursor: string]>;

async function firstRows<Row>(count: number, read: ReadPage<Row>): Promise<Row[]> {
  const all: Row[] = [];
  for (let after: string | undefined; all.length < count; ) {
    const [rows, cursor] = await read({ after, limit: Math.min(PAGE, count - all.length) });
    if (rows.length === 0) break;
    all.push(...rows);
    after = cursor;
  }
  return all;
}

const byId = <Row extends { id: string }>(rows: Row[]) => new Map(rows.map((row) => [row.id, row]));

export class ThreadLoader {
  private shown = STRETCH;
  /** A body is large and never changes, so it is read once. */
  private bodies = new Map<string, string | undefined>();

  constructor(
    private readonly session: Session,
    private readonly id: string,
  ) {}

  showEarlier(): void {
    this.shown += STRETCH;
  }

  readonly load = async (): Promise<ThreadView | null> => {
    const thread = await findThread(this.session, this.id);
    if (!thread) return null;
    const { shown } = this;
    const { office } = this.session;
    const newest = { box: 'thread', thread: thread.id, order: 'newest', bodies: false } as const;
    // Each run and each offer has a message, so as many of them as of messages is enough.
    const [found, runs, handoffs] = await Promise.all([
      firstRows(shown + 1, async (from) => {
        const page = await reply(office.messagesRead({ ...newest, ...from }));
        return [page.messages, page.cursor];
      }),
      firstRows(shown, async (from) => {
        const page = await reply(office.messagesRead({ ...newest, ...from, view: 'runs' }));
        return [page.runs, page.cursor];
      }),
      firstRows(shown, async (from) => {
        const page = await reply(office.messagesRead({ ...newest, ...from, view: 'handoffs' }));
        return [page.handoffs, page.cursor];
      }),
    ]);
    const messages = await Promise.all(found.slice(0, shown).map((message) => this.withBody(message)));
    this.bodies = new Map(messages.map(({ id, body }) => [id, body]));
    messages.reverse();
    return { thread, messages, hasEarlier: found.length > shown, runs: byId(runs), handoffs: byId(handoffs) };
  };

  private async withBody(message: Message): Promise<Message> {
    const { id, thread } = message;
    if (this.bodies.has(id)) return { ...message, body: this.bodies.get(id) };
    const { messages } = await reply(this.session.office.messagesRead({ box: 'thread', thread, id }));
    return { ...message, body: messages[0]?.body };
  }
}
