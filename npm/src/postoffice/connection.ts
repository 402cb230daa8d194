import type { Office } from '#core/core.js';
import { newRoute, type Route, run, type TaskOptions } from '../driver.js';
import type { Transport } from '../transport.js';
import { core } from '../wasm.js';

/** Each `PostOffice`'s connection, for the mailbox that is given one. */
export const connections = new WeakMap<object, Connection>();

/** A client in the core, joined to its transport. It is made at the first call. */
export class Connection {
  readonly route: Route;
  readonly #settings: string;
  #office: Office | undefined;

  constructor(transport: Transport, settings: object) {
    this.route = newRoute(transport);
    this.#settings = JSON.stringify(settings);
  }

  get office(): Office {
    this.#office ??= new (core().Office)(this.route.owner, this.#settings);
    return this.#office;
  }

  call<T>(verb: string, payload: unknown, signal?: AbortSignal): Promise<T> {
    const name = String(verb);
    return run(payload ?? {}, { name, route: this.route, signal }, (task, json) => this.office.call(task, name, json));
  }

  operate<T>(input: unknown, options: Omit<TaskOptions, 'route'>): Promise<T> {
    return run(input, { ...options, route: this.route }, (task, json) => this.office.operate(task, options.name, json));
  }
}
