// A stretch of network that a test can break.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Passes TCP connections on to whichever port of this machine `targetPort()` gives at the time. */
export async function startRelay(targetPort, keptBytes = 4096) {
  const wires = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: targetPort(), host: '127.0.0.1', noDelay: true });
    const wire = { said: '', isSilent: false, cut: () => [near.destroy(), far.destroy(), wires.delete(wire)] };
    wires.add(wire);
    near.on('data', (bytes) => {
      if (wire.said.length < keptBytes) wire.said += bytes.toString('latin1');
    });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (bytes) => wire.isSilent || to.write(bytes));
      from.on('error', () => {});
      from.on('close', () => wire.isSilent || [to.end(), wires.delete(wire)]);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const cut = () => {
    for (const wire of wires) wire.cut();
  };
  return {
    /** Each has the first `keptBytes` of what its client `said`. Once `isSilent`, it passes nothing on, not even its closing. */
    wires,
    cut,
    /** The same URL, by way of this relay. */
    via: (url) => Object.assign(new URL(url), { port }).href,
    close: () => [server.close(), cut()],
  };
}
