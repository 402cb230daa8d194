// What a person can do about one message, in its own card: answer or fail its run, decide its offer, reply and ack.

import { useRef, useState } from 'preact/hooks';
import type { Handoff, MessagesSend } from 'sortroom';
import { isOpenWork, type Letter } from '../data/lookups';
import { useSession } from '../data/session';
import { Problem } from '../parts/basics';
import { useAction } from './action';
import { type Draft, useDraft } from './draft';
import { Editor, TierChoice } from './editor';
import { useSending } from './sending';

const WORDS = {
  reply: ['Reply', 'Send reply'],
  answer: ['Answer', 'Send answer'],
  fail: ['Reason', 'Fail the run'],
} as const;

type Kind = keyof typeof WORDS;

function fields({ id, thread }: Letter, { kind, tier }: Draft): MessagesSend {
  if (kind === 'reply') return { reply_to: id, thread, intent: 'respond', tier };
  return { reply_to: id, thread, outcome: kind === 'answer' ? 'delivered' : 'failed' };
}

export function Respond({ letter }: { letter: Letter }) {
  const { self, writer } = useSession();
  const handle = useDraft(letter.id);
  const { draft, edit } = handle;
  const kind = draft.kind as Kind | undefined;
  const [opened, setOpened] = useState<Kind | undefined>(undefined);
  // The card may outlast its place in a list, and must not offer again what has been done.
  const [done, setDone] = useState<string | undefined>(undefined);
  const opener = useRef<HTMLElement | undefined>(undefined);
  const isMine = letter.to === self && !done;
  const isOpen = isMine && isOpenWork(letter);
  const mayAck = isMine && !isOpen && !letter.acked_at;

  const ack = useAction('acked', (word: string) => writer.ack(letter.id).then(() => setDone(word)));
  const decide = useAction('answered', async ([{ thread, id }, accept]: [Handoff, boolean], idempotency_key) => {
    await writer.handoffRespond({ thread, handoff: id, accept, idempotency_key });
    setDone(accept ? 'Accepted' : 'Declined');
    await ack.run(accept ? 'Accepted' : 'Declined');
  });
  const sending = useSending(handle, ({ outcome }, sent) => {
    if (outcome) setDone(outcome === 'delivered' ? 'Answered' : 'Failed');
    else if (mayAck && !sent.leavesUnacked) ack.run('Replied');
  });

  function opens(meant: Kind, words: string, look?: string) {
    function open({ currentTarget }: { currentTarget: HTMLElement }) {
      opener.current = currentTarget;
      edit({ kind: meant });
      setOpened(meant);
    }
    return (
      <button type="button" class={kind ? undefined : look} aria-expanded={kind === meant} onClick={open}>
        {words}
      </button>
    );
  }

  function close() {
    edit({ kind: undefined });
    opener.current?.focus();
  }

  const { offer, run, from } = letter;
  // It takes the place of the button that was pressed, so that a second click lands on no other.
  const result = done && (
    <span class="done" role="status">
      {done}
    </span>
  );
  const problem = decide.problem ?? ack.problem;
  return (
    <>
      <div class="line actions">
        {(run || offer) && result}
        {isOpen && run && opens('answer', 'Answer', 'primary')}
        {isOpen && run && opens('fail', 'Fail')}
        {isOpen &&
          offer &&
          [true, false].map((accept) => (
            <button
              key={accept}
              type="button"
              class={accept ? 'primary' : undefined}
              aria-busy={decide.isBusy}
              onClick={() => decide.run([offer, accept])}
            >
              {accept ? 'Accept' : 'Decline'}
            </button>
          ))}
        {from && from !== self && opens('reply', 'Reply')}
        {mayAck && (
          <button type="button" aria-busy={ack.isBusy} onClick={() => ack.run('Acked')}>
            Ack
          </button>
        )}
        {!run && !offer && result}
        <Problem>{problem}</Problem>
      </div>
      {kind && (
        <Editor
          {...{ handle, sending }}
          words={[`${WORDS[kind][0]} to ${from}`, WORDS[kind][0], WORDS[kind][1]]}
          isFocused={opened === kind}
          isDire={kind === 'fail'}
          onSubmit={() => sending.send(fields(letter, draft))}
          extras={
            <>
              {kind === 'reply' && <TierChoice handle={handle} />}
              {kind === 'reply' && mayAck && (
                <label class="choice">
                  <input
                    type="checkbox"
                    checked={!draft.leavesUnacked}
                    onChange={() => edit({ leavesUnacked: !draft.leavesUnacked })}
                  />
                  Ack it too
                </label>
              )}
              <button type="button" class="link" onClick={close}>
                Close
              </button>
            </>
          }
        />
      )}
    </>
  );
}
