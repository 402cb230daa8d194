// The brokers that sortroom is measured beside, each with its best ordinary settings.

import { execFileSync } from 'node:child_process';
import { Redis } from 'ioredis';
import { connect, StorageType } from 'nats';
import { eventually, launch, temporaryFolder } from '../support/office.mjs';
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
  return { port, client, lone, stop };
}

export async function startNats() {
  const port = await freePort();
  const args = ['--jetstream', '--store_dir', temporaryFolder(), '--addr', '127.0.0.1', '--port', `${port}`];
  const server = launch('nats-server', args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const connection = await eventually(() => connect({ servers: `127.0.0.1:${port}` }).catch(() => null));
  const manager = await connection.jetstreamManager();
  await manager.streams.add({ name: 'mail', subjects: ['mail.>'], storage: StorageType.File });
  console.log(`NATS JetStream ${version('nats-server')}, file store, message ids: does not sync before it answers.`);
  const stop = async () => {
    await connection.close();
    await server.stop();
  };
  return { manager, stream: connection.jetstream(), stop };
}
