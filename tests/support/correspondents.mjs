// An agent in a process of its own that reads `incoming`, in each language that has a shell of its own.

import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { launch } from './office.mjs';

const party = (name) => fileURLToPath(new URL(`../crash/parties/${name}`, import.meta.url));
const PROGRAMS = {
  Node: [process.execPath, party('correspondent.mjs')],
  Python: ['python', party('correspondent.py')],
};
export const LANGUAGES = Object.keys(PROGRAMS);

export function startCorrespondent(t, language, url, token, env = {}) {
  const [program, script] = PROGRAMS[language];
  const settings = { SORTROOM_URL: url, SORTROOM_TOKEN: token, SORTROOM_SOCKET: '1', ...env };
  const child = launch(program, [script], { env: { ...process.env, ...settings } });
  t.after(() => child.stop());
  const summaries = [];
  /** Has it send itself a message, which must be the next that it gets. Every other one is left unacked. */
  async function exchange() {
    const summary = `${summaries.length % 2 ? 'ack' : 'keep'} ${summaries.length} ✉`;
    summaries.push(summary);
    child.stdin.write(`${summary}\n`);
    assert.equal(await child.nextLine(), summary);
  }
  return Object.assign(child, { exchange, summaries });
}

/** The relay's connections that have become sockets and are past their greeting. */
export const socketsOf = (relay) =>
  [...relay.wires].filter((wire) => /^upgrade: websocket/im.test(wire.said) && wire.roundTrips > 2);
