import type { Office } from '#core/core.js';
import { newRoute, type Route, run, type TaskOptions } from '../driver.js';
import { describe } from '../thrown.js';
import type { Transport } from '../transport.js';
import { core } from '../wasm.js';
import type { PostOfficeError } from './errors.js';
import { verbFields } from './fields.js';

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

  call<T>(verb: string, payload: unknown, signal?: AbortSignal): Promise<T | PostOfficeError> {
    const name = String(verb);
    return withFields(verbFields, payload ?? {}, (fields) =>
      run<T>(fields, { name, route: this.route, signal }, (task, json) => this.office.call(task, name, json)),
    );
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
