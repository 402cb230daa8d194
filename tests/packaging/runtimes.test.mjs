// The packed tarball in each runtime, bundler and test runner, none of them configured for it.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, extname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { launchBrowser } from '../support/browser.mjs';
import { launch, ok, readAll, Server, temporaryFolder } from '../support/office.mjs';
import { startWatched } from '../support/watched.mjs';
import { dist, folderWith, outside, run, tool } from './install.mjs';

const project = folderWith('tests/packaging/project/');
const bin = (name) => join(project, 'node_modules/.bin', name);
const newestNode = tool('node-newest', 'node');
const onNewestNode = { PATH: dirname(newestNode) + delimiter + outside.PATH };
let server, browser, token, reader;

before(async () => {
  await run(project, ['npm', 'ci', '--ignore-scripts']);
  await run(project, ['npm', 'install', '--ignore-scripts', dist.tarball]);
  server = await Server.start({ command: dist.binary });
  const org = server.org();
  [token, reader] = [org.token('writer'), org.client('reader')];
  browser = await launchBrowser();
});

after(() => Promise.all([browser?.close(), server?.stop()]));

/** Jest's jsdom has no `fetch`, Next.js replaces it on the server, and a Worker cannot share a socket. */
const BY_POST = ['Jest with jsdom', 'a Next.js route', 'workerd'];

/**
 * `attempt` gets a job, and gives the digest that the runtime made of it. The runtime sends mail, and then waits for an
 * answer, which it gets once it is seen to wait in the right way.
 */
function worksIn(name, attempt) {
  const byPost = BY_POST.includes(name);
  test(`${name}, ${byPost ? 'by POST' : 'on the socket'}`, async (context) => {
    const way = await startWatched(context, server);
    const answer = async () => {
      const waits = () => (byPost ? way.posts : way.sent).some((text) => text.includes('"peek":true'));
      while (!waits()) await sleep(20, undefined, { signal: context.signal });
      const { id } = (await readAll(reader)).find((message) => message.summary === summary);
      await ok(reader.messagesSend({ reply_to: id, summary: 'Thanks' }));
    };
    const summary = `Grüße from ${name} 📬`;
    const digest = `From writer — 1 update:\n  [message] ${summary}`;
    const [made] = await Promise.all([attempt({ url: way.url, token, summary, digest }, context), answer()]);
    assert.equal(made, digest);
    assert.equal(way.upgrades === 0, byPost);
  });
}

const inProcess = (job, command, env) => run(project, command, { JOB: JSON.stringify(job), ...env });

/** A test runner compares the digests itself, and fails if they differ. */
const inRunner = (job, command, env) => inProcess(job, command, env).then(() => job.digest);

async function inPage(job, url) {
  await server.stop();
  server.args = ['--allow-origin', new URL(url).origin];
  await server.restart();
  const page = await browser.newPage();
  const crashed = new Promise((_, reject) => page.on('pageerror', reject));
  const shown = page
    .goto(`${url}?${new URLSearchParams(job)}`, { timeout: 120_000 })
    .then(() => page.textContent('output', { timeout: 120_000 }));
  return Promise.race([shown, crashed]).finally(() => page.close());
}

test('sortroom/testing starts a post office in each runtime and test runner', async () => {
  const PATH = [dirname(dist.binary), onNewestNode.PATH].join(delimiter);
  for (const command of [
    [tool('bun'), 'local.mjs'],
    [tool('deno'), 'run', '--allow-all', 'local.mjs'],
    [newestNode, 'local.mjs'],
    [bin('jest'), '--env=jsdom', '--testRegex=local.spec.cjs'],
  ]) {
    await run(project, command, { PATH });
  }
});

const posted = async (job, url) => (await fetch(url, { method: 'POST', body: JSON.stringify(job) })).text();

