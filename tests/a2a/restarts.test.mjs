// A task outlives its server, and is the same on every server of one database.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { readAll, Server } from '../support/office.mjs';
import { Postgres } from '../support/postgres.mjs';
import { CLIENTS, collect, stopClients } from './clients.mjs';
import { answerOf, atOnce, saying, scene, stateOf } from './scene.mjs';

const postgres = await Postgres.start();
const db = postgres.database();
const [server, here, there] = await Promise.all([Server.start(), Server.start({ db }), Server.start({ db })]);
after(async () => {
  await Promise.all([server.stop(), here.stop(), there.stop(), stopClients()]);
  await postgres.stop();
});

for (const { name, version, connect } of CLIENTS) {
  test(`${name}: tasks go on after a kill -9`, async () => {
    const { url, tokens, take, end, bob } = scene(server);
    const [client, params] = [connect(url, tokens.ada), saying('Survive')];
    const unwanted = await client.send(atOnce(saying('Unwanted')));
    const broken = client.stream(params);
    const { id } = (await broken.next()).value.task;
    await server.stop('SIGKILL');
    await assert.rejects(collect(broken));
    await server.restart();

    assert.equal(stateOf(await client.cancel({ id: unwanted.id })), 'CANCELED');
    const [events, waiting] = [client.subscribe({ id }), client.send(params)];
    assert.equal(stateOf((await events.next()).value.task), 'SUBMITTED');
    await end((await take()).id, 'Survived');
    assert.equal(stateOf((await collect(events)).at(-1).statusUpdate), 'COMPLETED');
    assert.deepEqual([(await waiting).id, answerOf(await client.get({ id }))], [id, 'Survived']);
    assert.equal((await readAll(bob, { view: 'runs' })).length, 2);
    if (version === '1.0') assert.equal((await client.list({})).totalSize, 2);
  });

  test(`${name}: a task is the same on two servers`, async () => {
    const { url, tokens, take, end, call } = scene(here);
    const [near, far] = [url, `${there.url}/a2a/bob`].map((address) => connect(address, tokens.ada));
    const params = saying([{ text: 'Anywhere' }, { raw: 'AAEC' }], { contextId: 'made up' });
    const { id } = await near.send(atOnce(params));
    const [events, waiting] = [far.subscribe({ id }), far.send(params)];
    await events.next();
    await take();
    assert.equal(stateOf((await events.next()).value.statusUpdate), 'WORKING');
    await call({ verb: 'runs.progress', run: id, text: 'Half' });
    assert.equal((await events.next()).value.statusUpdate.status.message.parts[0].text, 'Half');
    await end(id, 'Everywhere');
    assert.equal(stateOf((await collect(events)).at(-1).statusUpdate), 'COMPLETED');
    assert.deepEqual([(await waiting).id, answerOf(await far.get({ id }))], [id, 'Everywhere']);

    const stream = near.stream(saying('Unwanted'));
    await far.cancel({ id: (await stream.next()).value.task.id });
    assert.equal(stateOf((await collect(stream)).at(-1).statusUpdate), 'CANCELED');
    if (version === '1.0') assert.equal((await far.list({})).totalSize, 2);
  });
}

test('a server that is stopping tells those who wait how to go on', async () => {
  const { url, tokens, take, rpc } = scene(server);
  const waiting = rpc('SendMessage', saying('Wait'));
  const { id } = await take();
  const events = CLIENTS[0].connect(url, tokens.ada).subscribe({ id });
  await events.next();
  const stopped = server.stop();
  await assert.rejects(collect(events), /stopping, but the task .* goes on/);
  const { status, body } = await waiting;
  assert.deepEqual([status, body.error.message.includes(id), await stopped], [503, true, [0, null]]);
  await server.restart();
});
