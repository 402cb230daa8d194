// Carries out the core's socket effects, and says when a socket is sure to reach what a POST would.

import { holdsProcess, open } from '#web-socket';
import { cancellers, stepSoon } from './driver.js';
import { hasOrdinaryDispatcher, mayUseProxy } from './no-proxy.js';
import { Table } from './table.js';
import { describe } from './thrown.js';
import { core } from './wasm.js';
import type { Wire } from './web-socket.js';

/** What carries a client's POSTs. Each is a bit, and a caller's own has none. */
export const Carrier = { own: 0, globalFetch: 1, nodeHttp: 2 } as const;

/** How the runtimes' own `fetch` reads: in browsers and Bun, in Node, and in Deno. A bound copy has no name. */
const OWN_FETCH = /^function fetch\(\) \{\s+\[native code\]|internal\/deps\/undici|lazyUndici\(|lazyFetch\(|op_fetch/;

let knownFetch: unknown;
let fetchIsOwn = false;

/** The carriers for which a socket may stand in. Asked at each step, since a test may replace `fetch` at any time. */
export function replaceableCarriers(): number {
  if (!open) return 0;
  const { fetch } = globalThis;
  if (fetch !== knownFetch) {
    knownFetch = fetch;
    fetchIsOwn = typeof fetch === 'function' && OWN_FETCH.test(Function.prototype.toString.call(fetch));
  }
  return Carrier.nodeHttp | (fetchIsOwn && hasOrdinaryDispatcher() ? Carrier.globalFetch : 0);
}

export const socketsHoldProcess = (): boolean => holdsProcess;

/** Messages that the core gave before the socket had opened are kept for it. */
const sockets = new Table<{ wire?: Wire; early: Uint8Array[] | undefined }>();

let isKeepingProcess = false;

/** The core's timer keeps the process alive for whoever waits on a socket, but a test may have faked the timers. */
export function keepProcess(alive: boolean): void {
  if (alive === isKeepingProcess) return;
  isKeepingProcess = alive;
  for (const effect of sockets.keys()) sockets.get(effect)?.wire?.keepProcess?.(alive);
}

export async function onOpen(effect: number, url: string, maxMessageBytes: number): Promise<void> {
  const socket: NonNullable<ReturnType<typeof sockets.get>> = { early: [] };
  sockets.add(effect, socket);
  cancellers.add(effect, () => sockets.take(effect)?.wire?.close());
  try {
    if (!open || mayUseProxy(url)) throw new Error('the socket would not take the same way as a request');
    socket.wire = await open(url, maxMessageBytes, {
      opened() {
        const { early = [] } = socket;
        socket.early = undefined;
        socket.wire?.keepProcess?.(isKeepingProcess);
        for (const message of early) onTransmit(effect, message);
      },
      received(message) {
        core().answerMessage(effect, message);
        stepSoon();
      },
      closed: (cause) => closed(effect, cause),
    });
    if (!sockets.get(effect)) socket.wire.close();
  } catch (thrown) {
    closed(effect, describe(thrown));
  }
}

/** `message` is a view of the core's memory. */
export function onTransmit(effect: number, message: Uint8Array): void {
  const socket = sockets.get(effect);
  try {
    if (socket?.early) socket.early.push(message.slice());
    else socket?.wire?.send(message);
  } catch (thrown) {
    closed(effect, describe(thrown));
  }
}

function closed(effect: number, cause: string): void {
  core().answerClosed(effect, cause);
  stepSoon();
}
