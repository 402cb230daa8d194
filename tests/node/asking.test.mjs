// Asking, children and their replay, progress, and outcomes that are fetched.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mailbox, PostOffice } from 'sortroom';
import { examples } from '../support/docs.mjs';
import { drain } from '../support/mailbox.mjs';
import { eventually, launch, readAll, Server, temporaryFolder, times } from '../support/office.mjs';
import { latch, scene } from '../support/runs.mjs';

const server = await Server.start();
after(() => server.stop());
const question = { to: 'human', summary: 'Publish this?' };

test('ask gives the outcome and leaves no mail, and outcome acks only when told to', async (t) => {
  const { boss, worker, work, ask, start, unacked } = scene(t, server);
  work(({ summary }) => (summary === 'Go' ? 'Done' : assert.fail('Broken')));
  const { runId, ...outcome } = await ask();
  assert.deepEqual(outcome, { detached: true, status: 'delivered', agent: 'worker', text: 'Done' });
  assert.equal((await ask({ summary: 'Break' })).error, 'Broken');
  assert.deepEqual(await unacked(), []);

  const later = await start();
  await boss.outcome(later, { waitMs: 60_000 });
  assert.equal((await worker.outcome(later, { ack: true })).text, 'Done');
  assert.equal((await unacked()).length, 1);
  assert.equal((await boss.outcome(later, { ack: true })).text, 'Done');
  assert.deepEqual(await unacked(), []);

  assert.equal((await ask({ key: 'once' })).runId, (await ask({ key: 'once' })).runId);
  await assert.rejects(ask({ to: 'nobody' }), { reason: 'unknown_recipient' });
  await assert.rejects(ask({ to: '@team' }), /one agent/);
});

test('office.ask and run.ask outlast an outage, when they start and while they wait', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const { human, work, ask, questions, errors } = scene(t, own, { retries: 0 });
  const [began, isDown] = [latch(), latch()];
  let calls = 0;
  work(async (_, run) => {
    began.open(++calls);
    await isDown;
    await run.progress('Asking');
    return (await run.ask(question)).text;
  });
  const first = ask();
  await began;
  await own.stop('SIGKILL');
  isDown.open();
  const second = ask(question);
  await assert.rejects(ask({ deadlineMs: 300 }), { code: 'HQ_UNAVAILABLE' });
  await eventually(() => errors.length > 0);
  await own.restart();
  await questions(2);
  await own.stop('SIGKILL');
  await own.restart();
  for (const { id } of await questions()) await human.finish(id, { text: 'yes' });
  assert.deepEqual([(await first).text, (await second).text, calls, (await questions()).length], ['yes', 'yes', 1, 2]);
});

test('a child has its parent, its deadline at the latest, and its trace', async (t) => {
  const { human, work, start, ending, questions, row, unacked } = scene(t, server);
  const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
  work(async (message, { id, ask, delegate }) => {
    assert.deepEqual([id, message.traceparent], [message.id, traceparent]);
    await assert.rejects(ask({ to: 'nobody', summary: 'Hello' }), { name: 'PostOfficeError', code: 'HQ_NOT_FOUND' });
    await assert.rejects(ask({ ...question, colour: 'red' }), /colour/);
    assert.equal((await delegate({ ...question, summary: 'Sooner', deadlineMs: 600_000 })).status, 'started');
    void delegate({ ...question, summary: 'Later', deadline_ms: 864_000_000 });
    void ask({ ...question, summary: 'Left behind' });
    return (await ask(question)).text;
  });
  const id = await start({ traceparent, deadlineMs: 86_400_000 });
  const children = Object.fromEntries((await questions(4)).map((child) => [child.summary, child]));
  const { deadline_at } = await row(id);
  assert.deepEqual(new Set(Object.values(children).map(({ parent }) => parent)), new Set([id]));
  assert.deepEqual([children.Later.deadline_at, children[question.summary].deadline_at], [deadline_at, deadline_at]);
  assert.ok(children.Sooner.deadline_at < deadline_at);
  assert.deepEqual(new Set((await readAll(human)).map((message) => message.traceparent)), new Set([traceparent]));
  await human.finish(children[question.summary].id, { text: 'yes' });
  assert.equal((await ending(id)).text, 'yes');
  await eventually(async () => (await row(children['Left behind'].id)).status === 'cancelled');
  assert.deepEqual(
    [(await row(children.Sooner.id)).status, (await row(children.Later.id)).status],
    ['started', 'started'],
  );
  await human.finish(children.Later.id, { text: 'Mail' });
  assert.deepEqual(
    (await unacked()).filter(({ outcome }) => outcome).map(({ to, body }) => [to, body]),
    [['worker', 'Mail']],
  );
});

