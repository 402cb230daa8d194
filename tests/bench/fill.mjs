// Fills a real post office with a team's history, through its HTTP interface. The same count gives the same mix.

import { times } from '../support/office.mjs';

const BATCH_CALLS = 256;
const BLOCK_MESSAGES = 4000;
/** The newest mail, of which half is not acked yet, whatever lies before it. */
const RECENT_MESSAGES = 1000;
const DAY_MS = 24 * 3_600_000;

/** `agent0` is the busiest and `agent19` the quietest. */
export const AGENTS = times(20, (index) => `agent${index}`);
/** Gets 2% of all mail and never reads it. */
export const AWAY = 'away';
/** They write the long thread, which has 10% of all mail. The other agents only receive in it. */
export const ANNOUNCERS = AGENTS.slice(0, 2);

const SUMMARY = 'The build of the payment service is green again. Please look over the change to its retry logic';
const BODY = 'A line of the log that came with this message.\n'.repeat(20);

/**
 * Stores about `count` messages in the default organisation. A thread has about 15, among three agents. 5% have a
 * body, 3% start a run, and a fifth of the threads are offered to someone.
 *
 * Gives `tokens` by name (`observer` among them), the `longThread`'s id, the exact number `stored`, and of the newest
 * mail the `threads`, `messages`, `runs` and `handoffs`, as they were when made.
 */
export async function fill(server, count) {
  const tokens = Object.fromEntries([...AGENTS, AWAY].map((name) => [name, server.token(name)]));
  tokens.observer = server.token('observer', '--observer');
  const team = new Team(server, tokens);
  const [{ thread }] = await team.call([[AGENTS[0], 'threads.open', { subject: 'Announcements' }]]);
  while (team.stored < count - RECENT_MESSAGES) {
    await team.work(Math.min(BLOCK_MESSAGES, count - RECENT_MESSAGES - team.stored), thread.id, false);
  }
  team.seed = 1;
  const recent = await team.work(Math.min(count, RECENT_MESSAGES), thread.id, true);
  return { tokens, longThread: thread.id, stored: team.stored, ...recent };
}

class Team {
  seed = 2;
  stored = 0;

  constructor(server, tokens) {
    Object.assign(this, { server, tokens });
  }

  random() {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return this.seed / 2_147_483_647;
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  agent() {
    return AGENTS[Math.floor(this.random() ** 2 * AGENTS.length)];
  }

  /** Makes `[agent, verb, fields]` calls in batches, and gives the replies in the same order. */
  async call(calls) {
    const replies = [];
    const numbered = calls.map(([agent, verb, fields], index) => ({ agent, index, call: { verb, ...fields } }));
    const send = async ([agent, token]) => {
      const own = numbered.filter((item) => item.agent === agent);
      while (own.length > 0) {
        const batch = own.splice(0, BATCH_CALLS);
        const payload = batch.map(({ call }) => call);
        const { status, body } = await this.server.post(token, payload);
        const failure = status === 200 ? body.find((reply) => reply.status !== 200) : body;
        if (failure) throw new Error(`Filling failed: ${JSON.stringify(failure)}`);
        for (const [place, { index }] of batch.entries()) replies[index] = body[place].body;
      }
    };
    await Promise.all(Object.entries(this.tokens).map(send));
    return replies;
  }

  async openThreads(count) {
    const crews = times(count, () => {
      const crew = new Set();
      while (crew.size < 3) crew.add(this.agent());
      return [...crew];
    });
    const subject = (index) => `Task ${this.stored + index}`;
    const opened = await this.call(crews.map(([owner], index) => [owner, 'threads.open', { subject: subject(index) }]));
    return opened.map(({ thread }, index) => ({ ...thread, crew: crews[index] }));
  }

  letter(threads, longThread) {
    const { id, crew } = this.pick(threads);
    const from = this.pick(crew);
    const fields = { thread: id, to: this.pick(crew.filter((name) => name !== from)), summary: SUMMARY };
    const kind = this.random();
    if (kind < 0.1) {
      return [this.pick(ANNOUNCERS), 'messages.send', { ...fields, thread: longThread, to: this.pick(AGENTS) }];
    }
    if (kind < 0.12) fields.to = AWAY;
    else if (kind < 0.15) Object.assign(fields, { intent: 'request', deadline_ms: DAY_MS });
    else if (kind < 0.2) fields.body = BODY;
    else if (kind < 0.22) fields.tier = 'urgent';
    return [from, 'messages.send', fields];
  }

  /** Stores about `count` messages. Unless they are recent, every run and offer ends and all mail is acked. */
  async work(count, longThread, isRecent) {
    const threads = await this.openThreads(Math.ceil(count / 16));
    const dealtWith = (rows) => rows.filter(() => !isRecent || this.random() < 0.5);
    const letters = times(Math.ceil(count * 0.945), () => this.letter(threads, longThread));
    const messages = (await this.call(letters)).map(({ message }) => message);

    const runs = messages.filter((message) => message.deadline_at);
    const endings = dealtWith(runs).map(({ id, from, to }) => {
      const outcome = this.pick(['delivered', 'delivered', 'delivered', 'failed', 'cancelled']);
      return [outcome === 'cancelled' ? from : to, 'messages.send', { reply_to: id, outcome, body: 'The result.' }];
    });
    const outcomes = (await this.call(endings)).map(({ message }) => message);

    const offered = threads.filter((_, index) => index % 5 === 0);
    const offers = offered.map(({ id, crew }) => [crew[0], 'handoff.request', { thread: id, to: crew[1] }]);
    const handoffs = (await this.call(offers)).map(({ handoff }) => handoff);
    const answers = dealtWith(handoffs).map(({ thread, to }) => {
      return [to[0], 'handoff.respond', { thread, accept: this.random() < 0.7 }];
    });
    await this.call(answers);
    this.stored += messages.length + outcomes.length + offers.length + answers.length;

    const ack = ({ id, to }) => [to, 'messages.ack', { message: id }];
    const present = dealtWith([...messages, ...outcomes].filter(({ to }) => to !== AWAY));
    await this.call(present.map(ack));
    // What is left is the handoffs' own mail, or of recent mail the part that has been read but not acked.
    const pages = await this.call(AGENTS.map((name) => [name, 'messages.read', { limit: isRecent ? 8 : 100 }]));
    if (!isRecent) await this.call(pages.flatMap((page) => page.messages.map(ack)));
    return { threads, messages, runs, handoffs };
  }
}
