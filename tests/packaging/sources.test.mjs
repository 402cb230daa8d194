// The installs that compile: from a git URL, and from the source distribution.
//
// To save many minutes they share the checkout's cargo target folder, and pip and cargo use the dev profile. The
// commands are otherwise those of docs/install.md.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { temporaryFolder } from '../support/office.mjs';
import { exchange } from './exchange.mjs';
import { checkout, dist, npmInstall, outside, pipInstall, run, tool } from './install.mjs';

const unoptimised = { env: { MATURIN_PEP517_ARGS: '--profile dev', PIP_CACHE_DIR: temporaryFolder() } };

/** A repository with the checkout's files as they are now, committed or not. */
async function snapshot() {
  const folder = temporaryFolder();
  const git = ['git', '--git-dir', join(folder, '.git'), '--work-tree', checkout];
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  await run(folder, ['git', 'init']);
  await run(checkout, [...git, 'add', '--all']);
  await run(checkout, [...git, ...author, 'commit', '--message', 'Snapshot']);
  return pathToFileURL(folder).href;
}

/** The variables that make `npm` be npm 12, which refuses git unless told otherwise. */
async function withNpm12() {
  const folder = temporaryFolder();
  await npmInstall(folder, ['npm@12.2.3']);
  return {
    PATH: [join(folder, 'node_modules/.bin'), dirname(tool('node-newest', 'node')), outside.PATH].join(delimiter),
  };
}

test('npm, pip and cargo each install from a git URL, and the three run an exchange', async () => {
  const url = await snapshot();
  const [project, root] = [temporaryFolder(), temporaryFolder()];
  const [, documented] = readFileSync(join(checkout, 'docs/install.md'), 'utf8').match(
    /^\$ npm install (.*git\+URL)$/m,
  );
  await npmInstall(project, documented.replace('URL', url).split(' '), await withNpm12());
  const bin = await pipInstall([`git+${url}`], unoptimised);
  // With the checkout's settings, SQLite is not compiled again.
  const quickly = ['--debug', '--config', join(checkout, '.cargo/config.toml')];
  await run(root, ['cargo', 'install', '--locked', '--git', url, 'sortroom-cli', '--root', root, ...quickly]);
  await exchange({ project, python: join(bin, 'python'), command: join(root, 'bin/sortroom') });
});

test('cargo adds the Rust API from a git URL, with no server among its dependencies', async () => {
  const folder = temporaryFolder();
  await run(folder, ['cargo', 'init', '--name', 'user', '--vcs', 'none']);
  await run(folder, ['cargo', 'add', '--git', await snapshot(), 'sortroom']);
  const tree = await run(folder, ['cargo', 'tree', '--prefix', 'none', '--no-dedupe']);
  assert.deepEqual(new Set(tree.match(/^sortroom\S*/gm)), new Set(['sortroom', 'sortroom-core']));
});

test('the source distribution builds, and gives the command', async () => {
  const project = temporaryFolder();
  await npmInstall(project, ['--offline', dist.tarball]);
  // The archive's files have old times, so cargo would take an earlier build for theirs. All our crates use this one.
  await run(checkout, ['cargo', 'clean', '--package', 'sortroom-core']);
  const bin = await pipInstall([dist.sdist], unoptimised);
  await exchange({ project, python: join(bin, 'python'), command: join(bin, 'sortroom') });
});
