// The exchange of `./dev demo`, between installed copies of sortroom.

import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { Server } from '../support/office.mjs';
import { checkout, run } from './install.mjs';

/** `project` is an npm project that has the package, `python` an interpreter that has it, and `command` serves. */
export async function exchange({ project, python, command }) {
  for (const file of ['planner.ts', 'engineer.py']) cpSync(join(checkout, 'examples', file), join(project, file));
  await run(project, [join(checkout, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', 'planner.ts']);

  const server = await Server.start({ command });
  try {
    const [asPlanner, asEngineer] = ['planner', 'engineer'].map((name) => ({
      SORTROOM_URL: server.url,
      SORTROOM_TOKEN: server.token(name),
    }));
    const [planner, engineer] = await Promise.all([
      run(project, [process.execPath, 'planner.js'], asPlanner),
      run(project, [python, 'engineer.py'], asEngineer),
    ]);
    assert.match(engineer, /^read "Is the migration safe to run twice\?" from planner$/m);
    assert.match(planner, /^read "Yes, every step is idempotent\." from engineer$/m);
    const { body } = await server.post(asPlanner.SORTROOM_TOKEN, { verb: 'messages.read', view: 'threads' });
    assert.equal(body.threads[0].owner, 'engineer');
  } finally {
    await server.stop();
  }
}
