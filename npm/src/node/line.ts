// A line: one connection to our server that carries many requests at once. docs/protocol.md gives its frames.

import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers';
import { Table } from '../table.js';
import type { Exchange, TransportReply, TransportRequest } from '../transport.js';

const HEAD_BYTES = 12;
/** The requests that these lead to then leave, and the server works on them while we deal with the rest. */
const REPLIES_A_TURN = 12;

interface Waiter {
  resolve(reply: TransportReply): void;
  reject(error: Error): void;
}

export class Line {
  readonly #socket: Socket;
  readonly #waiters = new Table<Waiter>();
  readonly #maxReplyBytes: number;
  #lastId = 0;
  #outgoing: { id: number; authorization: string; body: string }[] = [];
  #incoming: Buffer[] = [];
  #incomingBytes = 0;
  /** How many bytes must have come before there is more to read. */
  #awaitedBytes = HEAD_BYTES;
  #isResting = false;
  #isRetired = false;

  constructor(socket: Socket, idleMs: number, maxReplyBytes: number) {
    this.#maxReplyBytes = maxReplyBytes;
    this.#socket = socket.setNoDelay().setTimeout(idleMs).unref();
    socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    socket.on('timeout', () => this.#waiters.size === 0 && socket.destroy());
    socket.on('end', () => socket.destroy());
    socket.on('error', (error) => this.#fail(error));
    socket.on('close', () => this.#fail(new Error('the connection was closed')));
  }

  get takesRequests(): boolean {
    return !this.#isRetired && !this.#socket.destroyed;
  }

  send({ authorization, body }: TransportRequest): Exchange {
    this.#lastId = (this.#lastId + 1) % 2 ** 30;
    const id = this.#lastId;
    if (this.#waiters.size === 0) this.#socket.ref();
    const reply = new Promise<TransportReply>((resolve, reject) => {
      this.#waiters.add(id, { resolve, reject });
    });
    this.#queue(id, authorization, body);
    return { reply, cancel: () => this.#withdraw(id) };
  }

  /** The caller may have timed out because the connection is dead, so later requests take another. */
  #withdraw(id: number): void {
    if (!this.#waiters.get(id)) return;
    this.#isRetired = true;
    this.#queue(id, '', '');
    this.#take(id)?.reject(new Error('it was cancelled'));
  }

  #take(id: number): Waiter | undefined {
    const waiter = this.#waiters.take(id);
    if (this.#waiters.size > 0) return waiter;
    if (this.#isRetired) this.#socket.destroy();
    else this.#socket.unref();
    return waiter;
  }

  #fail(error: Error): void {
    // Replies that have arrived still count.
    while (this.#isResting) this.#deliver();
    for (const id of this.#waiters.keys()) this.#waiters.take(id)?.reject(error);
  }

  /** Requests that are made together leave in one write. */
  #queue(id: number, authorization: string, body: string): void {
    if (this.#outgoing.push({ id, authorization, body }) === 1) void Promise.resolve().then(() => this.#flush());
  }

  #flush(): void {
    const frames = this.#outgoing;
    this.#outgoing = [];
    let size = 0;
    for (const { authorization, body } of frames) size += HEAD_BYTES + authorization.length + Buffer.byteLength(body);
    const bytes = Buffer.allocUnsafe(size);
    let at = 0;
    for (const { id, authorization, body } of frames) {
      const bodyAt = at + HEAD_BYTES + bytes.write(authorization, at + HEAD_BYTES, 'latin1');
      const bodyBytes = bytes.write(body, bodyAt);
      bytes.writeUInt32BE(id, at);
      bytes.writeUInt32BE(authorization.length, at + 4);
      bytes.writeUInt32BE(bodyBytes, at + 8);
      at = bodyAt + bodyBytes;
    }
    this.#socket.write(bytes);
  }

  #receive(chunk: Buffer): void {
    this.#incoming.push(chunk);
    this.#incomingBytes += chunk.length;
    if (!this.#isResting) this.#deliver();
  }

  #deliver(): void {
    this.#isResting = false;
    if (this.#incomingBytes < this.#awaitedBytes) return;
    const bytes = this.#incoming.length === 1 ? (this.#incoming[0] as Buffer) : Buffer.concat(this.#incoming);
    let at = 0;
    this.#awaitedBytes = HEAD_BYTES;
    for (let delivered = 0; bytes.length - at >= HEAD_BYTES; delivered += 1) {
      const bodyBytes = bytes.readUInt32BE(at + 8);
      const end = at + HEAD_BYTES + bodyBytes;
      if (bodyBytes > this.#maxReplyBytes) return void this.#socket.destroy(new Error('a reply was too large'));
      if (end > bytes.length) {
        this.#awaitedBytes = end - at;
        break;
      }
      if (delivered === REPLIES_A_TURN) {
        this.#isResting = true;
        setImmediate(() => this.#deliver());
        break;
      }
      const pause = bytes.readUInt16BE(at + 6);
      this.#take(bytes.readUInt32BE(at))?.resolve({
        status: bytes.readUInt16BE(at + 4),
        hasProtocol: true,
        retryAfter: pause > 0 ? String(pause) : undefined,
        body: bytes.subarray(at + HEAD_BYTES, end),
      });
      at = end;
    }
    this.#incoming = at < bytes.length ? [bytes.subarray(at)] : [];
    this.#incomingBytes = bytes.length - at;
  }
}
