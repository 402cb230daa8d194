// What a runtime with files and `node:http` is asked to do as well.

import assert from 'node:assert/strict';
import { sendAndRead } from './call.mjs';

export async function withFiles(sortroom, nodeHttp, job) {
  const digest = await sendAndRead(sortroom, job);
  const byHttp = new sortroom.PostOffice({ ...job, transport: nodeHttp(), socket: false, retries: 0 });
  assert.equal((await byHttp.agentsList()).self, 'writer');
  const node = crypto.randomUUID();
  const entry = sortroom.appendInbox(node, { from: 'writer', tier: 'normal', kind: 'message', label: job.summary });
  assert.equal(sortroom.digestSince(node), digest);
  const mailbox = new sortroom.Mailbox({ node });
  await (await mailbox.next()).commit();
  assert.equal(sortroom.readCursor(node), entry.entry_id);
  return digest;
}
