// The component under jco.

import assert from 'node:assert/strict';
import { getRandomValues } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { transpile, writeFiles } from '@bytecodealliance/jco-transpile';
import { componentWit } from '@bytecodealliance/jco-transpile/wasm-tools';
import { detachedStarted } from 'sortroom';
import { launch, ok, readAll, Server, temporaryFolder, times } from '../support/office.mjs';
import { freePort } from '../support/peers.mjs';

const COMPONENT = 'build/sortroom.component.wasm';
const folder = temporaryFolder();
await writeFiles((await transpile(COMPONENT, { name: 'sortroom', outDir: folder })).files);
writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
const { calls, digests, receipts } = await import(pathToFileURL(join(folder, 'sortroom.js')));

const vectors = (name) => JSON.parse(readFileSync(`tests/vectors/${name}.json`, 'utf8'));
const [peerProcess, server] = [launch(process.execPath, ['tests/vectors/peer.mjs']), await Server.start()];
const peer = await peerProcess.nextLine();
after(() => Promise.all([peerProcess.stop(), server.stop()]));

const now = () => BigInt(Date.now());
const client = (settings) => new calls.Client(settings, getRandomValues(new BigUint64Array(1))[0]);
const withoutUnset = (record) => JSON.parse(JSON.stringify(record));

async function post({ url, headers, body, pauseMs, timeoutMs }) {
  await sleep(Number(pauseMs));
  const signal = AbortSignal.timeout(Number(timeoutMs));
  try {
    const reply = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
    return { tag: 'response', val: { status: reply.status, headers: [...reply.headers], body: await reply.text() } };
  } catch (error) {
    if (signal.aborted) return { tag: 'timed-out' };
    return { tag: error.cause?.code === 'ECONNREFUSED' ? 'not-sent' : 'broken', val: String(error.cause) };
  }
}

/** The call's last step. */
async function drive(call, send = post) {
  let step = call.buildRequest(now());
  while (step.tag === 'send') step = call.readReply(await send(step.val), now());
  return step;
}

async function answer(call, kind, send) {
  const { tag, val } = await drive(call, send);
  assert.deepEqual([tag, val.tag], ['done', kind], val.text);
  return val.val;
}

test('it imports nothing', async () => {
  const wit = await componentWit(readFileSync(COMPONENT));
  assert.match(wit, /^\s*export sortroom:core\/calls/m);
  assert.doesNotMatch(wit, /^\s*import /m);
});

describe('the client vectors', () => {
  vectors('client').forEach((vector, index) => {
    test(vector.name, async () => {
      const at = (part) => client({ url: `${peer}/${part}/jco/${index}`, token: 'tok-SECRET', ...vector.options });
      const call = at('case').callVerb(vector.verb, JSON.stringify(vector.payload));
      if (vector.result) assert.deepEqual(JSON.parse(await answer(call, 'json')), vector.result);
      else {
        const { text, hint, code, ...fields } = (await drive(call)).val;
        assert.deepEqual(withoutUnset({ code: `HQ_${code.toUpperCase().replace('-', '_')}`, ...fields }), vector.error);
        for (const words of vector.says ?? []) assert.ok(`${text} ${hint}`.includes(words), `${text} ${hint}`);
        assert.doesNotMatch(JSON.stringify([text, hint, fields]), /SECRET/);
      }
      const { requests } = JSON.parse(await answer(at('seen').callVerb('agents.list', '{}'), 'json'));
      assert.deepEqual(requests, vector.requests);
    });
  });
});

test('the delegation vectors, and the receipt', () => {
  const run = { agent: 'scout', runId: 'r1' };
  for (const { ending, output, content } of vectors('delegation')) {
    const outcome = receipts.ended('scout', 'r1', ending.status, ending.text ?? ending.error);
    assert.deepEqual(withoutUnset(outcome), { status: ending.status, ...run, ...output });
    assert.equal(receipts.announcement(outcome), content);
  }
  assert.deepEqual(receipts.started('scout', 'r1'), { ...run, note: detachedStarted(run).note });
});

test('the inbox vectors, but for refs, which are files', () => {
  const entry = ({ from, kind, label, data }) => ({ sender: from ?? undefined, kind, label, body: data?.body });
  for (const { entries, digest } of vectors('inbox').digests.filter(({ entries }) =>
    entries.every(({ ref }) => !ref),
  )) {
    assert.equal(digests.coalesce(entries.map(entry)), digest);
  }
  for (const { body, ...clip } of vectors('inbox').clips) assert.deepEqual(digests.clipBody(body), clip);
  assert.match(digests.coalesce([{ kind: 'message', label: 'Log', reference: 'b:x.md' }]), /Log {2}\(ref: b:x\.md\)/);
});

