// The stretch of a thread that its page shows. It is bounded, and stays where it is as mail arrives.

import type { Message, Thread } from 'sortroom';
import type { Address } from './address';
import { firstRows, messages } from './lists';
import { findOfferMessage, findThread, type Letter, Letters } from './lookups';
import type { Session } from './session';

/** In cards. */
const STEP = 100;
const BEFORE_END = 50;
const BEFORE_MARK = 10;

/** The copies of one send, which are shown as one. */
export type Copies<M = Letter> = [M, ...M[]];

/** Where the last jump was to. */
export interface Landing {
  /** A message's id, `start` or `end`. */
  at: string;
  note?: string;
}

export interface ThreadView {
  thread: Thread;
  cards: Copies[];
  hasEarlier: boolean;
  hasLater: boolean;
  landing: Landing;
  /** Who last wrote to the signed-in agent here. */
  lastWriter: string | undefined;
}

const content = ({ id, to, status, read_at, acked_at, run, offer, ...shared }: Letter) => JSON.stringify(shared);

/** Copies are next to each other, and differ only in their recipients and in what those have done. */
export function asCards<M extends Message>(all: M[]): Copies<M>[] {
  const cards: Copies<M>[] = [];
  for (const message of all) {
    const last = cards.at(-1);
    const isCopy = last?.[0].created_at === message.created_at && content(last[0]) === content(message);
    if (last && isCopy && last.every(({ to }) => to !== message.to)) last.push(message);
    else cards.push([message]);
  }
  return cards;
}

export class ThreadReader {
  /** The cursor before the first card, unless that is the thread's first. */
  private start: string | undefined;
  private size = STEP;
  private landing: Landing = { at: 'end' };
  private moves: (() => Promise<void>)[] = [];
  private reading: Promise<unknown> = Promise.resolve();
  private readonly letters: Letters;
  private readonly whole;

  constructor(
    private readonly session: Session,
    private readonly id: string,
  ) {
    this.letters = new Letters(session);
    this.whole = { box: 'thread', thread: id } as const;
  }

  jump(query: Address['query']): void {
    this.moves.push(async () => {
      const landing = await this.find(query);
      if (landing.at === 'start') this.start = undefined;
      else if (landing.at === 'end') this.start = await this.back(undefined, BEFORE_END);
      else this.start = await this.back(await this.cursorAt(landing.at), BEFORE_MARK);
      [this.landing, this.size] = [landing, landing.at === 'end' ? BEFORE_END + STEP : STEP];
    });
  }

  showEarlier(): void {
    this.moves.push(async () => {
      if (this.start) [this.start, this.size] = [await this.back(this.start, STEP), this.size + STEP + 1];
    });
  }

  showLater(): void {
    this.moves.push(async () => {
      this.size += STEP;
    });
  }

  /** Makes the moves that were asked for, and reads the stretch. Reads take turns. */
  readonly read = (): Promise<ThreadView | null> => {
    const view = this.reading.then(() => this.readNow());
    this.reading = view.catch(() => {});
    return view;
  };

  private async readNow(): Promise<ThreadView | null> {
    const { session } = this;
    const thread = await findThread(session, this.id);
    if (!thread) return null;
    const hasMoved = this.moves.length > 0;
    for (; this.moves[0]; this.moves.shift()) await this.moves[0]();
    const [[found, next], received] = await Promise.all([
      this.take('oldest', this.start, this.size, hasMoved),
      session.writes && session.hasMail
        ? firstRows(messages(session, { ...this.whole, to: session.self, order: 'newest' }), 20)
        : [],
    ]);
    const cards = asCards(await this.letters.of(found, hasMoved));
    const lastWriter = received.find(({ from }) => from && from !== session.self)?.from ?? undefined;
    return { thread, cards, hasEarlier: !!this.start, hasLater: !!next, landing: this.landing, lastWriter };
  }

  private async find({ at = 'end', offer }: Address['query']): Promise<Landing> {
    const { session, whole } = this;
    const first = async (filter: object) => (await firstRows(messages(session, { ...whole, ...filter }), 1))[0];
    const landOn = (message: Message | undefined, note: string) => (message ? { at: message.id } : { at: 'end', note });
    const gone = 'The message that this link is for has been pruned, or is not yet due.';
    if (offer) return landOn(await findOfferMessage(session, { id: offer, thread: this.id }), gone);
    if (at === 'start' || at === 'end') return { at };
    if (at === 'unacked') return landOn(await first({ status: 'unacked' }), 'Every message in this thread is acked.');
    return landOn(await first({ id: at }), gone);
  }

  private async cursorAt(id: string): Promise<string> {
    return (await this.session.office.messagesRead({ ...this.whole, id, bodies: false })).cursor;
  }

  /** The cursor that lies `cards` before this one. */
  private async back(cursor: string | undefined, cards: number): Promise<string | undefined> {
    const [, next] = await this.take('newest', cursor, cards, false);
    return next && this.cursorAt(next.id);
  }

  /** The messages of that many whole cards, and the one beyond them. */
  private async take(order: 'oldest' | 'newest', from: string | undefined, count: number, bodies: boolean) {
    const [list, all] = [messages(this.session, { ...this.whole, order, bodies }), [] as Message[]];
    for (let after = from; ; ) {
      const [rows, cursor] = await list({ after, limit: Math.max(count + 1, all.length) });
      all.push(...rows);
      const cards = asCards(all);
      if (!cursor || cards.length > count) return [cards.slice(0, count).flat(), cards[count]?.[0]] as const;
      after = cursor;
    }
  }
}
