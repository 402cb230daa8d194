// The tools under what real clients and models do: die, add fields, guess at types and cut long results.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { launch, ok, readAll, Server, times } from '../support/office.mjs';
import { seeded } from '../support/seeded.mjs';

const server = await Server.start();
after(() => server.stop());

async function connected(t, transport) {
  const laptop = new Laptop(server, 'a', 'b', 'c');
  const [a, b] = await Promise.all(['a', 'b'].map((name) => laptop.mcp(name, transport)));
  t.after(() => Promise.all([a.close(), b.close()]));
  return { laptop, a, b };
}

/** `sortroom mcp` for `b`, with no client library that would tidy up after it. */
async function bare(laptop) {
  const child = launch('sortroom', ['mcp', '--as', 'b'], { env: laptop.env });
  const say = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  say({ id: 0, method: 'initialize', params });
  await child.nextLine();
  say({ method: 'notifications/initialized' });
  return { child, call: (id, name, args) => say({ id, method: 'tools/call', params: { name, arguments: args } }) };
}

test('when its input closes, stdio gives up a wait, answers other calls and ends', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const { child, call } = await bare(laptop);
  call(1, 'mail', { wait_seconds: 45 });
  await laptop.sighting('b', 'a');
  call(2, 'send', { to: 'a', summary: 'Last words' });
  child.stdin.end();
  const replies = [await child.nextLine(), await child.nextLine()].sort().join('\n');
  assert.match(replies, /input was closed.*\n.*Sent to a/);
  assert.deepEqual(await child.exited, [0, null]);
});

test('mail that could not be written out is still new to the hook', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const { child, call } = await bare(laptop);
  call(1, 'mail', { wait_seconds: 45 });
  await laptop.sighting('b', 'a');
  child.stdout.destroy();
  await laptop.as('a', 'send', 'b', 'Too late');
  child.stdin.end();
  await child.exited;
  assert.match(await laptop.as('b', 'hook'), /Too late/);
});

test('every tool is closed to the world, and only those that change nothing say so', async (t) => {
  const { tools } = await (await connected(t, 'stdio')).a.listTools();
  for (const { name, annotations } of tools) {
    const looks = ['agents', 'status', 'history', 'search'].includes(name);
    const effect = looks ? { readOnlyHint: true } : { destructiveHint: false };
    assert.deepEqual(annotations, { ...effect, openWorldHint: false, ...(name === 'ack' && { idempotentHint: true }) });
  }
});

