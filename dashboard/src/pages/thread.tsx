import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Message, Thread } from 'sortroom';
import { useLive } from '../data/live';
import { ThreadLoader } from '../data/thread';
import { Ago } from '../parts/basics';
import { Composer } from '../parts/composer';
import { Entry } from '../parts/entry';
import { Frame, type PageProps } from '../parts/frame';

function Heading({ thread }: { thread: Thread }) {
  const facts = [
    ['Owner', thread.owner],
    ['Participants', thread.participants.join(', ')],
    ['Opened', <Ago key="opened" at={thread.created_at} />],
    ['Intent', thread.intent],
    ['Project', thread.project],
  ] as const;
  return (
    <div class="heading">
      <h1 dir="auto">{thread.subject}</h1>
      <dl>
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </div>
  );
}

export function ThreadPage({ id, ...page }: PageProps & { id: string }) {
  const { session } = page;
  const loader = useMemo(() => new ThreadLoader(session, id), [session, id]);
  const live = useLive(loader.load, page.onTokenRefused);
  const [answering, setAnswering] = useState<Message | undefined>(undefined);
  const view = live.data;
  useEffect(() => scrollTo(0, 0), []);

  function showEarlier() {
    loader.showEarlier();
    live.refresh();
  }

  return (
    <Frame {...page} live={live} title={view?.thread.subject ?? 'Thread'}>
      <div class="thread">
        <a class="back" href="#/">
          <span aria-hidden="true">←</span> Overview
        </a>
        {view === null && (
          <div class="heading">
            <h1>No such thread</h1>
            <p class="quiet">It does not exist, or {session.self} has no part in it.</p>
          </div>
        )}
        {view && (
          <>
            <Heading thread={view.thread} />
            {view.hasEarlier && (
              <button type="button" onClick={showEarlier}>
                Show earlier messages
              </button>
            )}
            {view.messages.length === 0 ? (
              <p class="card empty">No messages in this thread yet.</p>
            ) : (
              <ol class="timeline" aria-label="Timeline">
                {view.messages.map((message) => (
                  <Entry
                    key={message.id}
                    {...{ message, view, session }}
                    onChange={live.refresh}
                    onReply={setAnswering}
                  />
                ))}
              </ol>
            )}
            {session.writes ? (
              <Composer {...{ session, answering, setAnswering }} thread={view.thread} onSent={live.refresh} />
            ) : (
              <p class="quiet">This token can look, but not write.</p>
            )}
          </>
        )}
      </div>
    </Frame>
  );
}
