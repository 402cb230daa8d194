// What the tests of the real programs share: a person's part, and the steps of a model that answers its mail.

import assert from 'node:assert/strict';

/** Reads the mail, and answers and acks the newest message. */
export function answer(summary) {
  const newest = (conversation) => [...conversation.matchAll(/message=([0-9a-f-]{36})/g)].at(-1)?.[1];
  let id;
  return [
    ['mail'],
    (conversation) => {
      id = newest(conversation);
      return ['send', { reply_to: id, summary }];
    },
    () => ['ack', { ids: [id] }],
    'Answered.',
  ];
}

export async function mailOf(machine, name) {
  const { messages } = JSON.parse(await machine.sortroom('mail', '--json', '--as', name));
  return messages.map(({ from, summary }) => `${from}: ${summary}`);
}

export async function waiters(machine) {
  return (await machine.run('ps', ['-e', '-o', 'args'])).match(/^\S*sortroom session wait/gm)?.length ?? 0;
}

/** Sends mail to an idle agent, which must wake, learn nothing of the text until it asks, and answer unattended. */
export async function wakeAndAnswer(t, { machine, model }, window, name, word) {
  await window.idle();
  const [turn, sent] = [model.requests.length, Date.now()];
  model.script.push(...answer(`Got ${word}.`));
  await machine.sortroom('send', name, `The word is ${word}.`, '--as', 'human');
  await window.until(async () => (await mailOf(machine, 'human')).includes(`${name}: Got ${word}.`));
  const { at, text } = model.requests[turn];
  assert.match(text, /1 new message from human/);
  assert.ok(text.includes(`You are the agent \`${name}\``));
  assert.ok(!text.includes(word));
  t.diagnostic(`From the start of \`sortroom send\` to the model's request: ${at - sent} ms`);
}

/** Sends mail in the middle of a turn. Gives the conversation as it was after each of the turn's steps. */
export function sendWhileBusy({ machine, model }, name) {
  const seen = [];
  const step = (tier, next) => async (conversation) => {
    seen.push(conversation);
    if (tier) await machine.sortroom('send', name, 'A secret.', '--tier', tier, '--as', 'human');
    return next;
  };
  // The first call may be spent on finding the tool.
  model.script.push(
    ['agents'],
    step('normal', ['agents']),
    step('urgent', ['agents']),
    step(null, 'Done.'),
    step(null, 'Yes.'),
  );
  return async (window) => {
    await window?.until(() => seen.length === 4);
    const [before, afterNormal, afterUrgent, atStop] = seen.map(
      (text) => text.match(/sortroom: \d+ new mess[^.]*/g) ?? [],
    );
    assert.deepEqual(afterNormal, before);
    assert.equal(afterUrgent.at(-1), 'sortroom: 1 new message from human, 1 urgent');
    assert.equal(atStop.at(-1), 'sortroom: 2 new messages from human, 1 urgent');
    assert.doesNotMatch(seen.join(), /A secret/);
  };
}
