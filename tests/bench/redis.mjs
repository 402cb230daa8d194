// The Redis that sortroom is measured beside, with its best ordinary settings.

import { execFileSync } from 'node:child_process';
import { Redis } from 'ioredis';
import { launch, temporaryFolder } from '../support/office.mjs';
import { freePort } from '../support/peers.mjs';

const version = (program) => execFileSync(program, ['--version'], { encoding: 'utf8' }).match(/\d+\.\d+\.\d+/)[0];

export async function startRedis() {
  const port = await freePort();
  const settings = {
    port,
    bind: '127.0.0.1',
    dir: temporaryFolder(),
    appendonly: 'yes',
    appendfsync: 'always',
    save: '',
  };
  const server = launch(
    'redis-server',
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]),
  );
  while (!/Ready to accept/.test((await server.nextLine()) ?? 'Ready to accept'));
  console.log(`Redis ${version('redis-server')} streams, appendfsync always: syncs before it answers.`);
  const client = new Redis({ port, host: '127.0.0.1', enableAutoPipelining: true });
  const lone = new Redis({ port, host: '127.0.0.1' });
  const stop = () => {
    client.disconnect();
    lone.disconnect();
    return server.stop();
  };
  return { port, pid: server.pid, client, lone, stop };
}
