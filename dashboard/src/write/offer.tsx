// Offering a thread that the person owns.

import type { HandoffRequest, Thread } from 'sortroom';
import { go, offerLink } from '../data/address';
import { useSession } from '../data/session';
import { useRoster } from '../live/roster';
import { Choice, named, Problem } from '../parts/basics';
import { useAction } from './action';
import { DialogButton } from './dialog';
import { useDraft } from './draft';
import { DAY_MS, DeadlineChoice } from './editor';

function OfferForm({ thread, close }: { thread: Thread; close: () => void }) {
  const { self, writer } = useSession();
  const handle = useDraft(`offer ${thread.id}`);
  const { draft, edit, clear } = handle;
  const agents = named(useRoster().flatMap(({ name }) => (name === self ? [] : name)));
  const options = thread.participants.length > 1 ? [['', 'Its other participants'] as const, ...agents] : agents;
  const to = draft.to?.[0] ?? options[0]?.[0] ?? '';
  const offer = useAction('offered', async (input: HandoffRequest, idempotency_key) => {
    const { handoff } = await writer.handoffRequest({ ...input, idempotency_key });
    clear();
    close();
    go(offerLink(handoff));
  });

  function submit(event: Event) {
    event.preventDefault();
    offer.run({ thread: thread.id, to: to || undefined, summary: draft.text, deadline_ms: draft.deadlineMs ?? DAY_MS });
  }

  return (
    <form class="editor" onSubmit={submit}>
      <p class="quiet">The first to accept becomes its owner. This replaces any offer that is open.</p>
      <div class="line tools">
        <Choice label="Offer to" value={to} options={options} onChange={(name) => edit({ to: [name] })} />
        <DeadlineChoice handle={handle} />
      </div>
      <textarea
        aria-label="Note"
        placeholder="A note, if you like"
        dir="auto"
        rows={3}
        value={draft.text}
        onInput={(event) => edit({ text: event.currentTarget.value })}
      />
      <Problem>{offer.problem}</Problem>
      <div class="line">
        <button type="button" class="end" onClick={close}>
          Close
        </button>
        <button type="submit" class="primary" aria-busy={offer.isBusy}>
          Send offer
        </button>
      </div>
    </form>
  );
}

/** Nothing, unless the person owns the thread. */
export function Offer({ thread }: { thread: Thread }) {
  const { self, writes } = useSession();
  if (!writes || thread.owner !== self) return null;
  return (
    <DialogButton words="Offer this thread" title="Offer this thread">
      {(close) => <OfferForm thread={thread} close={close} />}
    </DialogButton>
  );
}
