// A TypeScript agent that asks for a review and then hands the thread over. engineer.py is the other side.

import { isPostOfficeError, type Message, PostOffice, type PostOfficeError } from 'sortroom';

const office = new PostOffice();

function must<Reply>(result: Reply | PostOfficeError): Reply {
  if (isPostOfficeError(result)) throw new Error(`${result.code}: ${result.error}`);
  return result;
}

async function readAndAck(): Promise<Message> {
  const [message] = must(await office.messagesRead({ wait_ms: 30_000 })).messages;
  if (!message) throw new Error('No mail came.');
  console.log(`read "${message.summary}" from ${message.from}`);
  must(await office.messagesAck({ message: message.id }));
  return message;
}

const { thread } = must(await office.threadsOpen({ subject: 'Release 1.4' }));
const summary = 'Is the migration safe to run twice?';
console.log(`asks engineer "${summary}"`);
must(await office.messagesSend({ to: 'engineer', thread: thread.id, intent: 'request', summary }));
await readAndAck();

console.log(`offers the thread "${thread.subject}" to engineer`);
must(
  await office.handoffRequest({ thread: thread.id, to: 'engineer', summary: 'Will you take the release from here?' }),
);
await readAndAck();
