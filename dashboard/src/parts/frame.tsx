// What surrounds a signed-in page: the views, who is looking, and whether what they see is live.

import type { ComponentChildren } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import { isPostOfficeError } from 'sortroom';
import { type Address, link } from '../data/address';
import { useSession } from '../data/session';
import type { Connection } from '../live/changes';
import { takePlace } from '../live/place';
import { detailOf } from '../write/explain';
import type { Tone } from './basics';
import { Loading, WaitingContext } from './page';
import { Span } from './time';

/** Each with its words and the path of its icon. */
const VIEWS = {
  '': ['Overview', 'M4 4h6v8H4zM14 4h6v4h-6zM14 12h6v8h-6zM4 16h6v4H4z'],
  mail: ['My mail', 'M3 13 6 5h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5'],
  runs: ['Runs', 'M3 12h4l3-7 4 14 3-7h4'],
  threads: ['Threads', 'M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5'],
  agents: ['Agents', 'M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 20a8 5 0 0 1 16 0'],
};

const STATES: Record<Connection['state'], [Tone, string]> = {
  connecting: ['plain', 'Connecting'],
  live: ['good', 'Live'],
  late: ['warn', 'Delayed'],
  offline: ['bad', 'Offline'],
};

/** Drawn inline, so that it needs no request while the post office is down. */
export function Brand() {
  return (
    <>
      <svg viewBox="0 0 32 32" width="24" height="24" aria-hidden="true">
        <rect width="32" height="32" rx="7" fill="#2f55d4" />
        <path d="M7 10h18v13H7zl9 7.5 9-7.5" fill="none" stroke="#fff" stroke-width="2" stroke-linejoin="round" />
      </svg>
      <span>sortroom</span>
    </>
  );
}

function Outage({ connection: { error, liveAt } }: { connection: Connection }) {
  const { url } = useSession();
  const answer = isPostOfficeError(error) ? error.status && detailOf(error) : String(error);
  return (
    <div class="outage">
      <p role="alert">
        <b>{answer || `The post office at ${url} is not answering.`}</b> Trying again every second.
      </p>
      {liveAt && (
        <p>
          What you see is <Span at={new Date(liveAt).toISOString()} /> old.
        </p>
      )}
    </div>
  );
}

function Tabs({ current }: { current: string }) {
  const [waiting, { hasMail }] = [useContext(WaitingContext), useSession()];
  const views = Object.entries(VIEWS).filter(([view]) => view !== 'mail' || hasMail);
  return (
    <nav aria-label="Views">
      {views.map(([view, [words, icon]]) => (
        <a key={view} href={link(view)} aria-current={view === current ? 'page' : undefined}>
          <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
            <path d={icon} />
          </svg>
          {words} {view === 'mail' && <span class="tally">{waiting ? waiting.toLocaleString('en') : ''}</span>}
        </a>
      ))}
    </nav>
  );
}

interface FrameProps {
  address: Address;
  connection: Connection;
  onSignOut: () => void;
  children: ComponentChildren;
}

export function Frame({ address: { view, id }, connection, onSignOut, children }: FrameProps) {
  const { self, observes, writes } = useSession();
  const main = useRef<HTMLElement>(null);
  // A keyboard or a screen reader starts each view at its content.
  useLayoutEffect(() => {
    if (!main.current) return;
    main.current.focus({ preventScroll: true });
    // A thread's address says where in it to go.
    takePlace(main.current, !(view === 'threads' && id));
  }, [view, id]);

  const [tone, state] = STATES[connection.state];
  const isOffline = connection.state === 'offline';
  return (
    <>
      <header class="bar">
        <div>
          <a class="brand" href={link('')} aria-label="sortroom">
            <Brand />
          </a>
          <Tabs current={view} />
          <span class="connection" role="status">
            <span class={`dot ${tone}`} />
            {state}
          </span>
          <span class="clip" title={self}>
            <b>{self}</b>
            <span class="quiet wide"> · {observes ? 'whole organisation' : 'own mail'}</span>
          </span>
          {writes && (
            <a class="button primary" href={link('write')}>
              Write
            </a>
          )}
          <button type="button" onClick={onSignOut}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class={isOffline || connection.state === 'late' ? 'stale' : undefined}>
        {isOffline && <Outage connection={connection} />}
        {children || <Loading />}
      </main>
    </>
  );
}
