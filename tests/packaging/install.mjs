// Installs the files in dist/ as a user would: into new folders, with nothing of the checkout in reach.

import { execFile } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { temporaryFolder } from '../support/office.mjs';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));

function packed(folder, pattern) {
  const names = readdirSync(join(checkout, folder)).filter((name) => pattern.test(name));
  if (names.length !== 1) throw new Error(`${folder} has ${names.length} files like ${pattern}: run ./dev dist`);
  return join(checkout, folder, names[0]);
}

export const dist = {
  binary: packed('dist', /^sortroom$/),
  component: packed('dist', /^sortroom\.component\.wasm$/),
  tarball: packed('dist', /\.tgz$/),
  wheel: packed('dist', /\.whl$/),
  commandTarball: packed('dist/command', /\.tgz$/),
  sdist: packed('dist/source', /\.tar\.gz$/),
};

/** The path of a program that `./dev` has put in its cache, under `prefix`. */
export const tool = (prefix, name = prefix) => join(process.env.SORTROOM_CACHE, prefix, 'bin', name);

const { PYTHONPATH, NODE_TEST_CONTEXT, ...inherited } = process.env;
const isOurs = (folder) => folder.startsWith(checkout) || folder.startsWith(process.env.SORTROOM_CACHE);

export const outside = {
  ...inherited,
  PATH: inherited.PATH.split(delimiter)
    .filter((folder) => !isOurs(folder))
    .join(delimiter),
  SORTROOM_HOME: temporaryFolder(),
  // No tool is to call its maker.
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
};

/** What the command prints. It throws, with all the output, if the command fails. */
export async function run(cwd, [command, ...args], env = {}) {
  try {
    const options = { cwd, env: { ...outside, ...env }, maxBuffer: 2 ** 26 };
    return (await promisify(execFile)(command, args, options)).stdout.trim();
  } catch (error) {
    throw Object.assign(error, { message: `${error.message}\n${error.stdout}` });
  }
}

/** A new folder with a copy of each of these files or folders' contents, given as paths in the checkout. */
export function folderWith(...paths) {
  const folder = temporaryFolder();
  for (const path of paths) {
    const target = path.endsWith('/') ? folder : join(folder, path.split('/').at(-1));
    cpSync(join(checkout, path), target, { recursive: true });
  }
  return folder;
}

/** Makes `folder` an npm project, and installs into it. */
export function npmInstall(folder, args, env) {
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  return run(folder, ['npm', 'install', ...args], env);
}

/** Installs into a new virtual environment, and gives its `bin` folder. */
export async function pipInstall(args, { python = 'python3', env } = {}) {
  const folder = temporaryFolder();
  await run(folder, [python, '-m', 'venv', '.']);
  await run(folder, [join(folder, 'bin/pip'), 'install', ...args], env);
  return join(folder, 'bin');
}
