// Keeps plain `http` away from the proxy that a runtime takes from its environment, which would see the token.

import { environmentVariable } from './platform.js';

interface Deno {
  build: { os: string };
  permissions: { querySync(wanted: { name: 'env' }): { state: string } };
  createHttpClient(options: { proxy: { url: string } }): object;
}

type Dispatcher = { constructor: new (options: { noProxy: string }) => object };

const runtime = globalThis as { Bun?: object; Deno?: Deno } & Record<symbol, Dispatcher | undefined>;
const undici = globalThis.process?.versions?.undici;
const nodeDispatcherKey = Symbol.for(`undici.globalDispatcher.${Number.parseInt(undici ?? '', 10) >= 8 ? 2 : 1}`);

const PROXY_VARIABLES = ['http_proxy', 'HTTP_PROXY', 'all_proxy', 'ALL_PROXY'];
const namesProxy = (): boolean => PROXY_VARIABLES.some(environmentVariable);
/** Outside Linux, Deno may also take a proxy from the system's settings. */
const denoMayProxy = (deno: Deno): boolean =>
  deno.build.os !== 'linux' || deno.permissions.querySync({ name: 'env' }).state !== 'granted' || namesProxy();

/** By origin, so that connections are kept. */
const detours = new Map<string, object>();

/**
 * What to add to the options of `fetch` for it to connect to `url` itself, if it otherwise might not.
 *
 * Bun and Deno have no way to say "no proxy" for one request, so the post office is named as its own.
 */
export function aroundProxy(url: string): object | undefined {
  const { Bun, Deno, [nodeDispatcherKey]: dispatcher } = runtime;
  let detour: (origin: string) => object;
  if (Bun && namesProxy()) detour = (origin) => ({ proxy: origin });
  else if (Deno && denoMayProxy(Deno)) detour = (url) => ({ client: Deno.createHttpClient({ proxy: { url } }) });
  else if (dispatcher?.constructor.name === 'EnvHttpProxyAgent') {
    detour = () => ({ dispatcher: new dispatcher.constructor({ noProxy: '*' }) });
  } else return undefined;

  const { protocol, origin } = new URL(url);
  if (protocol !== 'http:') return undefined;
  if (!detours.has(origin)) detours.set(origin, detour(origin));
  return detours.get(origin);
}
