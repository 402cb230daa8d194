// The platform's WebSocket. The build points `#web-socket` here, or for Node at `node/web-socket.ts`.

export interface Wire {
  /** Sends UTF-8 as a text message. The bytes are valid only during the call. */
  send(message: Uint8Array): void;
  close(): void;
  keepProcess?(alive: boolean): void;
}

export interface WireEvents {
  opened(): void;
  received(message: Uint8Array): void;
  closed(cause: string): void;
}

export type Open = (url: string, maxMessageBytes: number, events: WireEvents) => Wire | Promise<Wire>;

const openOnPlatform: Open = (url, _, events) => {
  const socket = new WebSocket(url);
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  socket.onopen = () => events.opened();
  socket.onmessage = ({ data }) => events.received(encoder.encode(String(data)));
  socket.onerror = socket.onclose = () => events.closed('the socket was closed');
  return { send: (message) => socket.send(decoder.decode(message)), close: () => socket.close() };
};

/** A Worker may not use one request's socket for another. */
const isWorker = 'WebSocketPair' in globalThis || 'EdgeRuntime' in globalThis;

export const open: Open | undefined = isWorker ? undefined : openOnPlatform;

/** Whether an open socket keeps the process alive. A page has no process to keep. */
export const holdsProcess: boolean = Boolean(globalThis.process?.versions?.node) || 'Deno' in globalThis;
