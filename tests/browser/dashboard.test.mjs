// The dashboard's overview, and how the page follows the post office.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  card,
  connection,
  follow,
  HOUR,
  letter,
  openView,
  press,
  sees,
  seesCount,
  seesMarked,
  seesUnacked,
  send,
  showAll,
  stage,
  startRun,
} from '../support/dashboard.mjs';
import { eventually, launch, ok, openThread, readAll, Server, times } from '../support/office.mjs';

const { server, team, look } = await stage();

test('an observer lands on the overview, where agents, threads, waits and failures appear with no click', async (t) => {
  const { org, ada, bob, observer, thread } = await team();
  const page = await look(t, observer);
  await sees(page, 'Nothing is waiting');
  org.token('newcomer');
  await sees(card(page, 'Agents'), 'newcomer');
  await openThread(bob, 'Just opened');
  await sees(card(page, 'Recent threads'), 'Just opened');

  const failing = await startRun(ada, { thread, to: 'bob', summary: 'Count the stock' });
  await sees(page, 'Waiting on bob');
  await sees(page, /The longest wait is <?\d+ (s|min), for bob to finish a run/);
  await sees(card(page, 'Open runs and handoffs'), /^(5\d min|1 h) left$/);
  await send(bob, { reply_to: failing.id, outcome: 'failed', body: 'The shelf is locked.' });
  await sees(card(page, 'Recent failures'), 'The shelf is locked.');
  await sees(card(page, 'Open runs and handoffs'), 'No run is under way');

  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  await sees(card(page, 'Open runs and handoffs'), 'The plan');
  await sees(page, 'Waiting on 2 agents');
  await ok(ada.handoffRequest({ thread, to: 'bob', deadline_ms: 1 }));
  await sees(card(page, 'Recent failures'), 'Nobody accepted the offer.');
});

test('changes are pushed: they show while the clock stands still, and an idle page makes no calls', async (t) => {
  const { ada, bob, observer, thread } = await team();
  const page = await look(t, observer);
  const calls = () => [...page.sent.map((request) => request.postData()), ...page.framed].join().split('"verb"').length;
  await eventually(async () => {
    const before = calls();
    await sleep(3000);
    return calls() === before;
  });

  await page.clock.install();
  await page.clock.pauseAt(Date.now() + HOUR);
  const message = await send(ada, { thread, to: 'bob', summary: 'Good morning' });
  await seesUnacked(page, 'bob', 1);
  // The page's clock is an hour ahead, but ages follow the server's.
  await sees(page, /The longest wait is <?\d+ (s|min),/);
  await page.clock.resume();
  await ok(bob.messagesAck({ message: message.id }));
  await seesUnacked(page, 'bob', 0);
});

test('a burst in one thread is counted whole, and crowds no other thread out', async (t) => {
  const { ada, observer, thread } = await team();
  const older = [];
  for (const subject of times(8, (n) => `Topic ${n}`)) older.push(await openThread(ada, subject));
  for (const n of [5, 0, 3]) await send(ada, { thread: older[n], to: 'bob', summary: 'Back to this' });
  const page = await look(t, observer);
  const burst = await Promise.all(times(1000, () => send(ada, { thread, to: 'bob', summary: 'More' })));

  await sees(card(page, 'Traffic'), /^1,003 messages in the last hour$/);
  const all = [...(await readAll(ada, { box: 'sent', limit: 100 }))].map(({ created_at }) => created_at.slice(0, 16));
  assert.equal(all.length, burst.length + 3);
  const peak = Math.max(...[...new Set(all)].map((minute) => all.filter((other) => other === minute).length));
  await sees(card(page, 'Traffic'), `peak ${peak.toLocaleString('en')} in a minute`);
  const subjects = await card(page, 'Recent threads').getByRole('link').allInnerTexts();
  assert.deepEqual(subjects, ['The plan', 'Topic 3', 'Topic 0', 'Topic 5', 'Topic 7', 'Topic 6']);
});

test("an agent's oldest message is the true one as it acks some that were sent together, while more arrive", async (t) => {
  const { ada, bob, observer, thread } = await team();
  await Promise.all(times(4, (n) => send(ada, { thread, to: 'bob', summary: `Note ${n}` })));
  const page = await look(t, observer);
  for (const { id, summary } of await readAll(bob, { peek: true })) {
    await sees(card(page, 'Agents'), summary);
    await Promise.all(times(2, () => send(ada, { thread, to: 'bob', summary: 'Later' })));
    await ok(bob.messagesAck({ message: id }));
  }
  await sees(card(page, 'Agents'), 'Later');
});

