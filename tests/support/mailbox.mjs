// What the mailbox's tests share.

export const note = (body, more) => ({
  from: 'human',
  tier: 'normal',
  kind: 'message',
  label: body,
  data: { body },
  ...more,
});

export const labels = (batch) => batch.entries.map((entry) => entry.label);

/** Commits whatever is there now, and gives the labels of each batch. */
export async function drain(mailbox) {
  const batches = [];
  for await (const batch of mailbox.batches({ timeoutMs: 0 })) {
    batches.push(labels(batch));
    await batch.commit();
  }
  return batches;
}
