import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { field, Laptop } from '../support/command.mjs';
import { launch, ok, readAll, Server, temporaryFolder } from '../support/office.mjs';

const server = await Server.start();
after(() => server.stop());

function saved(name, content) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, content);
  return path;
}

test('a file that is attached comes back byte for byte, to a file or a pipe', async () => {
  const laptop = new Laptop(server, 'a', 'b', 'stranger');
  const bytes = randomBytes(300_000);
  const files = ['--attach', saved('résumé 1.pdf', bytes), '--attach', saved('empty', '')];
  const { attachments } = (await laptop.json('a', 'send', 'b', 'Two files', ...files)).message;
  assert.deepEqual(
    attachments.map(({ name, type, size }) => [name, type, size]),
    [
      ['résumé 1.pdf', 'application/pdf', bytes.length],
      ['empty', 'application/octet-stream', 0],
    ],
  );
  const [{ id }] = attachments;
  assert.match(await laptop.as('b', 'mail'), new RegExp(`résumé 1.pdf.*${id}.*sortroom download`, 's'));
  assert.deepEqual(execFileSync('sortroom', ['download', id, '--as', 'b'], { env: laptop.env }), bytes);
  const path = saved('copy', 'Older');
  assert.equal((await laptop.run(['download', id, '-o', path, '--as', 'stranger'])).status, 6);
  assert.equal(readFileSync(path, 'utf8'), 'Older');
  assert.equal((await laptop.json('b', 'download', id, '-o', path)).size, bytes.length);
  assert.deepEqual(readFileSync(path), bytes);
});

test('a send with a file is safe to repeat with its key, unless the file has changed', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const send = (content) =>
    laptop.run(['send', 'b', 'A file', '--attach', saved('notes', content), '--idempotency-key', 'k', '--as', 'a']);
  const [first, again, changed] = [await send('One'), await send('One'), await send('Two')];
  assert.deepEqual([again.status, again.stdout, changed.status], [0, first.stdout, 7]);
  assert.deepEqual(await laptop.statuses('b'), ['sent']);
});

test("a file's name is never a path, and its bytes never reach a terminal", async () => {
  const laptop = new Laptop(server, 'a');
  const { id } = await ok(laptop.office('a').upload(Buffer.from('\x1b[2J'), { name: '../escaped' }));
  const cwd = temporaryFolder();
  const options = { env: { ...process.env, ...laptop.env }, cwd, encoding: 'utf8' };
  const onTerminal = ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', 'sortroom', 'download', id, '--as', 'a'];
  const shown = execFileSync('python', onTerminal, options);
  assert.ok(shown.includes('--output') && !shown.includes('\x1b'), shown);
  assert.deepEqual([readdirSync(cwd), existsSync(join(cwd, '../escaped'))], [[], false]);
});

test('a file that is missing, a folder or too large is named, and nothing is sent', async () => {
  const laptop = new Laptop(server, 'a', 'b');
  const huge = saved('huge', '');
  truncateSync(huge, (64 << 20) + 1);
  for (const [path, cause] of [
    ['no-such-file', /no-such-file.*No such file/],
    ['docs', /docs.*directory/],
    [huge, /huge.*64 MiB/],
    ['/dev/zero', /zero.*64 MiB/],
  ]) {
    const { status, stderr } = await laptop.run(['send', 'b', 'A file', '--attach', path, '--as', 'a']);
    assert.deepEqual([status > 0, cause.test(stderr)], [true, true], stderr);
  }
  assert.deepEqual(await readAll(laptop.office('b')), []);
});

test("a program fetches its request's files, and attaches its own to the outcome", async (t) => {
  const laptop = new Laptop(server, 'boss', 'worker');
  const script = `sortroom download "$(sed -n 's/^Attachment: .* id=//p')" | tr a-z A-Z >loud.txt
    echo Draft | sortroom attach - --name loud.txt; sortroom attach loud.txt; echo Done`;
  const options = { env: laptop.env, cwd: temporaryFolder() };
  const worker = launch('sortroom', ['work', '--as', 'worker', '--', 'sh', '-c', script], options);
  t.after(() => worker.stop('SIGTERM'));
  const quiet = saved('quiet.txt', 'hello\n');
  const { stdout, stderr } = await laptop.run(['ask', 'worker', 'Shout', '--attach', quiet, '--as', 'boss']);
  assert.deepEqual([stdout, stderr.match(/Attachment: "loud.txt" \(6 bytes\)/g).length], ['Done\n', 1]);
  assert.equal(await laptop.as('boss', 'download', field(stderr, 'id')), 'HELLO\n');
});

test('a person attaches files while a run is open, or in finishing it', async () => {
  const laptop = new Laptop(server, 'boss', 'human');
  const { runId } = await laptop.json('boss', 'delegate', 'human', 'Sign these');
  await laptop.as('human', 'attach', runId, saved('first', '1'), '--type', 'text/plain');
  await laptop.as('human', 'finish', runId, 'Signed', '--attach', saved('second.json', '2'));
  const { attachments } = await laptop.json('boss', 'outcome', runId);
  assert.deepEqual(
    attachments.map(({ name, type }) => `${name} ${type}`),
    ['first text/plain', 'second.json application/json'],
  );
});
