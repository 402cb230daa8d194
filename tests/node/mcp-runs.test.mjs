// The tools for runs that ask and wait, for delays and for files.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { eventually, readAll, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

for (const transport of ['stdio', 'http']) {
  async function pair(t) {
    const laptop = new Laptop(server, 'a', 'b');
    const [a, b] = await Promise.all(['a', 'b'].map((name) => laptop.mcp(name, transport)));
    t.after(() => Promise.all([a.close(), b.close()]));
    return { laptop, a, b };
  }

  test(`a model sees progress, waits for an outcome, and is not told of it again (${transport})`, async (t) => {
    const { laptop, a, b } = await pair(t);
    const run = field(await a.use('delegate', { to: 'b', summary: 'Work', retries: 2 }), 'run');
    await b.use('progress', { run, text: 'Half done' });
    assert.match(await a.use('outcome', { run, wait_seconds: 0.05 }), /not finished yet.*progress="Half done"/s);
    assert.match(await a.fail('progress', { run, text: 'Mine?' }), /\n.*`status` tool/);
    const waiting = a.use('outcome', { run, wait_seconds: 300 });
    await b.use('finish', { run, outcome: 'delivered', text: 'Forty-two' });
    assert.equal(await waiting, 'Forty-two');
    assert.match(await a.use('mail'), /inbox empty/);
    assert.equal(await laptop.as('a', 'hook'), '');
    assert.equal(await b.use('outcome', { run }), 'Forty-two');
    assert.equal((await readAll(laptop.office('a'), { view: 'runs' }))[0].retries, 2);
  });

  test(`an outcome whose wait was cancelled, or that is too long to show, stays in the mail (${transport})`, async (t) => {
    const { a, b } = await pair(t);
    const run = field(await a.use('delegate', { to: 'b', summary: 'Work' }), 'run');
    const giveUp = new AbortController();
    const waiting = a.use('outcome', { run, wait_seconds: 45 }, { signal: giveUp.signal });
    await a.use('agents');
    giveUp.abort();
    await assert.rejects(waiting);
    await a.use('agents');
    await b.use('finish', { run, outcome: 'delivered', text: `${'x'.repeat(40_000)} The end` });
    assert.match(await a.use('mail'), /outcome=delivered/);
    const start = await a.use('outcome', { run });
    assert.ok(start.length < 31_000);
    assert.match(await a.use('history', { id: field(start, 'id'), budget: 50_000 }), /The end$/);
    assert.match(await a.use('mail'), /outcome=delivered/);
  });

  test(`a child is started once for its key, and ends with its parent (${transport})`, async (t) => {
    const { a, b } = await pair(t);
    const parent = field(await a.use('delegate', { to: 'b', summary: 'Work' }), 'run');
    const start = async (summary) => field(await b.use('delegate', { to: 'a', summary, parent, key: 'ask' }), 'run');
    const child = await start('Which branch?');
    assert.equal(await start('Which branch do you mean?'), child);
    assert.match(await b.use('status'), new RegExp(`\n {2}run=${parent} .*\n {4}run=${child} to=a stage=queued`));
    await a.use('finish', { run: parent, outcome: 'cancelled' });
    await eventually(async () => /was stopped/.test(await b.use('outcome', { run: child })));
  });

  test(`delayed mail and runs can be withdrawn (${transport})`, async (t) => {
    const { a, b } = await pair(t);
    const id = field(await a.use('send', { to: 'b', summary: 'Later', delay_seconds: 3600 }), 'message');
    const run = field(await a.use('delegate', { to: 'b', summary: 'Work', delay_seconds: '3600' }), 'run');
    assert.match(await b.use('mail'), /inbox empty/);
    for (const each of [id, run]) await a.use('withdraw', { id: each });
    assert.doesNotMatch(await a.use('status'), /due=/);
    assert.match(await a.fail('send', { to: 'b', summary: 'Earlier', delay_seconds: -1 }), /delay_seconds/);
  });

  test(`files are passed on by id, and a path is no id (${transport})`, async (t) => {
    const { laptop, a, b } = await pair(t);
    const file = field(await laptop.as('a', 'upload', 'package.json'), 'id');
    await a.fail('send', { to: 'b', summary: 'A file', attachments: ['package.json'] });
    await b.fail('send', { to: 'a', summary: 'Not mine', attachments: [file] });
    const run = field(await a.use('delegate', { to: 'b', summary: 'Check it', attachments: file }), 'run');
    assert.match(await b.use('mail'), new RegExp(`package.json.*${file}.*sortroom download`, 's'));
    await b.use('finish', { run, outcome: 'delivered', text: 'Checked', attachments: [file] });
    assert.match(await a.use('outcome', { run }), /^Checked\nAttachment: "package.json".*sortroom download/s);
  });
}