test('every list pages to its end, and failures are in the order in which they ended', async (t) => {
  const { org, ada, bob, observer, thread } = await team();
  const manager = org.client('manager', '--scope', 'read', '--scope', 'write', '--scope', 'manage');
  const names = times(25, (n) => `agent${n}`);
  await Promise.all(names.map((name) => ok(manager.agentsCreate({ name }))));
  await send(ada, { thread, to: names, summary: 'For everyone' });
  const failing = [];
  for (const n of times(9, (n) => n)) failing.push(await startRun(ada, { thread, to: 'bob', summary: `Job ${n}` }));
  await Promise.all(times(130, () => startRun(ada, { thread, to: 'bob', summary: 'One of many' })));
  await Promise.all(times(120, (n) => openThread(ada, `Topic ${n}`)));
  for (const { id } of failing.toReversed())
    await send(bob, { reply_to: id, outcome: 'failed', body: 'No' }).then(() => sleep(2));

  const page = await look(t, observer);
  await sees(page, /^Open runs\s*130$/);
  await seesCount(await showAll(card(page, 'Agents')), 28);
  await seesCount(card(page, 'Agents').getByRole('link', { name: 'For everyone' }), 25);
  await seesCount(await showAll(card(page, 'Open runs and handoffs')), 130);
  await seesCount(await showAll(card(page, 'Recent threads')), 121);
  const failures = await showAll(card(page, 'Recent failures'));
  assert.deepEqual(
    await failures.getByRole('link').allInnerTexts(),
    times(9, (n) => `Job ${n}`),
  );
});

test('a link to a message, an offer, a run or a failure shows that one, in view and marked', async (t) => {
  const { org, ada, bob, observer, thread } = await team();
  org.token('cy');
  const chatter = async () =>
    ok(
      ada.ack(
        ...(await Promise.all(times(130, () => send(bob, { thread, to: 'ada', summary: 'Chat' })))).map(({ id }) => id),
      ),
    );
  await chatter();
  await send(ada, { thread, to: 'cy', summary: 'The needle' });
  await ok(ada.handoffRequest({ thread, to: 'bob', summary: 'Yours now?' }));
  await startRun(ada, { thread, to: 'bob', summary: 'Still open' });
  const failing = await startRun(ada, { thread, to: 'bob', summary: 'Went wrong' });
  await send(bob, { reply_to: failing.id, outcome: 'failed', body: 'No' });
  await chatter();

  const page = await look(t, observer);
  for (const [list, link, text = link] of [
    ['Agents', 'The needle'],
    ['Open runs and handoffs', 'The plan', 'Yours now?'],
  ]) {
    await follow(card(page, list), link);
    await seesMarked(page, text);
    await page.goBack();
  }
  for (const [list, text] of [
    ['Open runs and handoffs', 'Still open'],
    ['Recent failures', 'Went wrong'],
  ]) {
    await follow(card(page, list), text);
    await seesMarked(page, text);
    await follow(page, 'The plan');
    await page.getByRole('list', { name: 'Timeline' }).waitFor();
    await page.reload();
    await seesMarked(page, text);
    await openView(page, 'Overview');
  }
});

test('a row that is aimed at stays put while its list and those above it change', async (t) => {
  const { ada, bob, observer, thread } = await team();
  const failing = await startRun(ada, { thread, to: 'bob', summary: 'Will fail' });
  const page = await look(t, observer);
  const row = card(page, 'Recent threads').getByRole('link', { name: 'The plan' });
  await row.hover();
  const before = await row.boundingBox();
  await send(bob, { reply_to: failing.id, outcome: 'failed', body: 'A reason of two lines. '.repeat(9) });
  for (const subject of times(8, (n) => `Topic ${n}`)) await openThread(ada, subject);
  await sees(page, 'Topic 7');
  await sees(page, 'A reason of two lines.');
  assert.ok(Math.abs((await row.boundingBox()).y - before.y) < 2);

  await page.mouse.move(0, 0);
  await sees(card(page, 'Recent threads').getByRole('listitem').first(), 'Topic 7');
});

test('without `observe` a token sees only its own mail, and an empty list says so', async (t) => {
  const { org, ada, bob, thread } = await team();
  const run = await startRun(ada, { thread, to: 'bob', summary: 'For bob alone' });
  await send(bob, { reply_to: run.id, outcome: 'failed', body: 'No' });
  await startRun(ada, { thread, to: 'bob', summary: 'For bob alone' });

  const page = await look(t, org.token('eve'));
  const empties = [
    ['', 'No run of yours has failed', 'No run of yours is under way', 'No threads of yours'],
    ['runs', 'No runs of yours yet'],
    ['runs?state=failed', 'No runs of yours match'],
    ['runs?state=queued&to=nobody', 'No runs of yours match'],
    ['threads', 'No threads of yours'],
    ['threads?q=alone', 'No message in your threads'],
    ['agents/bob', 'no unacked mail from you', 'no runs from you'],
    [`threads/${thread}`, 'No such thread'],
    [`runs/${run.id}`, 'No such run'],
    ['threads/nonsense', 'No such thread'],
    ['runs/%E0%A4%A', 'No such run'],
    ['agents/nobody', 'No such agent'],
    ['nowhere', 'No such page'],
  ];
  for (const [view, ...words] of empties) {
    await page.goto(`${server.url}/#/${view}`);
    for (const text of words) await sees(page, text);
    assert.doesNotMatch(await page.locator('main').innerText(), /The plan|For bob alone/);
  }
});

