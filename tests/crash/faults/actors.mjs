// Senders, readers, workers and handoffs, each of which writes down what it was told.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPostOfficeError, PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { readAll, times } from '../../support/office.mjs';

const READERS = ['reader1', 'reader2'];
const OWNERS = ['owner1', 'owner2', 'owner3'];
export const AGENTS = ['sender', 'boss', 'worker', ...READERS, ...OWNERS];

export class Actors {
  history = { sends: [], pages: [], acks: [], leases: [], endings: [], accepts: [], unanswered: 0 };
  #isStopping = false;

  /** `tokens` has one for each of `AGENTS`, and one for `observer`. */
  constructor(urls, tokens, random) {
    const clientsOf = (token) =>
      urls.flatMap((url) =>
        [undefined, nodeHttp()].map((transport) => new PostOffice({ url, token, transport, retries: 0 })),
      );
    this.clients = Object.fromEntries(Object.entries(tokens).map(([name, token]) => [name, clientsOf(token)]));
    this.random = random;
  }

  /** Tries one server after another until one gives a ruling. A refusal that is not `allowed` fails the test. */
  async #call(agent, verb, input, { allowed = [], attempts = Number.POSITIVE_INFINITY } = {}) {
    const payload = /read|ack/.test(verb) ? input : { ...input, idempotency_key: randomUUID() };
    for (let attempt = 0; attempt < attempts; attempt += 1) {
      const reply = await this.random.pick(this.clients[agent]).call(verb, payload);
      if (!isPostOfficeError(reply)) return reply;
      if (allowed.includes(reply.reason)) return undefined;
      assert.ok(!reply.status || reply.status === 503 || reply.status === 200, `${verb}: ${JSON.stringify(reply)}`);
      this.history.unanswered += 1;
      await sleep(20);
    }
  }

  async #repeat(step) {
    while (!this.#isStopping) {
      await step();
      await sleep(this.random.below(10));
    }
  }

  /** Resolves after `stop`, once every run has ended and every reader has caught up. */
  async run() {
    const { thread } = await this.#call('sender', 'threads.open', { subject: 'Mail' });
    const writing = Promise.all([
      ...times(4, () => this.#repeat(() => this.#send(thread.id))),
      this.#repeat(() => this.#delegate(thread.id)),
      ...times(2, () => this.#repeat(() => this.#work())),
      this.#handOver(),
    ]).then(() => this.#awaitEndings());
    let isQuiet = false;
    const reading = [...READERS, 'observer'].map((reader) => this.#follow(reader, () => isQuiet));
    await Promise.all([writing.then(() => (isQuiet = true)), ...reading]);
  }

  stop() {
    this.#isStopping = true;
  }

  async #send(thread) {
    const [to, summary] = [this.random.pick([READERS, ...READERS.map((reader) => [reader])]), randomUUID()];
    // Some senders give up, and never learn whether the mail went.
    const attempts = this.random.below(5) === 0 ? 1 : undefined;
    const reply = await this.#call('sender', 'messages.send', { thread, to, summary }, { attempts });
    this.history.sends.push({ summary, to, ids: reply?.messages.map(({ id }) => id) });
  }

  async #follow(reader, isQuiet) {
    const box = reader === 'observer' ? 'all' : undefined;
    for (let after, isLast = false; !isLast; ) {
      const wasQuiet = isQuiet();
      const page = await this.#call(reader, 'messages.read', { box, after, limit: 100, wait_ms: 300 });
      const ids = page.messages.map(({ id }) => id);
      this.history.pages.push({ reader, ids });
      [after, isLast] = [page.cursor, wasQuiet && ids.length === 0];
      if (box) await sleep(5);
      else await Promise.all(ids.filter(() => this.random.below(2)).map((id) => this.#ack(reader, id)));
    }
  }

  async #ack(reader, message) {
    await this.#call(reader, 'messages.ack', { message });
    this.history.acks.push(message);
  }

  async #delegate(thread) {
    const [summary, deadline_ms] = [randomUUID(), this.random.pick([10, 50, 3000])];
    const request = { thread, to: 'worker', intent: 'request', summary, deadline_ms };
    const { message } = await this.#call('boss', 'messages.send', request);
    this.history.sends.push({ summary, to: ['worker'], ids: [message.id], isRun: true });
    if (this.random.below(4) === 0) await this.#end('boss', message.id, 'cancelled');
    await sleep(10);
  }

  async #work() {
    const { messages } = await this.#call('worker', 'messages.read', { lease_ms: 100, limit: 2, wait_ms: 300 });
    for (const { id, lease, attempts } of messages) {
      this.history.leases.push({ run: id, lease, attempts });
      // Some workers go silent, and leave the run to another.
      if (this.random.below(5) > 0) await this.#end('worker', id, this.random.pick(['delivered', 'failed']));
    }
  }

  async #end(agent, run, outcome) {
    const reply = await this.#call(agent, 'messages.send', { reply_to: run, outcome }, { allowed: ['run_settled'] });
    if (reply) this.history.endings.push({ run, outcome, message: reply.message.id });
  }

  async #awaitEndings() {
    const open = { view: 'runs', status: 'started' };
    while ((await this.#call('boss', 'messages.read', open)).runs.length > 0) await sleep(50);
  }

  /** The owner offers the thread to both others, who race to accept. */
  async #handOver() {
    let [owner] = OWNERS;
    const thread = (await this.#call(owner, 'threads.open', { subject: 'Contested' })).thread.id;
    this.history.contested = { thread, opener: owner };
    await this.#call(owner, 'messages.send', { thread, to: OWNERS.slice(1), summary: 'Join in' });
    await this.#repeat(async () => {
      await this.#call(owner, 'handoff.request', { thread });
      const accept = async (agent) => {
        const options = { allowed: ['handoff_closed'] };
        const reply = await this.#call(agent, 'handoff.respond', { thread, accept: true }, options);
        if (!reply) return;
        this.history.accepts.push({ handoff: reply.handoff.id, agent });
        owner = agent;
      };
      await Promise.all(OWNERS.filter((agent) => agent !== owner).map(accept));
      await sleep(20);
    });
  }

  /** All that the post office holds now. */
  async stored() {
    const all = (view) => readAll(this.clients.observer[0], { box: 'all', view });
    const [messages, threads, handoffs, runs] = await Promise.all([undefined, 'threads', 'handoffs', 'runs'].map(all));
    const agents = (await this.clients.observer[0].agentsList({ stats: true })).agents;
    return { messages, threads, handoffs, runs, agents };
  }
}
