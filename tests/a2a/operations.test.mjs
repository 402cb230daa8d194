// Each operation, from each official client, in each version and binding.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { eventually, readAll, Server } from '../support/office.mjs';
import { CLIENTS, collect, stopClients } from './clients.mjs';
import { answerOf, atOnce, base64, saying, scene, stateOf } from './scene.mjs';

const server = await Server.start();
after(() => Promise.all([server.stop(), stopClients()]));

for (const { name, version, connect } of CLIENTS) {
  describe(name, () => {
    const open = () => {
      const made = scene(server);
      return { ...made, client: connect(made.url, made.tokens.ada) };
    };

    test('a send waits for the answer, and leaves the caller no mail', async () => {
      const { client, take, end, ada } = open();
      const params = saying('Count these');
      const sending = client.send(params);
      const request = await take();
      assert.deepEqual([request.from, request.summary], ['ada', 'Count these']);
      await end(request.id, 'Two\u2028words');
      const task = await sending;
      assert.deepEqual([task.id, task.contextId, stateOf(task)], [request.id, request.thread, 'COMPLETED']);
      assert.equal(answerOf(task), 'Two\u2028words');
      assert.deepEqual(task.history, [{ ...params.message, taskId: task.id, contextId: task.contextId }]);
      await eventually(async () => (await readAll(ada, { peek: true })).length === 0);
    });

    test('a send that does not wait needs no agent to be up, and get follows it', async () => {
      const { client, take, end } = open();
      const { id, ...task } = await client.send(atOnce(saying('Later')));
      assert.equal(stateOf(task), 'SUBMITTED');
      await take();
      assert.equal(stateOf(await client.get({ id })), 'WORKING');
      await end(id, 'No paper', { outcome: 'failed' });
      const failed = await client.get({ id, historyLength: 0 });
      assert.deepEqual([stateOf(failed), failed.status.message.parts], ['FAILED', [{ text: 'No paper' }]]);
      assert.deepEqual([failed.history, failed.artifacts], [undefined, undefined]);
    });

    test('a stream tells stages, progress, the answer and the end', async () => {
      const { client, take, end, call } = open();
      const events = client.stream(saying('Slowly'));
      const next = async () => (await events.next()).value;
      const { task } = await next();
      assert.equal(stateOf(task), 'SUBMITTED');
      await take();
      const { statusUpdate: taken } = await next();
      assert.deepEqual([taken.taskId, stateOf(taken), taken.metadata], [task.id, 'WORKING', { stage: 'working' }]);
      await call({ verb: 'runs.progress', run: task.id, text: 'Half', data: { done: 1 } });
      assert.deepEqual((await next()).statusUpdate.status.message.parts, [{ text: 'Half' }, { data: { done: 1 } }]);
      await end(task.id, 'All\u2028of it');
      const [answer, last, ...more] = await collect(events);
      assert.deepEqual(answer.artifactUpdate.artifact.parts, [{ text: 'All\u2028of it' }]);
      assert.deepEqual([stateOf(last.statusUpdate), more], ['COMPLETED', []]);
    });

    test('a cancellation ends the run and its subscriptions, once', async () => {
      const { client, ada } = open();
      const { id } = await client.send(atOnce(saying('Never mind')));
      const events = client.subscribe({ id });
      assert.equal((await events.next()).value.task.id, id);
      assert.equal(stateOf(await client.cancel({ id })), 'CANCELED');
      assert.deepEqual(
        (await collect(events)).map((event) => stateOf(event.statusUpdate)),
        ['CANCELED'],
      );
      assert.equal((await ada.outcome(id)).status, 'cancelled');
      await assert.rejects(client.cancel({ id }), { code: -32002 });
      await assert.rejects(collect(client.subscribe({ id })), { code: -32004 });
    });

    test('text, data and files go both ways, and a repeated messageId gives the same task', async () => {
      const { client, take, end, bob } = open();
      const [sent, made] = [randomBytes(600_000), randomBytes(1000)];
      const file = { raw: base64(sent), filename: 'scan é.png', mediaType: 'image/png' };
      const link = { url: 'https://example.invalid/a.pdf', filename: 'a.pdf' };
      const params = atOnce(saying([{ text: 'Look' }, { data: { page: 'iv' } }, file, link, { text: 'closely' }]));
      const [{ id }, again] = await Promise.all([client.send(params), client.send(params)]);
      assert.equal(again.id, id);
      const request = await take();
      assert.deepEqual([request.summary, request.request], ['Look\nclosely', '{"page":"iv"}']);
      assert.deepEqual(request.context_refs, [link.url]);
      assert.deepEqual(
        request.attachments.map(({ name, type }) => [name, type]),
        [['scan é.png', 'image/png']],
      );
      assert.ok(sent.equals(await bob.download(request.attachments[0].id)));
      await end(id, 'Seen', { attachments: [(await bob.upload(made, { name: 'out.bin', type: 'a/b' })).id] });
      const task = await client.send(params);
      assert.deepEqual([task.id, answerOf(task)], [id, 'Seen']);
      assert.deepEqual(task.artifacts[1].parts, [{ raw: base64(made), filename: 'out.bin', mediaType: 'a/b' }]);
      assert.equal((await readAll(bob, { view: 'runs' })).length, 1);
    });

    test("another caller's task is not found, even by its agent, an observer or another organisation", async () => {
      const { client, url, org, tokens } = open();
      const { id } = await client.send(atOnce(saying('Mine')));
      const observer = org.token('eve', '--observer', '--scope', 'postoffice.read', '--scope', 'postoffice.write');
      const others = [tokens.bob, observer, scene(server).tokens.ada].map((token) => connect(url, token));
      for (const other of [...others, connect(`${server.url}/a2a/eve`, tokens.ada)]) {
        await assert.rejects(other.get({ id }), { code: -32001 });
        await assert.rejects(other.cancel({ id }), { code: -32001 });
        await assert.rejects(collect(other.subscribe({ id })), { code: -32001 });
        if (version === '1.0') assert.equal((await other.list({})).tasks, undefined);
      }
      assert.equal(stateOf(await client.get({ id })), 'SUBMITTED');
    });

    if (version === '0.3') return;
    test('a list has pages and filters', async () => {
      const { client, end } = open();
      const tasks = [await client.send(atOnce(saying('One')))];
      tasks.push(await client.send(atOnce(saying('Two', { contextId: tasks[0].contextId }))));
      tasks.push(await client.send(atOnce(saying('Three'))));
      const [one, two, three] = tasks.map((task) => task.id);
      const ids = (page) => (page.tasks ?? []).map((task) => task.id).sort();
      const first = await client.list({ pageSize: 2 });
      assert.deepEqual([ids(first), first.totalSize, first.pageSize], [[two, three].sort(), 3, 2]);
      const last = await client.list({ pageSize: 2, pageToken: first.nextPageToken });
      assert.deepEqual([ids(last), last.totalSize, last.nextPageToken], [[one], 3, undefined]);
      assert.deepEqual(ids(await client.list({ contextId: tasks[0].contextId })), [one, two].sort());

      await eventually(() => Date.now() > Date.parse(tasks[2].status.timestamp));
      await end(one, 'Done');
      const [done] = (await client.list({})).tasks;
      assert.deepEqual([done.id, done.artifacts, done.history.length], [one, undefined, 1]);
      assert.deepEqual(ids(await client.list({ statusTimestampAfter: done.status.timestamp })), [one]);
      const whole = await client.list({ status: 'TASK_STATE_COMPLETED', includeArtifacts: true, historyLength: 0 });
      assert.deepEqual(
        whole.tasks.map((task) => [answerOf(task), task.history]),
        [['Done', undefined]],
      );
    });
  });
}
