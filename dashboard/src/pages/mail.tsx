// All that waits on the signed-in person, each to be dealt with in place.

import { useContext, useMemo, useState } from 'preact/hooks';
import { messageLink } from '../data/address';
import { isOpenWork, type Letter, Letters } from '../data/lookups';
import { readMail, SORTED } from '../data/mail';
import { useSession } from '../data/session';
import { useFirst } from '../live/live';
import { Badge, Problem } from '../parts/basics';
import { LetterCard } from '../parts/letter';
import { List } from '../parts/list';
import { Heading, WaitingContext } from '../parts/page';
import { useSubject } from '../parts/rows';
import { useAction } from '../write/action';

const FIRST = 25;
const ACKS_AT_ONCE = 1000;

function InThread({ letter }: { letter: Letter }) {
  return (
    <a class="link subject" href={messageLink(letter)} dir="auto">
      {useSubject(letter.thread)}
    </a>
  );
}

export function MailPage() {
  const session = useSession();
  const { self, writes, writer } = session;
  const waiting = useContext(WaitingContext);
  const letters = useMemo(() => new Letters(session), [session]);
  const mail = useFirst((count) => readMail(session, letters, count), FIRST);
  const [ticked, setTicked] = useState<string[]>([]);

  // A run or an offer needs an answer, which an ack is not.
  const ackable = writes ? (mail.rows ?? []).filter((letter) => !isOpenWork(letter)).map(({ id }) => id) : [];
  const chosen = ackable.filter((id) => ticked.includes(id));
  const areAllChosen = chosen.length > 0 && chosen.length === ackable.length;
  const ack = useAction('acked', async (ids: string[]) => {
    for (let at = 0; at < ids.length; at += ACKS_AT_ONCE) await writer.ack(...ids.slice(at, at + ACKS_AT_ONCE));
  });

  function tick({ id, summary }: Letter) {
    const toggle = () => setTicked(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
    return (
      <input
        type="checkbox"
        aria-label={`Select: ${summary.slice(0, 80)}`}
        checked={chosen.includes(id)}
        disabled={!ackable.includes(id)}
        onChange={toggle}
      />
    );
  }

  const order = waiting > SORTED ? `of each tier's oldest ${SORTED.toLocaleString('en')} first` : 'first';
  return (
    <div class="page narrow">
      <Heading
        title="My mail"
        note={
          waiting
            ? `${waiting.toLocaleString('en')} waiting on ${self}, most pressing ${order}`
            : `All that waits on ${self}`
        }
      >
        {writes && !!mail.rows?.length && (
          <div class="line tools">
            <label class="choice">
              <input
                type="checkbox"
                checked={areAllChosen}
                disabled={ackable.length === 0}
                onChange={() => setTicked(areAllChosen ? [] : ackable)}
              />
              Select all
            </label>
            <button type="button" disabled={chosen.length === 0} aria-busy={ack.isBusy} onClick={() => ack.run(chosen)}>
              Ack {chosen.length > 0 && `${chosen.length} `}selected
            </button>
          </div>
        )}
      </Heading>
      <Problem>{ack.problem}</Problem>
      <List {...mail} look="letters" label="Waiting on you" empty="Nothing is waiting on you.">
        {(letter, isGone) => (
          <LetterCard
            copies={[letter]}
            lead={writes && !isOpenWork(letter) && tick(letter)}
            aside={isGone && !mail.more ? <Badge tone="good">No longer waiting</Badge> : <InThread letter={letter} />}
          />
        )}
      </List>
    </div>
  );
}
