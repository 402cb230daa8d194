// What every runtime is asked to do. It takes the package as an argument, so that each loads it in its own way.

export async function sendAndRead({ PostOffice, coalesce, isPostOfficeError }, { url, token, summary }) {
  const office = new PostOffice({ url, token });
  const must = (result) => {
    if (isPostOfficeError(result)) throw new Error(result.error);
    return result;
  };
  const { thread } = must(await office.threadsOpen({ subject: summary }));
  must(await office.messagesSend({ to: 'reader', thread: thread.id, summary }));
  // The test answers once it has seen which way this waits.
  for await (const { id } of office.incoming({ thread: thread.id })) {
    must(await office.ack(id));
    break;
  }
  const { messages } = must(await office.messagesRead({ box: 'sent', thread: thread.id }));
  return coalesce(messages.map(({ from, summary }) => ({ from, kind: 'message', label: summary })));
}
