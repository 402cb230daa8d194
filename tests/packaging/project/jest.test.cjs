const { Mailbox, PostOffice, appendInbox, digestSince, messagesRead } = require('sortroom');

const { url, token, summary, digest } = JSON.parse(process.env.JOB);

test('sends and reads', async () => {
  const office = new PostOffice({ url, token });
  const { thread } = await office.threadsOpen({ subject: summary });
  await office.messagesSend({ to: 'reader', thread: thread.id, summary });
  for await (const { id } of office.incoming({ thread: thread.id })) {
    await office.ack(id);
    break;
  }
  Object.assign(process.env, { SORTROOM_URL: url, SORTROOM_TOKEN: token });
  const [message] = (await messagesRead({ box: 'sent', thread: thread.id })).messages;
  appendInbox(thread.id, { from: message.from, tier: 'normal', kind: 'message', label: message.summary });
  expect(digestSince(thread.id)).toBe(digest);
  const batch = await new Mailbox({ node: thread.id }).next();
  expect(batch.digest).toBe(digest);
  await batch.commit();
}, 60_000);
