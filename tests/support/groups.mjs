// Calls whose cost in round trips must not depend on their size.

import assert from 'node:assert/strict';
import { times } from './office.mjs';

/** The bodies of the replies to calls that must all succeed. They go in batches, and each batch is in one group. */
export async function batched(server, token, calls) {
  const bodies = [];
  for (let start = 0; start < calls.length; start += 256) {
    const { status, body } = await server.post(token, calls.slice(start, start + 256));
    assert.equal(status, 200, body.detail);
    for (const reply of body) assert.equal(reply.status, 200, reply.body.detail);
    bodies.push(...body.map((reply) => reply.body));
  }
  return bodies;
}

/** Gives `me` what it needs, and returns a batch with `size` each of sends, reads, acks, takings, renewals and endings. */
export async function mixedBatch(server, token, size) {
  const run = (calls) => batched(server, token, calls);
  const [{ thread }] = await run([{ verb: 'threads.open', subject: 'Mixed' }]);
  const send = (more) => ({
    verb: 'messages.send',
    to: 'me',
    thread: thread.id,
    summary: 's',
    idempotency_key: crypto.randomUUID(),
    ...more,
  });
  const take = (limit) => ({ verb: 'messages.read', lease_ms: 600_000, limit });
  const mail = await run(times(size, () => send()));
  await run(times(2 * size, () => send({ intent: 'request', deadline_ms: 600_000 })));
  const [{ messages: held }] = await run([take(size)]);
  return times(size, (index) => [
    send({ body: 'A body' }),
    { verb: 'messages.read', limit: index + 1 },
    { verb: 'messages.ack', message: mail[index].message.id },
    take(1),
    { verb: 'messages.read', renew: [held[index].lease] },
    send({ reply_to: held[index].id, outcome: 'delivered', body: 'Done' }),
  ]).flat();
}
