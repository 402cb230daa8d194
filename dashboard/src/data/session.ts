// Who is signed in, and where. Nothing here comes from the page's query or fragment, so no link can redirect a token.

import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type * as wire from 'sortroom';
import { isPostOfficeError, PostOffice } from 'sortroom';
import { stored } from './storage';

interface Credentials {
  url: string;
  token: string;
  allowHttp: boolean;
}

interface Identity {
  self: string;
  scopes: string[];
  hasMail: boolean;
}

interface Overviews {
  'changes.watch': [wire.ChangesWatch, wire.ChangesReply];
  'messages.count': [wire.MessagesCount, wire.MessageCounts];
  'threads.list': [wire.ThreadsList, wire.ActiveThreads];
  'runs.list': [wire.RunsList, wire.OpenRuns];
  'failures.list': [wire.FailuresList, wire.Failures];
}

const SESSION_KEY = 'sortroom.session';
const ADDRESS_KEY = 'sortroom.address';

/** Retries would only delay the news that the server is down. */
const connect = ({ url, token, allowHttp }: Credentials, socket: boolean) =>
  new PostOffice({ url, token, allowHttp, socket, throws: true, retries: 0, timeoutMs: 10_000 });

export class Session {
  /** On the socket, since a browser allows all its tabs together only six waiting requests to a host. */
  readonly office: PostOffice<true>;
  /** By POST, so that a write neither waits behind the reads nor is lost with their socket. */
  readonly writer: PostOffice<true>;
  readonly url: string;
  readonly self: string;
  readonly observes: boolean;
  readonly writes: boolean;
  /** An agent that only observes cannot be written to. */
  readonly hasMail: boolean;
  /** The `box` that shows all that this token may see of threads, runs and handoffs. */
  readonly box: 'all' | undefined;

  constructor(saved: Credentials & Identity) {
    this.office = connect(saved, true);
    this.writer = connect(saved, false);
    this.url = saved.url;
    this.self = saved.self;
    this.observes = saved.scopes.includes('postoffice.observe');
    this.writes = saved.scopes.includes('postoffice.write');
    this.hasMail = saved.hasMail;
    this.box = this.observes ? 'all' : undefined;
  }

  ask<Verb extends keyof Overviews>(verb: Verb, input: Overviews[Verb][0], signal?: AbortSignal) {
    return this.office.call(verb, input, { signal }) as Promise<unknown> as Promise<Overviews[Verb][1]>;
  }
}

export const SessionContext = createContext<Session>(undefined as never);
export const useSession = (): Session => useContext(SessionContext);

/** Null where the post office has no such thing, or none that this token may see. */
export async function ifFound<T>(call: Promise<T | undefined>): Promise<T | null> {
  try {
    return (await call) ?? null;
  } catch (error) {
    if (isPostOfficeError(error) && error.code === 'HQ_NOT_FOUND') return null;
    throw error;
  }
}

export async function signIn(credentials: Credentials): Promise<Session> {
  const { self, scopes, agents } = await connect(credentials, false).agentsList();
  const saved = { ...credentials, self, scopes, hasMail: agents.some(({ name }) => name === self) };
  stored(() => sessionStorage.setItem(SESSION_KEY, JSON.stringify(saved)));
  stored(() => localStorage.setItem(ADDRESS_KEY, credentials.url));
  return new Session(saved);
}

export function forgetSession(): void {
  stored(() => sessionStorage.removeItem(SESSION_KEY));
}

export function resumeSession(): Session | undefined {
  return stored(() => {
    const saved = sessionStorage.getItem(SESSION_KEY);
    return saved ? new Session(JSON.parse(saved)) : undefined;
  });
}

/** The address that last worked in this browser, or else the one that served the page. */
export function usualAddress(): string {
  return stored(() => localStorage.getItem(ADDRESS_KEY)) ?? new URL('.', location.href).href.replace(/\/$/, '');
}
