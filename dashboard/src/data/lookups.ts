// Single rows, and what a message needs beside itself to be shown.

import type { Handoff, Message, Run, Thread } from 'sortroom';
import { ifFound, type Session } from './session';

/** A message, with the run that it starts or the offer that it makes. */
export type Letter = Message & { run?: Run; offer?: Handoff };

const inThread = (thread: string) => ({ box: 'thread', thread }) as const;

export function findThread({ office, box }: Session, thread: string): Promise<Thread | null> {
  return ifFound(office.messagesRead({ view: 'threads', box, thread }).then((page) => page.threads[0]));
}

export function findRun({ office, box }: Session, id: string, bodies = false): Promise<Run | null> {
  return ifFound(office.messagesRead({ view: 'runs', box, id, bodies }).then((page) => page.runs[0]));
}

/** With its body. A delayed one is found only by its sender and observers. */
export async function findMessage(session: Session, { id, thread, from }: Pick<Message, 'id' | 'thread' | 'from'>) {
  const box = session.box ?? (from === session.self ? 'sent' : 'thread');
  return ifFound(session.office.messagesRead({ box, thread, id }).then((page) => page.messages[0]));
}

/** The message by which an offer was made to `to`, or else the first of them. They follow it in its thread. */
export async function findOfferMessage(
  { office }: Session,
  { id, thread }: Pick<Handoff, 'id' | 'thread'>,
  to?: string,
) {
  const { cursor } = await office.messagesRead({ ...inThread(thread), view: 'handoffs', id });
  const { messages } = await office.messagesRead({ ...inThread(thread), to, after: cursor, limit: 3 });
  return messages.find((message) => message.handoff === id);
}

/** Whether it asks its recipient for more than an ack. */
export const isOpenWork = ({ run, offer, to }: Letter): boolean =>
  run?.status === 'started' || (offer?.status === 'open' && !offer.declined.includes(to));

const startsRun = (message: Message): boolean => message.intent === 'request' && !!message.deadline_at;

/** Makes letters of messages. It reads again only what can have changed since the last time. */
export class Letters {
  private known = new Map<string, Letter>();

  constructor(private readonly session: Session) {}

  /** `haveBodies` says that the messages were read with theirs. `open` is work that has just been read. */
  async of(messages: Message[], haveBodies: boolean, open: (Run | Handoff)[] = []): Promise<Letter[]> {
    const work = new Map<string, Promise<unknown>>(open.map((row) => [row.id, Promise.resolve(row)]));
    const once = <Row>(id: string, read: () => Promise<Row | undefined>) => {
      if (!work.has(id)) work.set(id, read());
      return work.get(id) as Promise<Row | undefined>;
    };
    const { office } = this.session;
    const letter = async (message: Message): Promise<Letter> => {
      const { id, thread, intent, handoff } = message;
      const known = this.known.get(id);
      const readRun = async () =>
        known?.run?.ended_at
          ? known.run
          : (await office.messagesRead({ ...inThread(thread), view: 'runs', id, bodies: false })).runs[0];
      const readOffer = async () =>
        known?.offer && known.offer.status !== 'open'
          ? known.offer
          : (await office.messagesRead({ ...inThread(thread), view: 'handoffs', id: handoff })).handoffs[0];
      const [whole, run, offer] = await Promise.all([
        haveBodies ? message : (known ?? findMessage(this.session, message)),
        startsRun(message) ? once(id, readRun) : undefined,
        handoff && intent === 'handoff_request' ? once(handoff, readOffer) : undefined,
      ]);
      return { ...message, body: whole?.body, run, offer };
    };
    const letters = await Promise.all(messages.map(letter));
    this.known = new Map(letters.map((letter) => [letter.id, letter]));
    return letters;
  }
}