test('a handler that is run again gets the same children in the same order, whatever the network does', async (t) => {
  const { human, work, workerBy, start, ending, questions } = scene(t, server);
  const seen = [];
  const handler = async (_, run) => {
    const samples = await Promise.all(times(300, () => run.ask({ to: 'human', summary: 'Sample' })));
    seen.push(samples.map(({ runId }) => runId));
    const keyed = await run.ask({ to: 'human', summary: `Written by a model: ${seen.length}`, key: 'draft' });
    return keyed.text;
  };
  let [sent, starts] = [0, 0];
  const shuffling = async (url, init) => {
    await sleep((7 * sent++) % 11);
    const isLost = init.body.includes('"Sample"') && ++starts;
    if (isLost === 1) throw new Error('The request was lost');
    const reply = await fetch(url, init);
    if (isLost === 2) throw new Error('The reply was lost');
    return reply;
  };
  const stop = work(handler, {}, workerBy(shuffling));
  const id = await start();
  await Promise.all((await questions(300)).map((child) => human.finish(child.id, { text: 'A sample' })));
  await questions(301);
  await stop();
  work(handler);
  await eventually(() => seen.length === 2);
  await human.finish((await questions()).at(-1).id, { text: 'yes' });
  assert.equal((await ending(id)).text, 'yes');
  assert.deepEqual([seen[1], new Set(seen[0]).size, (await questions()).length], [seen[0], 300, 301]);
});

test('a handler whose run changed leases under it is not given an old answer to a repeated question', async (t) => {
  const { worker, human, work, start, ending, questions } = scene(t, server);
  const leases = [];
  work(async ({ lease }, run) => {
    leases.push(lease);
    return [(await run.ask(question)).text, (await run.ask(question)).text];
  });
  const id = await start();
  const [first] = await questions();
  await worker.messagesRead({ release: leases });
  await eventually(async () => (await worker.messagesRead({ view: 'runs', id })).runs[0].attempts === 1);
  await human.finish(first.id, { text: 'Not yet' });
  await human.finish((await questions(2))[1].id, { text: 'Now' });
  assert.equal((await ending(id)).text, '["Not yet","Now"]');
});

test('cancelling a tree stops its waiting handlers before they go on, and leaves no mail to them', async (t) => {
  const { boss, worker, work, start, questions, row } = scene(t, server);
  const endings = [];
  work(async ({ summary }, run) => {
    const asking = run.ask(summary === 'Go' ? { to: 'worker', summary: 'Inner' } : question);
    endings.push(await asking.catch((error) => `${error.reason} ${run.signal.aborted}`));
  });
  const id = await start();
  const [leaf] = await questions();
  await boss.cancel(id);
  await eventually(() => endings.length === 2);
  assert.deepEqual(endings, ['run_over true', 'run_over true']);
  assert.equal((await row(leaf.id)).status, 'cancelled');
  assert.deepEqual(
    (await readAll(worker)).filter(({ outcome }) => outcome),
    [],
  );
});

test('a child that is cancelled or fails on its own is an outcome like any other', async (t) => {
  const { worker, work, start, ending, questions } = scene(t, server);
  work(async (_, run) => [(await run.ask(question)).status, (await run.ask({ ...question, deadlineMs: 50 })).status]);
  const id = await start();
  await worker.cancel((await questions())[0].id);
  assert.equal((await ending(id)).text, '["cancelled","failed"]');
});

test('an unfinished run shows its stage and latest progress, and a flood costs few calls', async (t) => {
  const { boss, worker, work, workerBy, start, reaches } = scene(t, server);
  const id = await start();
  assert.equal((await boss.outcome(id)).stage, 'queued');
  assert.equal((await worker.progress(id, 'By hand', [1])).run.progress.text, 'By hand');
  let reports = 0;
  const counting = (url, init) => {
    reports += Number(init.body.includes('runs.progress'));
    return fetch(url, init);
  };
  const [stored, seen] = [latch(), latch()];
  const handler = async (_, run) => {
    await run.progress('Reading', { page: 1 });
    stored.open(await run.progress('x'.repeat(3000)).catch((error) => error.code));
    await seen;
    for (let step = 1; step <= 2000; step++) await run.progress(`Step ${step}`);
    await run.ask(question);
  };
  work(handler, {}, workerBy(counting));
  assert.equal(await stored, 'HQ_REJECTED');
  const { status, stage, progress } = await boss.outcome(id);
  assert.deepEqual([status, stage, progress.text, progress.data], ['started', 'working', 'Reading', { page: 1 }]);
  seen.open();
  await reaches(id, 'waiting');
  await eventually(async () => (await boss.outcome(id)).progress.text === 'Step 2000');
  assert.ok(reports < 500, `${reports} calls`);
  assert.deepEqual(await readAll(boss), []);
});

