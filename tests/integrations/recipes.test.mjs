// The programs of docs/recipes.md, in the real frameworks, with a scripted model.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { examples } from '../support/docs.mjs';
import { eventually, launch, ok, readAll, Server, temporaryFolder } from '../support/office.mjs';
import { scriptedModel } from './scripted-model.mjs';

const server = await Server.start();
after(() => server.stop());

const python = join(process.env.SORTROOM_CACHE, 'frameworks/bin/python');
const programs = [
  ...examples('docs/recipes.md', 'js').map((code) => [process.execPath, ['--input-type=module', '--eval', code]]),
  ...examples('docs/recipes.md', 'python').map((code) => [python, ['-c', code]]),
];

/** With nothing of this machine's settings, so that no framework can find a real key or send a trace. */
function start(context, program, token, modelUrl) {
  const env = {
    HOME: temporaryFolder(),
    PYTHONPATH: process.env.PYTHONPATH,
    SORTROOM_URL: server.url,
    SORTROOM_TOKEN: token,
    OPENAI_BASE_URL: modelUrl,
    OPENAI_API_KEY: 'made-up',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
    LANGSMITH_TRACING: 'false',
  };
  const child = launch(...program, { env });
  context.after(() => child.stop());
  return child;
}

for (const [index, framework] of ['the Vercel AI SDK', 'LangGraph', 'the OpenAI Agents SDK'].entries()) {
  const [worker, caller] = programs.slice(2 * index);

  test(`${framework} as a worker answers, fails with the model's reason, and stops when cancelled`, async (t) => {
    let held;
    const model = await scriptedModel(t, async ({ last, closed }) => {
      if (last.includes('Refuse')) return { refusal: 'Out of credit' };
      if (last.includes('Ponder')) {
        held = { closed };
        await closed;
      }
      return { text: last.includes('Count') && last.includes('a, b') ? 'Two 📬' : 'What?' };
    });
    const org = server.org();
    const [planner, working] = [org.client('planner'), start(t, worker, org.token('researcher'), model)];
    const ask = (fields) => Promise.race([ok(planner.ask({ to: 'researcher', ...fields })), working.exited]);

    assert.equal((await ask({ summary: 'Count', body: 'a, b' })).text, 'Two 📬');
    assert.match((await ask({ summary: 'Refuse' })).error, /Out of credit/);
    const { runId } = await ok(planner.delegate({ to: 'researcher', summary: 'Ponder' }));
    await eventually(() => held);
    await ok(planner.cancel(runId));
    await held.closed;
  });

  test(`${framework} as a caller gives its model the other agent's answer, and leaves no mail`, async (t) => {
    const model = await scriptedModel(t, ({ tools: [name], result }) => {
      if (result === undefined) return { call: { name, arguments: '{"question":"Why flaky?"}' } };
      const { status, text } = JSON.parse(result);
      return { text: `${status}: ${text}` };
    });
    const org = server.org();
    const stop = new AbortController();
    const working = org
      .client('researcher')
      .work(({ from, summary }) => `${from} asked "${summary}"`, { signal: stop.signal });
    t.after(() => {
      stop.abort();
      return working;
    });
    const calling = start(t, caller, org.token('planner'), model);
    assert.equal(await calling.nextLine(), 'delivered: planner asked "Why flaky?"');
    assert.deepEqual(await calling.exited, [0, null]);
    assert.deepEqual(await readAll(org.client('planner')), []);
  });
}
