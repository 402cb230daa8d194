import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { PostOffice } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, ok, Server, temporaryFolder, times } from './office.mjs';

/**
 * Kills a server after this many sends to `me`, at a moment when some of them are in its redo log alone. The first has
 * the given body.
 */
export const killWhileBusy = (sends, body) => eventually(() => attempt(sends, body));

async function attempt(sends, body) {
  const folder = temporaryFolder();
  const server = await Server.start({ db: join(folder, 'office.db') });
  const token = server.token('me');
  const me = new PostOffice({ url: server.url, token, transport: nodeHttp(), retries: 0 });
  const send = { to: 'me', subject: 's', summary: 's' };
  const confirmed = [(await ok(me.messagesSend({ ...send, body }))).message.id];
  const lanes = times(4, async () => {
    for (;;) {
      const { message } = await me.messagesSend(send);
      if (!message) return;
      if (confirmed.push(message.id) === sends) server.stop('SIGKILL');
    }
  });
  await Promise.all([...lanes, server.process.exited]);
  const copy = temporaryFolder();
  cpSync(folder, copy, { recursive: true });
  const committed = Number(execFileSync('sqlite3', [join(copy, 'office.db'), 'SELECT count(*) FROM messages']));
  return committed < confirmed.length && { folder, token, confirmed, withoutRedo: join(copy, 'office.db') };
}
