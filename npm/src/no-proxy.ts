// Keeps plain `http` away from the proxy that a runtime takes from its environment, which would see the token.

import { environmentVariable } from './platform.js';

interface Deno {
  build: { os: string };
  permissions: { querySync?(wanted: { name: 'env' }): { state: string } };
  createHttpClient(options: { proxy: { url: string } }): object;
}

type Dispatcher = { constructor: new (options: { noProxy: string }) => object };

const runtime = globalThis as { Bun?: object; Deno?: Deno } & Record<symbol, Dispatcher | undefined>;
const undici = globalThis.process?.versions?.undici;
const nodeDispatcherKey = Symbol.for(`undici.globalDispatcher.${Number.parseInt(undici ?? '', 10) >= 8 ? 2 : 1}`);

const PROXY_VARIABLES = ['http_proxy', 'HTTP_PROXY', 'all_proxy', 'ALL_PROXY'];
const { Bun, Deno } = runtime;

function mayHaveProxy(): boolean {
  // Outside Linux, Deno may also take one from the system's settings.
  if (Deno && (Deno.build.os !== 'linux' || Deno.permissions.querySync?.({ name: 'env' }).state !== 'granted'))
    return true;
  return PROXY_VARIABLES.some(environmentVariable);
}

/** A runtime keeps a proxy whose variable the program has since deleted. */
const beganWithProxy = Boolean(Bun ?? Deno) && mayHaveProxy();

let knownDispatcher: Dispatcher | undefined;
let dispatcherIsOrdinary = true;

/** `false` if the program has given Node's `fetch` a mock, a proxy or its own way to connect. */
export function hasOrdinaryDispatcher(): boolean {
  const dispatcher = runtime[nodeDispatcherKey];
  if (dispatcher && dispatcher !== knownDispatcher) {
    knownDispatcher = dispatcher;
    const key = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === 'options');
    const connects = key && Reflect.get(dispatcher, key)?.connect;
    dispatcherIsOrdinary = ['Agent', 'EnvHttpProxyAgent'].includes(dispatcher.constructor.name) && !connects;
  }
  return dispatcherIsOrdinary;
}

/** Whether a plain socket to `url` might go through a proxy, or a secure one around the proxy that requests take. */
export function mayUseProxy(url: string): boolean {
  if (url.startsWith('ws:')) return Boolean(Bun ?? Deno) && (beganWithProxy || mayHaveProxy());
  const heedsVariables = Bun ?? Deno ?? runtime[nodeDispatcherKey]?.constructor.name === 'EnvHttpProxyAgent';
  return Boolean(heedsVariables) && [...PROXY_VARIABLES, 'https_proxy', 'HTTPS_PROXY'].some(environmentVariable);
}

/** By origin, so that connections are kept. */
const detours = new Map<string, object>();

/**
 * What to add to the options of `fetch` for it to connect to `url` itself, if it otherwise might not.
 *
 * Bun and Deno have no way to say "no proxy" for one request, so the post office is named as its own.
 */
export function aroundProxy(url: string): object | undefined {
  const dispatcher = runtime[nodeDispatcherKey];
  let detour: (origin: string) => object;
  if ((Bun || Deno) && (beganWithProxy || mayHaveProxy())) {
    detour = (url) => (Deno ? { client: Deno.createHttpClient({ proxy: { url } }) } : { proxy: url });
  } else if (dispatcher?.constructor.name === 'EnvHttpProxyAgent') {
    detour = () => ({ dispatcher: new dispatcher.constructor({ noProxy: '*' }) });
  } else return undefined;

  const { protocol, origin } = new URL(url);
  if (protocol !== 'http:') return undefined;
  if (!detours.has(origin)) detours.set(origin, detour(origin));
  return detours.get(origin);
}