test('an outcome has the files that were attached, and a child is known by the bytes of its own', async (t) => {
  const { boss, worker, human, work, ask } = scene(t, server);
  const read = async (office, { id }) => new TextDecoder().decode(await office.download(id));
  const reviewed = [];
  work(async ({ attachments }) => reviewed.push(await read(human, attachments[0])), {}, human);
  work(async ({ retried }, run) => {
    for (const text of ['Same', `Attempt ${retried}`])
      await run.ask({ ...question, attachments: [(await worker.upload(text, { name: 'draft' })).id] });
    await run.attach(`Report ${retried}`, { name: 'report.txt', type: 'text/plain' });
    assert.ok(retried > 0);
    void run.attach(new Uint8Array(3), { name: 'unawaited' });
  });
  const { attachments } = await ask({ retries: 1 });
  assert.deepEqual(
    attachments.map(({ name, size }) => `${name} ${size}`),
    ['report.txt 8', 'unawaited 3'],
  );
  assert.deepEqual([await read(boss, attachments[0]), reviewed], ['Report 1', ['Same', 'Attempt 0', 'Attempt 1']]);
});

for (const language of ['js', 'python']) {
  test(`the manual's pipeline in ${language}`, async (t) => {
    const { org, boss, human, work, ask, questions } = scene(t, server);
    work(({ summary }) => summary.toUpperCase(), {}, org.client('researcher'));
    const code = examples('docs/delegation.md', language)[1];
    const [program, ...flags] = language === 'js' ? ['node', '--input-type=module', '-e'] : ['python', '-c'];
    const env = { ...process.env, SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('worker') };
    const child = launch(program, [...flags, code], { env });
    t.after(() => child.stop());
    const asking = ask({ summary: 'tides, moons' });
    await human.finish((await questions())[0].id, { text: 'yes' });
    const { text, attachments } = await asking;
    assert.deepEqual([text, `${Buffer.from(await boss.download(attachments[0].id))}`], ['Published', 'TIDES\nMOONS']);
  });
}

test('the calls of a run that is over fail, and do not end the process', async (t) => {
  const { work, ask } = scene(t, server);
  const runs = [];
  work((_, run) => runs.push(run));
  await ask();
  const [kept] = runs;
  void kept.progress('Late');
  await assert.rejects(kept.delegate(question), { reason: 'run_over' });
});

test('deliverOutcomes with once settles what is there and returns', async (t) => {
  const { boss, start } = scene(t, server);
  const [said, errors] = [[], []];
  const store = {
    getThread: (id) => (id === 'unsaved' ? assert.fail('Not saved yet') : { messages: said }),
    updateToolCall() {},
    appendMessage: (message) => said.push(message),
  };
  const deliver = (office) => office.deliverOutcomes({ store, once: true, onError: (error) => errors.push(error) });
  await deliver(boss);
  const ended = async (threadId, call) => boss.cancel(await start({ delivery: { threadId, toolCallId: `${call}` } }));
  await Promise.all([ended('unsaved', 0), ...times(120, (call) => ended('chat', call))]);
  await boss.cancel(await start());
  assert.equal(await deliver(boss), undefined);
  assert.deepEqual([said.length, errors.length, (await readAll(boss)).length], [120, 1, 2]);
  const gone = await Server.start();
  await gone.stop();
  assert.equal((await deliver(new PostOffice({ url: gone.url, token: 't', retries: 0 }))).code, 'HQ_UNAVAILABLE');
});

test('a mailbox does not announce an outcome that was fetched and acked after it had pulled it', async (t) => {
  const { boss, worker, start } = scene(t, server);
  const options = { node: 'boss', office: boss, home: temporaryFolder() };
  const runs = [];
  for (const summary of ['Fetched', 'Unseen', 'Cancelled']) runs.push(await start({ summary }));
  for (const id of runs.slice(0, 2)) await worker.finish(id, { text: 'Done' });
  await boss.cancel(runs[2]);
  const pulled = await new Mailbox(options).next({ timeoutMs: 60_000 });
  assert.equal(pulled.entries.length, 3);
  pulled.release();
  for (const id of [runs[0], runs[2]]) await boss.outcome(id, { ack: true });
  assert.deepEqual(await drain(new Mailbox(options)), [['Done: Unseen']]);
  assert.deepEqual(await drain(new Mailbox({ ...options, office: undefined })), []);
});

test('run.ask can be given up with a signal of its own', async (t) => {
  const { work, ask, questions } = scene(t, server);
  const impatient = new AbortController();
  work((_, run) => run.ask(question, impatient).catch(({ code }) => code));
  const asking = ask();
  await questions();
  impatient.abort();
  assert.equal((await asking).text, 'HQ_UNAVAILABLE');
});
