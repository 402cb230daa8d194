// Who is signed in, and where. Nothing here comes from the page's query or fragment, so no link can redirect a token.

import { isPostOfficeError, PostOffice, type PostOfficeError } from 'sortroom';
import { fetchAndSetClock } from './time';

export interface Credentials {
  url: string;
  token: string;
  allowHttp: boolean;
}

export interface Identity {
  self: string;
  scopes: string[];
}

const SESSION_KEY = 'sortroom.session';
const ADDRESS_KEY = 'sortroom.address';

export class Failure extends Error {
  constructor(readonly detail: PostOfficeError) {
    super(detail.error);
  }
}

/** The reply of a call, or its error thrown as a `Failure`. */
export async function reply<T>(call: Promise<T | PostOfficeError>): Promise<T> {
  const result = await call;
  if (isPostOfficeError(result)) throw new Failure(result);
  return result;
}

export function connect({ url, token, allowHttp }: Credentials): PostOffice {
  // The page asks again every second, so retries would only delay the news that the server is down.
  return new PostOffice({ url, token, allowHttp, retries: 0, timeoutMs: 10_000, fetch: fetchAndSetClock });
}

export class Session {
  readonly office: PostOffice;
  readonly url: string;
  readonly self: string;
  readonly observes: boolean;
  readonly writes: boolean;
  /** The `box` that shows all that this token may see of threads, runs and handoffs. */
  readonly box: 'all' | undefined;

  constructor(saved: Credentials & Identity) {
    this.office = connect(saved);
    this.url = saved.url;
    this.self = saved.self;
    this.observes = saved.scopes.includes('postoffice.observe');
    this.writes = saved.scopes.includes('postoffice.write');
    this.box = this.observes ? 'all' : undefined;
  }
}

/** A browser can be set to refuse storage. The session then lasts until the page is reloaded. */
function stored<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

export async function signIn(credentials: Credentials): Promise<Session> {
  const { self, scopes } = await reply(connect(credentials).agentsList());
  const saved = { ...credentials, self, scopes };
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
