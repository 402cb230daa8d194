// What a runtime with files and `node:http` is asked to do as well.

import assert from 'node:assert/strict';
import { sendAndRead } from './call.mjs';

export async function withFiles(sortroom, nodeHttp, job) {
  const digest = await sendAndRead(sortroom, job);
  const { self } = await new sortroom.PostOffice({ ...job, transport: nodeHttp() }).agentsList();
  const node = crypto.randomUUID();
  const entry = sortroom.appendInbox(node, { from: self, tier: 'normal', kind: 'message', label: job.summary });
  assert.equal(sortroom.digestSince(node), digest);
  const mailbox = new sortroom.Mailbox({ node });
  await (await mailbox.next()).commit();
  assert.equal(sortroom.readCursor(node), entry.entry_id);
  return digest;
}