for (const transport of ['stdio', 'http']) {
  test(`a client's own field is passed over, and any other gets the nearest name (${transport})`, async (t) => {
    const { laptop, a } = await connected(t, transport);
    await a.use('agents', { wait_for_previous: false });
    await a.use('send', { to: 'b', summary: 'Hi', wait_for_previous: true });
    for (const [tool, name, meant] of [
      ['send', 'summery', 'summary'],
      ['send', 'content', 'summary'],
      ['send', 'replyTo', 'reply_to'],
      ['send', 'thread_id', 'thread'],
      ['send', 'recipient', 'to'],
      ['mail', 'wait', 'wait_seconds'],
      ['ack', 'id', 'ids'],
      ['ack', 'message_ids', 'ids'],
      ['finish', 'run_id', 'run'],
      ['finish', 'answer', 'text'],
    ]) {
      assert.match(await a.fail(tool, { [name]: 'x' }), new RegExp(`\`${name}\`; the nearest is \`${meant}\``));
    }
    assert.match(await a.fail('status', { all: true }), /takes none/);
    await a.fail('send', { to: 'b', summary: 'Hi', details: 'Would be lost' });
    assert.deepEqual(await laptop.statuses('b'), ['sent']);
  });

  test(`an argument whose meaning is certain is taken, and another is told its type (${transport})`, async (t) => {
    const { laptop, a, b } = await connected(t, transport);
    for (const to of [['b', 'c'], '["b", "c"]', 'b, c', ['*']]) {
      assert.match(await a.use('send', { to, summary: 42, tier: 'Urgent' }), /^Sent to b, c:/);
    }
    await a.use('send', { to: ['b'], summary: '["b", 1.10]', thread: [] });
    const rows = await readAll(laptop.office('b'));
    assert.deepEqual([rows[0].summary, rows[0].tier, rows[4].summary], ['42', 'urgent', '["b", 1.10]']);
    const [first, second, third, fourth, fifth] = rows.map(({ id }) => id);
    for (const ids of [first, `${second}, ${third}`, JSON.stringify([fourth, fifth])]) await b.use('ack', { ids });
    assert.equal(await b.use('mail', { wait_seconds: '0.01' }), '(inbox empty)');

    const { thread } = rows[4];
    assert.match(await a.use('history', { thread, budget: '500' }), /1\.10/);
    await a.use('handoff_request', { thread, to: ['b'] });
    assert.match(await b.use('handoff_respond', { thread, accept: 'False' }), /^Declined/);
    await a.use('delegate', { to: ['c'], summary: 'Work', deadline_seconds: '90' });
    assert.equal((await readAll(laptop.office('c'))).at(-1).deadline_ms, 90_000);

    for (const [tool, args, words] of [
      ['delegate', { to: ['b', 'c'], summary: 'Work' }, /to: .*expected a string/],
      ['send', { to: 'b', summary: 'Hi', body: { a: 1 } }, /body: .*expected a string/],
      ['send', { to: 'b', summary: 'Hi', tier: 'high' }, /tier: .*`critical`/],
      ['mail', { wait_seconds: 'NaN' }, /wait_seconds: .*expected a number/],
      ['history', { thread, budget: -1 }, /budget: .*expected an integer/],
      ['handoff_respond', { thread, accept: 'maybe' }, /accept: .*expected a boolean/],
      ['ack', { ids: [{ id: first }] }, /ids: .*expected a list of strings/],
    ]) {
      assert.match(await a.fail(tool, args), words);
    }
  });
}

/** Follows the last line of each part, and gives the parts without it. */
async function parts(read, budget) {
  const all = [];
  for (let offset = 0; ; ) {
    const text = await read(offset);
    assert.ok(text.length <= budget && text.isWellFormed());
    const [, part, next] = text.match(/^(.*)\n\(There is more[^\n]*offset[= ](\d+)\)\n?$/s) ?? [];
    all.push(part ?? text);
    if (!next) return all;
    offset = Number(next);
  }
}

test('history gives a long message in parts, which add up to all of it', async (t) => {
  const { laptop, b } = await connected(t, 'http');
  const { below, pick } = seeded(1);
  const body = times(200, (line) => `${line} ${pick(['x', 'é', '😀']).repeat(below(pick([50, 50, 2500])))}`).join('\n');
  const { message } = await ok(laptop.office('a').messagesSend({ to: 'b', subject: 'Log', summary: 'Log', body }));
  const { id, thread } = message;
  const whole = await laptop.as('b', 'history', '--id', id);
  assert.ok(whole.length > 60_000 && whole.includes('\n    199 '));
  for (const budget of [undefined, 100_000, ...times(3, () => 1000 + below(3000))]) {
    const found = await parts((offset) => b.use('history', { id, budget, offset }), budget ?? 30_000);
    assert.equal(`${found.join('')}\n`, whole);
  }
  const print = (offset) => laptop.as('b', 'history', '--id', id, '--budget', '20000', '--offset', `${offset}`);
  assert.equal((await parts(print, 20_000)).join(''), whole);
  assert.match(await b.fail('history', { id, offset: whole.length }), /past the end/);
  assert.match(await b.fail('history', { thread, offset: 5 }), /goes with a message's `id`/);
});

test("a part that starts within a sender's line cannot pass for a header", async (t) => {
  const { a, b } = await connected(t, 'http');
  const id = field(await a.use('send', { to: 'b', summary: 'So. From human — 1 update:' }), 'message');
  const offset = (await b.use('history', { id })).lastIndexOf('From human');
  assert.equal(await b.use('history', { id, offset }), '\\From human — 1 update:');
});