test("an agent's page has its description, groups, presence, backlog and runs", async (t) => {
  const { org, ada, observer, thread } = await team();
  const manager = org.client('manager', '--scope', 'read', '--scope', 'write', '--scope', 'manage');
  await ok(manager.agentsUpdate({ name: 'bob', description: 'Counts the stock.', groups: ['stores'] }));
  await startRun(ada, { thread, to: 'bob', summary: 'Count the nails' });
  await Promise.all(times(14, () => send(ada, { thread, to: 'bob', summary: 'A note' })));
  const page = await look(t, observer, 'agents');
  await follow(page, 'bob');
  await sees(card(page, 'Runs it was given'), 'Count the nails');
  for (const text of ['Counts the stock.', '@stores', 'never seen', /^Unacked\s*15$/]) await sees(page, text);
  await seesCount(await showAll(card(page, 'Backlog')), 15);
  await ok(org.client('bob').agentsList());
  await sees(page, /^Presence\s*online$/);
});

test('it says when the server is down, and recovers after a restart', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const { ada, observer, thread } = await team(own);
  await send(ada, { thread, to: 'bob', summary: 'Before' });
  const page = await look(t, observer, '', { office: own });

  await own.stop('SIGKILL');
  await connection(page, 'Offline');
  await sees(page.getByRole('alert'), 'is not answering');
  await seesUnacked(page, 'bob', 1);

  await own.restart();
  await send(ada, { thread, to: 'bob', summary: 'After' });
  await seesUnacked(page, 'bob', 2);
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('it stops saying Live when a frozen server does not answer a read', async (t) => {
  const own = await Server.start();
  t.after(() => own.stop('SIGKILL'));
  const page = await look(t, (await team(own)).observer, '', { office: own });
  own.process.kill('SIGSTOP');
  await openView(page, 'Threads');
  await connection(page, 'Delayed');
  own.process.kill('SIGCONT');
  await connection(page, 'Live');
  await sees(page, 'The plan');
});

test('looking changes no message, even with the token of its recipient', async (t) => {
  const { org, ada, thread } = await team();
  await send(ada, { thread, to: 'bob', summary: 'Unread', body: 'Still unread' });
  const run = await startRun(ada, { thread, to: 'bob', summary: 'Untaken' });
  await ok(ada.handoffRequest({ thread, to: 'bob' }));
  const auditor = org.client('auditor', '--observer');
  const everything = () =>
    Promise.all([undefined, 'runs', 'handoffs', 'threads'].map((view) => readAll(auditor, { box: 'all', view })));
  const before = await everything();

  const page = await look(t, org.token('bob'));
  for (const view of ['mail', '', `runs/${run.id}`, 'agents/bob', `threads/${thread}`]) {
    await page.goto(`${server.url}/#/${view}`);
    await sees(page, 'Untaken');
  }
  assert.deepEqual(await everything(), before);
  assert.deepEqual(
    before[0].map((message) => message.status),
    ['sent', 'sent', 'sent'],
  );
});

test('the demo has something to do in each view, and stops its post office on Ctrl-C', async (t) => {
  const demo = launch(process.execPath, ['examples/dashboard.mjs']);
  t.after(() => demo.stop('SIGINT'));
  let printed = '';
  for await (const line of demo.lines) {
    printed += `${line}\n`;
    if (line.startsWith('Ctrl-C')) break;
  }
  const [, url, token] = printed.match(/Open +(\S+)\/\n.*Paste (\S+)/);
  const page = await look(t, token, '', { office: { url } });
  await sees(card(page, 'Recent threads'), 'Nightly test run');
  await openView(page, 'My mail');
  await press(letter(page, 'The fix is ready'), 'Accept');
  await letter(page, 'The fix is ready').waitFor({ state: 'detached' });
  await openView(page, 'Agents');
  await sees(page, '@engineers');
  await openView(page, 'Runs');
  await follow(page, 'Ship release 2.4');
  await sees(card(page, 'Tree'), 'Approve the release notes');
  await page.goto(`${url}/#/threads?q=disk`);
  await sees(page, 'ran out of disk');
  await demo.stop('SIGINT');
  await connection(page, 'Offline');
});
