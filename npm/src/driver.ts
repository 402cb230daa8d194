// The one loop that runs the core: step it, carry out its effects, hand the answers back.
//
// The core imports the `on…` functions. They must not throw, since that would unwind through WebAssembly.

import { unwatchSignal, watchSignal } from './aborts.js';
import { keepProcess, replaceableCarriers } from './sockets.js';
import { Table } from './table.js';
import { describe } from './thrown.js';
import { type HeldFile, neverConnected, type Transport } from './transport.js';
import { core } from './wasm.js';

/** `setTimeout` fires at once past this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** A step waits until this many turns of the microtask queue have brought nothing new. */
const QUIET_TURNS = 4;
const LONGEST_QUEUE = 1 << 16;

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
  file?: HeldFile | undefined;
  onValue?: ((value: never) => unknown) | undefined;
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
export const cancellers = new Table<() => void>();
let lastNumber = 0;
/** 0 while no step is due. */
let turnsLeft = 0;
/** A line for each task that the core has not yet been told of. */
let queue = '';
let queueBytes: Uint8Array | undefined;
let encoder: TextEncoder | undefined;
const settled = Promise.resolve();

export function nextNumber(): number {
  lastNumber = (lastNumber % 0x3fffffff) + 1;
  return lastNumber;
}

export function newRoute(transport: Transport): Route {
  return { owner: nextNumber(), transport, tasks: 0 };
}

export function hold(route: Route): void {
  if (route.tasks++ === 0) routes.add(route.owner, route);
}

export function release(route: Route): void {
  if (--route.tasks === 0) routes.take(route.owner);
}

/** Runs a task that cannot be aborted. All that are queued together cross into the core as one string. */
export function enqueue<T>(target: number, name: string, input: unknown, options: TaskOptions): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const id = add({ options, resolve, reject });
    const json = input === undefined ? '' : stringify(id, input);
    if (json === undefined) return;
    queue += `${id} ${target} ${name} ${json}\n`;
    if (queue.length > LONGEST_QUEUE) startQueued();
    stepSoon();
  });
}

function startQueued(): void {
  if (queue === '') return;
  const lines = queue;
  queue = '';
  encoder ??= new TextEncoder();
  queueBytes ??= new Uint8Array(8 * LONGEST_QUEUE);
  const { read, written } = encoder.encodeInto(lines, queueBytes);
  core().startQueued(read === lines.length ? queueBytes.subarray(0, written) : encoder.encode(lines));
}

function add(task: Task): number {
  const id = nextNumber();
  tasks.add(id, task);
  if (task.options.route) hold(task.options.route);
  return id;
}

/** Ends the task if its input cannot be JSON. */
function stringify(id: number, input: unknown): string | undefined {
  try {
    return JSON.stringify(input) ?? 'null';
  } catch (thrown) {
    end(id, false, JSON.parse(core().unsendable(describe(thrown))));
    return undefined;
  }
}

/** Runs a task that `begin` starts in the core with the JSON of `input`. */
export function run<T>(input: unknown, options: TaskOptions, begin: (task: number, json: string) => void): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const task: Task = { options, resolve, reject };
    const id = add(task);
    const { name, signal } = options;
    if (signal) {
      task.onAbort = () => {
        end(id, false, JSON.parse(core().abort(id, name)));
        stepSoon();
      };
      if (signal.aborted) return task.onAbort();
      watchSignal(signal, task.onAbort);
    }
    const json = stringify(id, input);
    if (json === undefined) return;
    startQueued();
    begin(id, json);
    stepSoon();
  });
}

function end(id: number, succeeded: boolean, value: unknown): void {
  const task = tasks.take(id);
  if (!task) return;
  const { route, signal, onValue, onFailure } = task.options;
  if (route) release(route);
  if (signal && task.onAbort) unwatchSignal(signal, task.onAbort);
  try {
    const convert = succeeded ? onValue : onFailure;
    task.resolve(convert ? convert(value as never) : value);
  } catch (thrown) {
    task.reject(thrown);
  }
}

/**
 * Steps after the code that is running now and what that wakes, so that calls made together travel together. It uses
 * promises alone, since a test's fake timers replace every other way to wait.
 */
export function stepSoon(): void {
  if (turnsLeft === 0) void settled.then(countDown);
  turnsLeft = QUIET_TURNS;
}

function countDown(): void {
  if (--turnsLeft > 0) void settled.then(countDown);
  else step();
}

function step(): void {
  startQueued();
  const json = core().step(Date.now(), performance.now(), replaceableCarriers());
  const ended = json === undefined ? [] : (JSON.parse(json) as unknown[]);
  for (let at = 0; at < ended.length; at += 3) end(ended[at] as number, ended[at + 1] as boolean, ended[at + 2]);
  keepProcess(tasks.size > 0);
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
  fileTask: number,
): Promise<void> {
  try {
    const request = { url, authorization, body, maxReplyBytes };
    const file = tasks.get(fileTask)?.options.file;
    const exchange = (routes.get(owner) as Route).transport(file ? { ...request, file } : request);
    cancellers.add(effect, () => exchange.cancel());
    let reply = await exchange.reply;
    if (file && !file.upload && reply.status < 300 && reply.body) {
      file.received = new Uint8Array(reply.body.buffer, reply.body.byteOffset, reply.body.length);
      reply = { ...reply, body: new Uint8Array() };
    }
    const retryAfter = reply.retryAfter === undefined ? undefined : String(reply.retryAfter);
    core().answerReply(effect, reply.status, reply.hasProtocol, reply.offersSocket === true, retryAfter, reply.body);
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
