// The manual's systemd unit.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { examples } from '../support/docs.mjs';
import { launch, temporaryFolder } from '../support/office.mjs';

const folder = temporaryFolder();
const unit = examples('docs/operating.md', 'ini')[0].replace('/usr/local/bin/sortroom', resolve('build/bin/sortroom'));

test('systemd-analyze verify has nothing to say about it', () => {
  writeFileSync(join(folder, 'sortroom.service'), unit);
  const { status, stderr } = spawnSync('systemd-analyze', ['verify', join(folder, 'sortroom.service')]);
  // It passes a unit with settings that it does not know, and also speaks of the machine's own units.
  assert.doesNotMatch(String(stderr), /sortroom/);
  assert.equal(status, 0);
});

test('its command serves with no home folder, and ends well on the signal that systemd sends', async () => {
  const [command, ...args] = unit
    .match(/^ExecStart=(.*)$/m)[1]
    .replace('/var/lib/sortroom', folder)
    .split(' ');
  const server = launch(command, [...args, '--listen', '127.0.0.1:0', '--log', 'warn'], { env: {} });
  const url = (await server.nextLine()).replace('listening on ', '');
  assert.equal((await fetch(`${url}/healthz`)).status, 200);
  assert.deepEqual(await server.stop('SIGTERM'), [0, null]);
});
