// The pipelines in examples/, just as they are, while their workers and the server are killed.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, launch, ok, readAll, Server, times } from '../support/office.mjs';
import { seeded } from '../support/seeded.mjs';

const DAY_MS = 24 * 60 * 60 * 1000;
const TOPICS = 3;
/** A fifth lapse would fail a run, and rightly. */
const KILLS_EACH = 4;
const PIPELINES = {
  TypeScript: [process.execPath, '--import', 'tsx', 'examples/pipeline.ts'],
  Python: ['python', 'examples/pipeline.py'],
};

for (const [language, pipeline] of Object.entries(PIPELINES)) {
  test(`the ${language} pipeline asks a person once, ends each run once and leaves no mail`, async (t) => {
    const seed = process.env.SORTROOM_SEED ?? Date.now();
    t.diagnostic(`SORTROOM_SEED=${seed}`);
    const { below } = seeded(seed);
    const server = await Server.start();
    const org = server.org();
    const [reader, human, observer] = [...org.clients('reader', 'human'), org.client('observer', '--observer')];
    const everyRun = () => readAll(observer, { box: 'all', view: 'runs' });
    const questions = async () => (await everyRun()).filter(({ to }) => to === 'human');

    function party(name, [command, ...args]) {
      const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token(name) };
      const self = {
        restart() {
          self.process = launch(command, args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
        },
        stop: (signal) => self.process.stop(signal),
      };
      self.restart();
      return self;
    }
    const [editor, researcher] = [party('editor', pipeline), party('researcher', ['python', 'examples/researcher.py'])];
    t.after(() => Promise.all([editor, researcher, server].map((each) => each.stop('SIGKILL'))));
    const victims = times(KILLS_EACH, () => [editor, researcher, server]).flat();

    // Before each kill a report is ordered and seen to be under way, so that a slow machine is tried as hard as a fast
    // one. The person is always two questions behind, so every kill of the editor finds some of its runs waiting.
    const topicsOf = (order) => times(TOPICS, (topic) => `topic ${order}.${topic}`);
    const approves = (draft) => !draft.includes('## topic 1.0');
    async function answer(leaving) {
      const open = (await questions()).filter(({ status }) => status === 'started');
      for (const { id } of open.slice(0, Math.max(0, open.length - leaving))) {
        const [{ body }] = await readAll(observer, { box: 'all', id });
        await ok(human.finish(id, { text: approves(body) ? 'yes' : 'no' }));
      }
    }
    const orders = [];
    while (victims.length > 0) {
      const topics = topicsOf(orders.length);
      orders.push(ok(reader.ask({ to: 'editor', summary: topics.join(', '), deadlineMs: 2 * DAY_MS })));
      await eventually(async () => (await everyRun()).some(({ summary }) => summary === topics[0]));
      await answer(2);
      await sleep(below(2) * below(600));
      const [victim] = victims.splice(below(victims.length), 1);
      assert.deepEqual(await victim.stop('SIGKILL'), [null, 'SIGKILL'], 'it had not died by itself');
      await victim.restart();
    }
    const byExample = party('customer', [...pipeline, topicsOf(orders.length).join(', ')]).process;
    const count = orders.length + 1;
    await eventually(async () => (await questions()).length >= count);
    await answer(0);

    const draftOf = (order) =>
      topicsOf(order)
        .map((topic) => `## ${topic}\n\nWhat is known about ${topic}.\n`)
        .join('\n');
    for (const [order, { text, attachments = [] }] of (await Promise.all(orders)).entries()) {
      const files = await Promise.all(attachments.map(async ({ id }) => `${Buffer.from(await reader.download(id))}`));
      const draft = draftOf(order);
      assert.deepEqual([text, files], approves(draft) ? ['Published', [draft]] : ['Not published', []]);
    }
    const printed = [];
    for await (const line of byExample.lines) printed.push(line);
    assert.equal(printed.join('\n'), `Published\nreport.md:\n${draftOf(orders.length)}`);

    const [runs, messages] = [await everyRun(), await readAll(observer, { box: 'all' })];
    assert.equal(runs.length, count * (1 + TOPICS + 1));
    const asked = await questions();
    assert.deepEqual([asked.length, new Set(asked.map(({ parent }) => parent)).size], [count, count]);
    for (const { created_at, deadline_at } of asked)
      assert.ok(Date.parse(deadline_at) - Date.parse(created_at) > DAY_MS);
    for (const { id } of runs) {
      const endings = messages.filter(({ reply_to, outcome }) => reply_to === id && outcome);
      assert.deepEqual(
        endings.map(({ outcome }) => outcome),
        ['delivered'],
      );
    }
    assert.deepEqual(
      messages.filter(({ status }) => status !== 'acked'),
      [],
    );
  });
}
