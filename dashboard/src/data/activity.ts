// The latest messages that a token may see, as an unbroken run of bounded length.

import type { Message, MessagesRead } from 'sortroom';
import { reply, type Session } from './session';
import { byTime } from './time';

export type Sighting = Pick<Message, 'id' | 'thread' | 'from' | 'to' | 'summary' | 'created_at'>;

const GLANCE = 10;
const PAGE = 100;
const KEPT = 500;

export class Activity {
  /** Newest first. */
  latest: Sighting[] = [];

  constructor(private readonly session: Session) {}

  async refresh(): Promise<void> {
    const newestKnown = this.latest[0]?.id;
    let page: Sighting[] = [];
    for (const limit of newestKnown ? [GLANCE, PAGE] : [PAGE]) {
      page = await this.newest(limit);
      if (page.some(({ id }) => id === newestKnown)) {
        const inPage = new Set(page.map(({ id }) => id));
        this.latest = [...page, ...this.latest.filter(({ id }) => !inPage.has(id))].slice(0, KEPT);
        return;
      }
    }
    // More came than a page holds. Keeping the older ones would draw the gap as a quiet spell.
    this.latest = page;
  }

  private async newest(limit: number): Promise<Sighting[]> {
    const { office, observes } = this.session;
    const boxes: Omit<MessagesRead, 'view'>[] = observes
      ? [{ box: 'all' }]
      : [{ box: 'sent' }, {}, { status: 'acked' }];
    const pages = await Promise.all(
      boxes.map((box) => reply(office.messagesRead({ ...box, peek: true, order: 'newest', bodies: false, limit }))),
    );
    const once = new Map(pages.flatMap((page) => page.messages).map((message) => [message.id, message]));
    const earlier = byTime<Message>((message) => message.created_at);
    return [...once.values()]
      .sort((a, b) => earlier(b, a))
      .slice(0, limit)
      .map(({ id, thread, from, to, summary, created_at }) => ({ id, thread, from, to, summary, created_at }));
  }
}
