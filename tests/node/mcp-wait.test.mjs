// This takes 45 s of idle waiting, so it has a file of its own.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Laptop } from '../support/command.mjs';
import { Server } from '../support/office.mjs';

test('asked to wait 300 s, mail is cleanly empty by 50 s on both transports', async (t) => {
  const server = await Server.start();
  const laptop = new Laptop(server, 'a');
  const clients = await Promise.all(['stdio', 'http'].map((transport) => laptop.mcp('a', transport)));
  t.after(() => Promise.all([...clients.map((client) => client.close()), server.stop()]));
  const waits = clients.map((client) => client.use('mail', { wait_seconds: 300 }, { timeout: 50_000 }));
  assert.deepEqual(await Promise.all(waits), ['(inbox empty)', '(inbox empty)']);
});
