// Sends and reads with a very long history. It needs 7 GB of disk and over ten minutes, so it runs only when named.

import { PostOffice } from 'sortroom';
import { ok, Server, times } from '../support/office.mjs';
import { AGENTS, fill } from './fill.mjs';
import { alternate, printRatio, rate } from './measure.mjs';

async function officeWith(count) {
  const server = await Server.start();
  const { tokens, longThread: thread } = await fill(server, count);
  const [sender, reader] = times(2, (index) => new PostOffice({ url: server.url, token: tokens[AGENTS[index]] }));
  const sendAndRead = async () => {
    const { message } = await ok(sender.messagesSend({ to: AGENTS[1], thread, summary: 'x'.repeat(200) }));
    await ok(reader.messagesRead({ order: 'newest', limit: 1 }));
    await ok(reader.messagesAck({ message: message.id }));
  };
  return { server, measure: () => rate(1, sendAndRead) };
}

const [small, large] = [await officeWith(1000), await officeWith(10_000_000)];
const rates = await alternate({ small: small.measure, large: large.measure });
printRatio('Send, read and ack with 10,000,000 stored, beside 1,000', rates.large, rates.small, '/s', { atLeast: 0.7 });
await Promise.all([small.server.stop(), large.server.stop()]);
