// The built declarations, under `tsc --strict`.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { examples } from '../support/docs.mjs';
import { temporaryFolder } from '../support/office.mjs';

/** Compiles the files that `write` puts into a project that has the package. */
function check(write, more = []) {
  const project = temporaryFolder();
  write(project);
  const files = readdirSync(project);
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(resolve('.'), join(project, 'node_modules/sortroom'));
  for (const name of readdirSync('node_modules'))
    symlinkSync(resolve('node_modules', name), join(project, 'node_modules', name));
  const options = [...more, '--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', '--types', 'node'];
  const { status, stdout } = spawnSync('tsc', [...options, ...files], { cwd: project, encoding: 'utf8' });
  assert.deepEqual([stdout, status], ['', 0]);
}

test('every JavaScript sample in the README and the manual compiles', () => {
  const pages = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];
  const samples = pages.flatMap((page) =>
    examples(page, '(?:js|javascript|ts|typescript)').map((code, index) => [
      `${page.replace('/', '-')}-${index}.mts`,
      code,
    ]),
  );
  assert.ok(samples.length >= 5);
  check(
    (project) => {
      for (const [name, code] of samples) writeFileSync(join(project, name), code);
    },
    ['--skipLibCheck'],
  );
});

test('the types take either spelling, and with `throws` have no error in them', () => {
  check((project) => {
    cpSync('tests/packaging/types/client.ts', join(project, 'client.mts'));
    cpSync('tests/packaging/types/same.d.cts', join(project, 'same.d.cts'));
  });
});