function agents(...names) {
  const org = server.org();
  return [org, ...names.map((name) => client({ url: server.url, token: org.token(name) }))];
}

test('typed mail, through a real post office', async () => {
  const [org, ada, bob] = agents('ada', 'bob');
  const draft = { to: 'bob', summary: 'Grüße 📬', body: 'Text', tier: 'urgent', meta: '{"n":12345678901234567890}' };
  const sent = await answer(ada.send({ ...draft, subject: 'Release' }), 'message');
  const library = org.client('ada');
  const file = await ok(library.upload('a,b', { name: 'rows.csv', type: 'text/csv' }));
  await ok(library.messagesSend({ to: 'bob', thread: sent.thread, summary: 'Rows', attachments: [file.id] }));

  const { messages, cursor } = await answer(bob.read({ thread: sent.thread }), 'page');
  assert.deepEqual(messages[0], { ...sent, ...draft, sender: 'ada', status: 'sent' });
  assert.deepEqual(messages[1].attachments, [{ id: file.id, name: 'rows.csv', mediaType: 'text/csv', size: 3n }]);
  const digest = digests.digest(messages);
  for (const part of ['From ada — 2 updates', sent.id, 'Grüße 📬', 'Text', file.id])
    assert.ok(digest.includes(part), digest);
  assert.deepEqual((await answer(bob.read({ thread: sent.thread, after: cursor, waitMs: 20 }), 'page')).messages, []);
  assert.equal((await answer(bob.ack(sent.id), 'message')).status, 'acked');
});

test('typed runs, through a real post office', async () => {
  const [, ada, bob] = agents('ada', 'bob');
  const start = async () => (await answer(ada.delegate({ to: 'bob', summary: 'Count' }), 'receipt')).runId;
  const [first, second, third] = [await start(), await start(), await start()];
  assert.match((await answer(ada.awaitOutcome(first, 20n), 'receipt')).note, /queued/);
  const waiting = answer(ada.awaitOutcome(first, 2n ** 64n - 1n), 'outcome');
  await answer(bob.finish(first, { tag: 'ok', val: '42' }), 'outcome');
  assert.deepEqual(await waiting, receipts.ended('bob', first, 'delivered', '42'));
  assert.equal((await answer(bob.finish(second, { tag: 'err', val: 'No rows' }), 'outcome')).error, 'No rows');
  assert.equal((await answer(ada.cancel(third), 'outcome')).status, 'cancelled');
});

test('sends made together each land once, though every first reply is lost', async () => {
  const [org, ada] = agents('ada', 'bob');
  await answer(ada.read({}), 'page');
  const sends = times(20, () => {
    const pauses = [];
    const losingFirst = async (request) => {
      const reply = await post(request);
      return pauses.push(request.pauseMs) === 1 ? { tag: 'timed-out' } : reply;
    };
    const sending = answer(ada.send({ to: 'bob', subject: 'Same', summary: 'Same' }), 'message', losingFirst);
    return sending.then(() => assert.deepEqual(pauses.map(Boolean), [false, true]));
  });
  await Promise.all(sends);
  assert.equal((await readAll(org.client('bob'))).length, 20);
});

test('bad input is an error that names the cause, and steps out of turn do no harm', async () => {
  const [, ada] = agents('ada');
  const closed = client({ url: `http://127.0.0.1:${await freePort()}`, token: 'token', retries: 0 });
  for (const [call, code, cause] of [
    [ada.send({ to: 'ada', subject: 's', summary: 's', meta: '{' }), 'rejected', /`meta` must be JSON/],
    [ada.callVerb('messages.delete', '{}'), 'rejected', /no verb/],
    [ada.callVerb('messages.read', '['), 'rejected', /JSON object/],
    [ada.send({ to: 'nobody', subject: 's', summary: 's' }), 'not-found', /unknown_recipient/],
    [client({ url: 'nonsense', token: 'token' }).read({}), 'not-configured', /URL/],
    [closed.callVerb('threads.open', '{}'), 'unavailable', /cannot be reached/],
  ]) {
    const { val: error } = await drive(call);
    assert.deepEqual([error.code, error.maybeApplied], [code, false]);
    assert.match(error.text, cause);
  }
  const call = ada.read({});
  const first = call.readReply({ tag: 'timed-out' }, now());
  assert.deepEqual(call.buildRequest(0n), first);
  const last = await drive(call);
  assert.deepEqual([last.tag, call.readReply({ tag: 'too-large' }, now())], ['done', last]);
});
