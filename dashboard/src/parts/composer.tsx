import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Message, MessagesSend, Thread } from 'sortroom';
import { useAction } from '../data/action';
import type { Session } from '../data/session';
import { Problem } from './basics';

interface Props {
  session: Session;
  thread: Thread;
  answering: Message | undefined;
  setAnswering: (message: Message | undefined) => void;
  onSent: () => void;
}

export function Composer({ session, thread, answering, setAnswering, onSent }: Props) {
  const others = thread.participants.filter((name) => name !== session.self);
  const [chosen, setChosen] = useState<string | undefined>(undefined);
  const [text, setText] = useState('');
  const field = useRef<HTMLTextAreaElement>(null);
  const send = useAction<MessagesSend>(
    (input) => session.office.messagesSend(input),
    () => {
      setText('');
      setAnswering(undefined);
      onSent();
    },
  );
  useLayoutEffect(() => {
    if (answering) field.current?.focus();
  }, [answering]);

  const to = answering?.from ?? chosen ?? others[0];
  if (!to) return <p class="quiet">Nobody else is in this thread yet, so there is nobody to reply to.</p>;

  function submit(event: Event) {
    event.preventDefault();
    send.run({ thread: thread.id, to, summary: text, reply_to: answering?.id, intent: answering && 'respond' });
  }

  function submitOnControlEnter(event: KeyboardEvent) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) field.current?.form?.requestSubmit();
  }

  return (
    <form class="card composer" aria-label="Write in this thread" onSubmit={submit}>
      {answering ? (
        <div class="line answering">
          <span class="clip">
            Replying to <b>{to}</b>: <bdi class="quiet">{answering.summary}</bdi>
          </span>
          <button type="button" class="link" onClick={() => setAnswering(undefined)}>
            Clear
          </button>
        </div>
      ) : (
        <label class="choice">
          To
          <select value={to} onChange={(event) => setChosen(event.currentTarget.value)}>
            {others.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      <textarea
        ref={field}
        aria-label="Message"
        placeholder={`Write as ${session.self}`}
        dir="auto"
        rows={3}
        required
        readOnly={send.isBusy}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={submitOnControlEnter}
      />
      <Problem>{send.error}</Problem>
      <div class="line">
        <span class="quiet wide">Ctrl+Enter sends</span>
        <button type="submit" class="primary end" aria-busy={send.isBusy}>
          Send
        </button>
      </div>
    </form>
  );
}
