// Prints the summary of each message that comes, and acks those that say so. Sends itself each line of its input.

import { createInterface } from 'node:readline';
import { PostOffice } from 'sortroom';
import { ok } from '../../support/office.mjs';

const office = new PostOffice({ retries: 8 });
const { self } = await ok(office.agentsList());

createInterface({ input: process.stdin }).on('line', (summary) =>
  ok(office.messagesSend({ to: self, subject: 'Notes', summary })),
);
for await (const { id, summary } of office.incoming()) {
  if (summary.startsWith('ack')) await ok(office.ack(id));
  console.log(summary);
}
