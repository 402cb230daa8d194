const { PostOffice, coalesce, messagesRead } = require('sortroom');

const { url, token, summary, digest } = JSON.parse(process.env.JOB);

test('sends and reads', async () => {
  const office = new PostOffice({ url, token });
  const { thread } = await office.threadsOpen({ subject: summary });
  await office.messagesSend({ to: 'reader', thread: thread.id, summary });
  Object.assign(process.env, { SORTROOM_URL: url, SORTROOM_TOKEN: token });
  const [message] = (await messagesRead({ box: 'thread', thread: thread.id })).messages;
  expect(coalesce([{ from: message.from, kind: 'message', label: message.summary }])).toBe(digest);
}, 60_000);
