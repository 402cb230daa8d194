// A stretch of network that a test can break, lengthen and watch.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Passes TCP connections on to whichever port of this machine `targetPort()` gives at the time. */
export async function startRelay(targetPort, keptBytes = 4096) {
  const wires = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: targetPort(), host: '127.0.0.1', noDelay: true });
    const cut = () => [near.destroy(), far.destroy(), wires.delete(wire)];
    const wire = { said: '', isSilent: false, roundTrips: 0, cutAfter: { said: Infinity, heard: Infinity }, cut };
    const pass = (bytes, socket, way) => {
      const room = wire.cutAfter[way];
      wire.cutAfter[way] -= bytes.length;
      if (bytes.length <= room) socket.write(bytes);
      else if (room >= 0) socket.write(bytes.subarray(0, room), cut);
    };
    wires.add(wire);
    let isAnswered = true;
    near.on('data', (bytes) => {
      if (wire.said.length < keptBytes) wire.said += bytes.toString('latin1');
      if (isAnswered) wire.roundTrips += 1;
      isAnswered = false;
    });
    // An answer is held for the whole round trip, so that whatever is said without waiting for it counts as one.
    let arrived = Promise.resolve();
    const back = (action) => {
      if (!relay.roundTripMs) return action();
      const delay = new Promise((resolve) => setTimeout(resolve, relay.roundTripMs));
      arrived = Promise.all([arrived, delay]).then(action);
    };
    near.on('data', (bytes) => wire.isSilent || pass(bytes, far, 'said'));
    near.on('close', () => wire.isSilent || [far.end(), wires.delete(wire)]);
    far.on('data', (bytes) =>
      back(() => {
        isAnswered = true;
        if (!wire.isSilent) pass(bytes, near, 'heard');
      }),
    );
    far.on('close', () => back(() => wire.isSilent || [near.end(), wires.delete(wire)]));
    for (const socket of [near, far]) socket.on('error', () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const cut = () => {
    for (const wire of wires) wire.cut();
  };
  const relay = {
    /**
     * Each has the first `keptBytes` of what its client `said`, and its `roundTrips`: how often the client spoke after
     * hearing something. Once `isSilent`, it passes nothing on, not even its closing. Set `cutAfter.said` or
     * `cutAfter.heard` to cut it after that many more bytes.
     */
    wires,
    /** Set this to put the target further away. */
    roundTripMs: 0,
    cut,
    /** The same URL, by way of this relay. */
    via: (url) => Object.assign(new URL(url), { port }).href,
    close: () => [server.close(), cut()],
  };
  return relay;
}
