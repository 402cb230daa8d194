import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { platform } from 'node:process';
import { after, test } from 'node:test';
import { Laptop } from '../support/command.mjs';
import { eventually, launch, ok, readAll, Server } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

function worker(t, flags, ...program) {
  const laptop = new Laptop(server, 'boss', 'worker');
  const options = { env: laptop.env, stdio: ['ignore', 'pipe', 'ignore'] };
  const process = launch('sortroom', ['work', '--as', 'worker', ...flags, '--', ...program], options);
  t.after(() => process.stop('SIGTERM'));
  const start = async (...args) => (await laptop.json('boss', 'delegate', 'worker', ...args)).runId;
  const outcome = (run) => laptop.json('boss', 'outcome', run, '--wait', '60');
  return { laptop, process, start, outcome, ask: async (...args) => outcome(await start(...args)) };
}

test('the request is standard input, the answer is standard output, and no shell sees either', async (t) => {
  const { ask } = worker(t, [], 'cat');
  const body = `$(echo no) ${'é'.repeat(50_000)}`;
  assert.equal((await ask('Repeat', '--body', body)).text, `Repeat\n\n${body}`);
  assert.equal((await worker(t, [], 'echo', '$HOME;').ask('Ignored', '--body', body)).text, '$HOME;');
  assert.deepEqual(JSON.parse((await worker(t, ['--json'], 'cat').ask('Hi', '--meta', '[1]')).text).meta, [1]);
});

test('a failing, endless or binary answer fails the run with the reason, and the worker goes on', async (t) => {
  const { ask, start, outcome } = worker(t, [], 'sh');
  for (const [script, reason] of [
    ['seq 100000 >&2; echo No disk >&2; exit 3', /^The program ended with exit status: 3.*100000\nNo disk$/s],
    ['yes', /over the limit of 256 KiB/],
    ["printf '\\377'", /not UTF-8/],
  ]) {
    assert.match((await ask(script)).error, reason);
  }
  const run = await start('echo $SORTROOM_FROM $SORTROOM_RUN');
  assert.equal((await outcome(run)).text, `boss ${run}`);
});

for (const ending of ['cancelling', 'stopping the worker', 'kill -9 of the worker']) {
  test(`${ending} kills the program and what it started`, { timeout: 60_000 }, async (t) => {
    // Each descendant holds a connection for as long as it lives.
    const deaths = [];
    const watcher = createServer((socket) => {
      deaths.push(once(socket.resume(), 'close'));
      t.after(() => socket.destroy());
    });
    await once(watcher.listen(0, '127.0.0.1'), 'listening');
    t.after(() => watcher.close());
    const { laptop, process, start } = worker(t, [], 'sh');
    const child = `node -e 'net.connect(${watcher.address().port}, "127.0.0.1")'`;
    const scripts = [`${child} &`, `(${child} &);`, ...(platform === 'linux' ? [`setsid ${child} &`] : []), child];
    const run = await start(scripts.join(' '));
    await eventually(() => deaths.length === scripts.length);
    if (ending === 'cancelling') {
      await laptop.as('boss', 'cancel', run);
    } else if (ending === 'stopping the worker') {
      assert.deepEqual(await process.stop('SIGINT'), [0, null]);
      const { messages } = await laptop.office('worker').messagesRead({ lease_ms: 1000 });
      assert.deepEqual([messages[0].id, messages[0].attempts], [run, 1]);
    } else {
      await process.stop('SIGKILL');
    }
    await Promise.all(deaths);
  });
}

for (const [ignored, heeded] of [
  ['HUP INT', 'SIGTERM'],
  ['TERM', 'SIGHUP'],
]) {
  test(`a worker that starts with ${ignored} ignored goes on ignoring that`, async (t) => {
    const laptop = new Laptop(server, 'boss', 'worker');
    const script = `trap '' ${ignored}; exec sortroom work --as worker -- cat`;
    const process = launch('sh', ['-c', script], { env: laptop.env });
    t.after(() => process.stop());
    const ask = async () => {
      const { runId } = await ok(laptop.office('boss').delegate({ to: 'worker', summary: 'Echo' }));
      assert.equal((await laptop.office('boss').outcome(runId, { waitMs: 30_000 })).text, 'Echo');
    };
    await ask();
    for (const name of ignored.split(' ')) process.kill(`SIG${name}`);
    await ask();
    assert.deepEqual(await process.stop(heeded), [0, null]);
  });
}

test('a program that cannot start stops the worker and fails no run', async () => {
  const laptop = new Laptop(server, 'boss', 'worker');
  await laptop.as('boss', 'delegate', 'worker', 'Work');
  const { status, stderr } = await laptop.run(['work', '--as', 'worker', '--', './no-such-program']);
  assert.equal(status, 1);
  assert.match(stderr, /cannot start \.\/no-such-program/);
  const [run] = await readAll(laptop.office('boss'), { view: 'runs' });
  assert.deepEqual([run.status, run.attempts], ['started', 0]);
});

test('what a program leaves running does not hold up its answer', async (t) => {
  assert.equal((await worker(t, [], 'sh').ask('sleep 1000 & echo done')).text, 'done');
});

test('mail says that a run is to be finished', async () => {
  const laptop = new Laptop(server, 'boss', 'worker');
  const { runId } = await laptop.json('boss', 'delegate', 'worker', 'Work');
  assert.match(await laptop.as('worker', 'mail'), new RegExp(`run=${runId} .*finish`));
});