/** Serves the project's files as they are. */
async function serveFiles(context, folder = '.') {
  const files = createServer((request, response) => {
    const path = join(project, folder, new URL(request.url, 'http://localhost').pathname);
    const type = { '.html': 'text/html', '.js': 'text/javascript', '.mjs': 'text/javascript' }[extname(path)];
    if (type) response.setHeader('content-type', type).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  await once(files.listen(0, '127.0.0.1'), 'listening');
  context.after(() => files.close());
  return `http://127.0.0.1:${files.address().port}`;
}

/** Starts a tool's own server, and gives the address that it prints. */
async function serveWith(context, name, args) {
  const child = launch(bin(name), args, { cwd: project, env: outside });
  context.after(() => child.stop('SIGTERM'));
  for (let line = ''; line !== undefined; line = await child.nextLine()) {
    const [url] = stripVTControlCharacters(line).match(/http:\/\/127\.0\.0\.1:\d+/) ?? [];
    if (url) return url;
  }
  assert.fail(`${name} ended without an address.`);
}

async function inBundledPage(job, context, folder) {
  assert.doesNotMatch(readFileSync(join(project, folder, 'bundle.js'), 'utf8'), /["'`]node:\w/);
  writeFileSync(join(project, folder, 'index.html'), '<meta charset="utf-8"><script src="bundle.js"></script>');
  return inPage(job, `${await serveFiles(context, folder)}/index.html`);
}

test('publint finds nothing', () => run(project, [bin('publint'), 'run', dist.tarball, '--strict']));

test('arethetypeswrong finds nothing', () => run(project, [bin('attw'), dist.tarball, '--no-definitely-typed']));

for (const [how, extension] of Object.entries({ import: 'mjs', require: 'cjs' })) {
  const [script, page] = [`./script.${extension}`, `./page.${extension}`];
  worksIn(`Node 20, by ${how}`, (job) => inProcess(job, [tool('node-oldest', 'node'), script]));
  worksIn(`the newest Node, by ${how}`, (job) => inProcess(job, [newestNode, script]));
  worksIn(`Bun, by ${how}`, (job) => inProcess(job, [tool('bun'), '--no-install', script]));

  worksIn(`a page from esbuild, by ${how}`, async (job, context) => {
    await run(project, [bin('esbuild'), page, '--bundle', `--outfile=out/esbuild-${how}/bundle.js`]);
    return inBundledPage(job, context, `out/esbuild-${how}`);
  });

  worksIn(`a page from webpack, by ${how}`, async (job, context) => {
    await run(project, [process.execPath, 'webpack.mjs', page, 'web', `out/webpack-${how}`]);
    return inBundledPage(job, context, `out/webpack-${how}`);
  });
}

worksIn('a Node bundle from esbuild, away from node_modules', async (job) => {
  const bundle = join(temporaryFolder(), 'bundle.js');
  await run(project, [bin('esbuild'), 'script.mjs', '--bundle', '--platform=node', `--outfile=${bundle}`]);
  return inProcess(job, [process.execPath, bundle]);
});

worksIn('a Node bundle from webpack, away from node_modules', async (job) => {
  const folder = temporaryFolder();
  await run(project, [process.execPath, 'webpack.mjs', './script.mjs', 'node', folder]);
  return inProcess(job, [process.execPath, join(folder, 'bundle.js')]);
});

worksIn('Deno', (job) =>
  inProcess(job, [tool('deno'), 'run', '--allow-all', 'script.mjs'], { DENO_DIR: temporaryFolder() }),
);

worksIn('a plain script element', async (job, context) => inPage(job, `${await serveFiles(context)}/plain.html`));

worksIn("Vite's dev server", async (job, context) =>
  inPage(job, await serveWith(context, 'vite', ['--host', '127.0.0.1', '--port', '0'])),
);

worksIn("Vite's build", async (job, context) => {
  await run(project, [bin('vite'), 'build', '--outDir', 'out/vite']);
  return inPage(job, `${await serveFiles(context, 'out/vite')}/index.html`);
});

for (const environment of ['node', 'jsdom']) {
  worksIn(`Jest with ${environment}`, (job) => inRunner(job, [bin('jest'), 'jest.test.cjs', `--env=${environment}`]));

  worksIn(`Vitest with ${environment}`, (job) =>
    inRunner(job, [bin('vitest'), 'run', 'vitest.test.mjs', `--environment=${environment}`], onNewestNode),
  );
}

let nextBuild;
async function serveNext(context) {
  nextBuild ??= run(project, [bin('next'), 'build']);
  await nextBuild;
  return serveWith(context, 'next', ['start', '--hostname', '127.0.0.1', '--port', '0']);
}

worksIn('a Next.js route', async (job, context) => posted(job, `${await serveNext(context)}/route`));

worksIn('a Next.js client component', async (job, context) => inPage(job, await serveNext(context)));

worksIn('workerd', async (job, context) => {
  // The conditions and the handling of `.wasm` are those of Cloudflare's own bundling.
  const asWorker = ['--format=esm', '--conditions=workerd,worker,browser', '--loader:.wasm=copy'];
  const output = ['--asset-names=[name]', '--outdir=out/worker'];
  await run(project, [bin('esbuild'), 'worker.mjs', '--bundle', ...asWorker, ...output]);
  const { default: workerd } = (await import(join(project, 'node_modules/workerd/lib/main.js'))).default;
  const child = launch(workerd, ['serve', 'worker.capnp', '--control-fd=1'], { cwd: project });
  context.after(() => child.stop());
  return posted(job, `http://127.0.0.1:${JSON.parse(await child.nextLine()).port}`);
});
