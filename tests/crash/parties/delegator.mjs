// delegator.mjs FOLDER COUNT: makes COUNT tool calls, replaying them all at each start, and delivers their outcomes
// into a chat that is kept in files.

import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isPostOfficeError, PostOffice } from 'sortroom';

const [folder, count] = process.argv.slice(2);
const office = new PostOffice();

/** The pause widens the gaps in which a kill can fall. */
async function append(file, value) {
  await sleep(20);
  appendFileSync(join(folder, file), `${JSON.stringify(value)}\n`);
  await sleep(20);
}

const store = {
  getThread(threadId) {
    const lines = readFileSync(join(folder, 'messages'), 'utf8').split('\n').filter(Boolean);
    return { messages: lines.map((line) => JSON.parse(line)).filter((message) => message.threadId === threadId) };
  },
  updateToolCall: (row) => append('rows', row),
  appendMessage: (message) => append('messages', message),
};
office.deliverOutcomes({ store }).then((failure) => {
  throw new Error(failure.error);
});

for (let index = 0; index < Number(count); index += 1) {
  const delivery = { threadId: `chat ${index % 7}`, toolCallId: `call ${index}` };
  while (isPostOfficeError(await office.delegate({ to: 'worker', summary: `${index}`, delivery }))) await sleep(50);
}
