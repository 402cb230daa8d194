// The one loop that runs the core: step it, carry out its effects, hand the answers back.
//
// The core imports the `on…` functions. They must not throw, since that would unwind through WebAssembly.

import { Table } from './table.js';
import { describe } from './thrown.js';
import { neverConnected, type Transport } from './transport.js';
import { core } from './wasm.js';

/** `setTimeout` fires at once past this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A transport, and the number by which the core names it. */
export interface Route {
  readonly owner: number;
  readonly transport: Transport;
  tasks: number;
}

/** A function of the user's that the core may call. `signal` aborts when the core stops waiting for it. */
export type Callback = (argument: never, signal: AbortSignal) => unknown;

export interface TaskOptions {
  /** The verb or operation, for the error that an abort gives. */
  name: string;
  route?: Route | undefined;
  signal?: AbortSignal | undefined;
  callbacks?: Record<string, Callback> | undefined;
  /** Turns a failure into the task's result, or throws. Without it the failure is the result. */
  onFailure?: ((failure: never) => unknown) | undefined;
}

interface Task {
  options: TaskOptions;
  resolve(value: unknown): void;
  reject(thrown: unknown): void;
  onAbort?: () => void;
}

const tasks = new Table<Task>();
/** Only routes with a task running, so that an unused client can be collected. */
const routes = new Table<Route>();
const cancellers = new Table<() => void>();
let lastNumber = 0;
let stepIsDue = false;

function nextNumber(): number {
  lastNumber = (lastNumber % 0x3fffffff) + 1;
  return lastNumber;
}

export function newRoute(transport: Transport): Route {
  return { owner: nextNumber(), transport, tasks: 0 };
}

/** Runs a task that `begin` starts in the core with the JSON of `input`. */
export function run<T>(input: unknown, options: TaskOptions, begin: (task: number, json: string) => void): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const id = nextNumber();
    const task: Task = { options, resolve, reject };
    const { name, route, signal } = options;
    tasks.add(id, task);
    if (route && route.tasks++ === 0) routes.add(route.owner, route);
    if (signal) {
      task.onAbort = () => {
        end(id, false, JSON.parse(core().abort(id, name)));
        stepSoon();
      };
      if (signal.aborted) return task.onAbort();
      signal.addEventListener('abort', task.onAbort);
    }
    let json: string;
    try {
      json = JSON.stringify(input) ?? 'null';
    } catch (thrown) {
      return end(id, false, JSON.parse(core().unsendable(describe(thrown))));
    }
    begin(id, json);
    stepSoon();
  });
}

function end(id: number, succeeded: boolean, value: unknown): void {
  const task = tasks.take(id);
  if (!task) return;
  const { route, signal, onFailure } = task.options;
  if (route && --route.tasks === 0) routes.take(route.owner);
  if (task.onAbort) signal?.removeEventListener('abort', task.onAbort);
  try {
    task.resolve(succeeded || !onFailure ? value : onFailure(value as never));
  } catch (thrown) {
    task.reject(thrown);
  }
}

/** Steps after the code that is running now, so that calls made together travel together. */
function stepSoon(): void {
  if (stepIsDue) return;
  stepIsDue = true;
  void Promise.resolve().then(step);
}

function step(): void {
  stepIsDue = false;
  const json = core().step(Date.now(), performance.now());
  if (json === undefined) return;
  const ended = JSON.parse(json) as unknown[];
  for (let at = 0; at < ended.length; at += 3) end(ended[at] as number, ended[at + 1] as boolean, ended[at + 2]);
}

function answered(effect: number): void {
  cancellers.take(effect);
  stepSoon();
}

export async function onSend(
  effect: number,
  owner: number,
  url: string,
  authorization: string,
  body: string,
  maxReplyBytes: number,
): Promise<void> {
  try {
    const exchange = (routes.get(owner) as Route).transport({ url, authorization, body, maxReplyBytes });
    cancellers.add(effect, () => exchange.cancel());
    const reply = await exchange.reply;
    const retryAfter = reply.retryAfter === undefined ? undefined : String(reply.retryAfter);
    core().answerReply(effect, reply.status, reply.hasProtocol, retryAfter, reply.body);
  } catch (thrown) {
    core().answerFailure(effect, neverConnected(thrown), describe(thrown));
  }
  answered(effect);
}

export function onSleep(effect: number, ms: number): void {
  const timer = setTimeout(
    () => {
      core().answerSleep(effect);
      answered(effect);
    },
    Math.min(ms, LONGEST_TIMER_MS),
  );
  cancellers.add(effect, () => clearTimeout(timer));
}

export async function onCall(effect: number, task: number, name: string, argument: string): Promise<void> {
  const controller = new AbortController();
  cancellers.add(effect, () => controller.abort());
  try {
    const callback = tasks.get(task)?.options.callbacks?.[name] as Callback;
    const result = await callback(JSON.parse(argument) as never, controller.signal);
    core().answerCall(effect, true, JSON.stringify(result) ?? 'null');
  } catch (thrown) {
    core().answerCall(effect, false, describe(thrown));
  }
  answered(effect);
}

export function onCancel(effect: number): void {
  try {
    cancellers.take(effect)?.();
  } catch {
    // Nobody waits for this effect any longer, so nobody is left to tell.
  }
}
