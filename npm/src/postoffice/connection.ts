import type { Office } from '#core/core.js';
import { enqueue, newRoute, type Route, run, type TaskOptions } from '../driver.js';
import { Carrier } from '../sockets.js';
import { describe } from '../thrown.js';
import { type Fetch, fetchTransport, NODE_HTTP, type Transport } from '../transport.js';
import { core } from '../wasm.js';
import type { PostOfficeError } from './errors.js';
import { verbFields } from './fields.js';

/** Each `PostOffice`'s connection, for the mailbox that is given one. */
export const connections = new WeakMap<object, Connection>();

const QUEUED_VERBS = new Set(['messages.send', 'messages.read', 'messages.ack']);

/** A client in the core, joined to its transport. It is made at the first call. */
export class Connection {
  readonly route: Route;
  readonly #settings: string;
  readonly #carrier: number;
  /** For tasks that are queued, and so read no settings until the next step. Absent if each call must read them. */
  readonly #queued: TaskOptions | undefined;
  #office: Office | undefined;

  constructor(settings: Record<string, unknown>, transport?: Transport, fetch?: Fetch) {
    this.route = newRoute(transport ?? fetchTransport(fetch));
    if (transport) this.#carrier = NODE_HTTP in Object(transport) ? Carrier.nodeHttp : Carrier.own;
    else this.#carrier = fetch ? Carrier.own : Carrier.globalFetch;
    this.#queued = settings.followSettings ? undefined : { name: 'call', route: this.route };
    this.#settings = JSON.stringify(settings);
  }

  get office(): Office {
    this.#office ??= new (core().Office)(this.route.owner, this.#carrier, this.#settings);
    return this.#office;
  }

  call<T>(verb: string, payload: unknown, signal?: AbortSignal): Promise<T | PostOfficeError> {
    const name = String(verb);
    const queued = this.#office && !signal && QUEUED_VERBS.has(name) && this.#queued;
    return withFields(verbFields, payload ?? {}, (fields) =>
      queued
        ? enqueue<T>(this.route.owner, name, fields, queued)
        : run<T>(fields, { name, route: this.route, signal }, (task, json) => this.office.call(task, name, json)),
    );
  }

  ack<T>(ids: string[]): Promise<T | PostOfficeError> {
    const queued = this.#office && this.#queued;
    return queued ? enqueue<T>(this.route.owner, 'ack', ids, queued) : this.operate<T>(ids, { name: 'ack' });
  }

  operate<T>(input: unknown, options: Omit<TaskOptions, 'route'>): Promise<T | PostOfficeError> {
    return run(input, { ...options, route: this.route }, (task, json) => this.office.operate(task, options.name, json));
  }
}

/** Makes a call with the fields of `input`, or fails as a call does if they cannot be made out. */
export function withFields<Input, Fields, T>(
  spelled: (input: Input) => Fields,
  input: Input,
  call: (fields: Fields) => Promise<T>,
): Promise<T | PostOfficeError> {
  let fields: Fields;
  try {
    fields = spelled(input);
  } catch (thrown) {
    return Promise.resolve({ error: describe(thrown), code: 'HQ_REJECTED', maybeApplied: false });
  }
  return call(fields);
}
