// One page of a search among 1,000,000 messages, on both databases.

import assert from 'node:assert/strict';
import { PostOffice } from 'sortroom';
import { ok, Server, sqliteFile, times } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';
import { median, printFigure } from './measure.mjs';

const COUNT = Number(process.env.BENCH_MESSAGES ?? 1_000_000);
const AGENTS = times(64, (index) => `agent${index}`);
const BATCH_CALLS = 250;
const VOCABULARY = 50_000;
const TURNS = 21;

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
/** Words come as in a language: the nth most common is about n times rarer than the first. */
const words = (count) => times(count, () => `w${Math.floor(VOCABULARY ** random())}`).join(' ');

/** Each message has 25 words and a thread of its own, and one in twenty a body of 150 more. */
function letter(index) {
  const summary = `the ${index % 2 ? 'odd' : 'even'} ticket T-${index} ${words(20)}`;
  const body = index % 20 === 0 ? words(150) : undefined;
  const to = AGENTS[Math.floor(random() * AGENTS.length)];
  return { verb: 'messages.send', to, subject: 'Work', summary, body, echo: false };
}

async function measure(store, db) {
  const server = await Server.start({ db });
  const client = (name, ...flags) =>
    new PostOffice({ url: server.url, token: server.token(name, ...flags), timeoutMs: 600_000 });
  const [observer, hermit, agent] = [client('observer', '--observer'), client('hermit'), client(AGENTS[0])];
  const tokens = AGENTS.map((name) => server.token(name));
  for (let index = 0; index < 5; index += 1)
    await ok(agent.messagesSend({ to: 'hermit', subject: 'Old', summary: 'the needle' }));
  let stored = 0;
  const fill = async () => {
    while (stored < COUNT) {
      const first = stored;
      stored += BATCH_CALLS;
      const { body } = await server.post(
        tokens[(first / BATCH_CALLS) % tokens.length],
        times(BATCH_CALLS, (at) => letter(first + at)),
      );
      assert.ok(body.every(({ status }) => status === 200));
    }
  };
  await Promise.all(times(4, fill));

  const timed = async (office, input, expected) => {
    const start = performance.now();
    const { messages } = await ok(office.messagesSearch(input));
    assert.equal(messages.length, expected, JSON.stringify(input));
    return performance.now() - start;
  };
  const among = `${store}, ${stored.toLocaleString('en')} messages`;
  printFigure(
    `${among}: the first search straight after that flood`,
    await timed(observer, { query: 'needle' }, 5),
    'ms',
  );
  for (const [what, office, input, expected] of [
    ['a rare word', observer, { query: 'needle' }, 5],
    ['a word that is in none', agent, { query: 'absent' }, 0],
    ['a word that is in all', observer, { query: 'the' }, 25],
    ['the same, for an agent who reads a 32nd', agent, { query: 'the' }, 25],
    ['the same, for one who reads five', hermit, { query: 'the' }, 5],
    ['the same, to one who was sent five', observer, { query: 'the', to: 'hermit' }, 5],
    ['two common words that never meet', observer, { query: 'odd even' }, 0],
    ['an identifier', observer, { query: 'T-1234' }, 1],
  ]) {
    const spans = [];
    for (let turn = 0; turn < TURNS; turn += 1) spans.push(await timed(office, input, expected));
    printFigure(`${among}: ${what}`, median(spans), 'ms', { atMost: 50 });
  }
  await server.stop();
}

await measure('SQLite', sqliteFile());
const postgres = await Postgres.start();
await measure('PostgreSQL', postgres.database());
await postgres.stop();
