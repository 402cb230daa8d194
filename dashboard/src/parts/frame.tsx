// What surrounds a signed-in page: who is looking, and whether what they see is live.

import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Live } from '../data/live';
import { Failure, type Session } from '../data/session';
import { duration, now } from '../data/time';
import type { Tone } from './basics';

export interface PageProps {
  session: Session;
  onSignOut: () => void;
  onTokenRefused: () => void;
}

interface FrameProps extends PageProps {
  title: string;
  live: Live<unknown>;
  children: ComponentChildren;
}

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

function Outage({ live: { error, loadedAt }, url }: { live: Live<unknown>; url: string }) {
  const isSilent = error instanceof Failure && error.detail.status === undefined;
  return (
    <div class="outage">
      <p role="alert">
        <b>{isSilent ? `The post office at ${url} is not answering.` : error?.message}</b> Trying again every second.
      </p>
      {loadedAt && <p>What you see is {duration(now() - loadedAt)} old.</p>}
    </div>
  );
}

function connectionOf({ data, isLate, error }: Live<unknown>): [Tone, string] {
  if (error) return ['bad', 'Offline'];
  if (data === undefined) return ['plain', 'Connecting'];
  return isLate ? ['warn', 'Delayed'] : ['good', 'Live'];
}

export function Frame({ session, onSignOut, title, live, children }: FrameProps) {
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · sortroom`;
  }, [title]);
  // A keyboard or a screen reader starts each page at its content.
  useEffect(() => main.current?.focus({ preventScroll: true }), []);

  const [tone, state] = connectionOf(live);
  return (
    <>
      <header class="bar">
        <div>
          <a class="brand" href="#/" aria-label="sortroom">
            <Brand />
          </a>
          <span class="connection" role="status">
            <span class={`dot ${tone}`} />
            {state}
          </span>
          <span class="who clip">
            <b>{session.self}</b>
            <span class="quiet wide"> · {session.observes ? 'whole organisation' : 'own mail'}</span>
          </span>
          <button type="button" onClick={onSignOut}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class={live.error || live.isLate ? 'stale' : undefined}>
        {live.error && <Outage live={live} url={session.url} />}
        {live.data === undefined ? (
          <h1 class="empty">{live.error ? 'Nothing to show until the post office answers' : 'Loading…'}</h1>
        ) : (
          children
        )}
      </main>
    </>
  );
}
