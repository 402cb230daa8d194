// The official clients behind one interface, which takes and gives the JSON of 1.0.

import { EventEmitter, on } from 'node:events';
import * as sdk from '@a2a-js/sdk';
import * as current from '@a2a-js/sdk/client';
import * as old from 'a2a-sdk-0.3/client';
import { startPython } from './python.mjs';

/** Leaves out the fields that are undefined. */
const plain = (value) => JSON.parse(JSON.stringify(value));

function oldPart({ text, data, raw, url, filename, mediaType, metadata }) {
  if (text !== undefined) return { kind: 'text', text, metadata };
  if (data !== undefined) return { kind: 'data', data, metadata };
  return { kind: 'file', file: { bytes: raw, uri: url, name: filename, mimeType: mediaType }, metadata };
}

function toOld({ message, configuration: { returnImmediately, ...configuration } = {}, ...rest }) {
  if (!message) return rest;
  const oldMessage = { ...message, kind: 'message', role: 'user', parts: message.parts.map(oldPart) };
  return plain({ ...rest, message: oldMessage, configuration: { ...configuration, blocking: !returnImmediately } });
}

export function fromOld(result) {
  const revive = (key, value) => {
    if (key === 'state') return `TASK_STATE_${value.toUpperCase()}`;
    if (key === 'role') return `ROLE_${value.toUpperCase()}`;
    if (key === 'kind' || key === 'final') return undefined;
    if (!value?.file) return value;
    const { bytes, uri, name, mimeType } = value.file;
    return plain({ raw: bytes, url: uri, filename: name, mediaType: mimeType, metadata: value.metadata });
  };
  return JSON.parse(JSON.stringify(result), revive);
}

const WRAPPERS = { task: 'task', 'status-update': 'statusUpdate', 'artifact-update': 'artifactUpdate' };
const isStream = (operation) => operation === 'stream' || operation === 'subscribe';

const speakingOld = (carryOut) =>
  async function* (call) {
    for await (const result of carryOut({ ...call, params: toOld(call.params) })) {
      const isFinal = !['submitted', 'working'].includes(result.status?.state);
      if (result.kind === 'status-update' && result.final !== isFinal) throw new Error('`final` is wrong');
      yield isStream(call.operation) ? { [WRAPPERS[result.kind]]: fromOld(result) } : fromOld(result);
    }
  };

const OPERATIONS = {
  send: ['sendMessage', sdk.SendMessageRequest, sdk.Task],
  stream: ['sendMessageStream', sdk.SendMessageRequest, sdk.StreamResponse],
  get: ['getTask', sdk.GetTaskRequest, sdk.Task],
  list: ['listTasks', sdk.ListTasksRequest, sdk.ListTasksResponse],
  cancel: ['cancelTask', sdk.CancelTaskRequest, sdk.Task],
  subscribe: ['resubscribeTask', sdk.SubscribeToTaskRequest, sdk.StreamResponse],
};
const CODES = { TaskNotFound: -32001, TaskNotCancelable: -32002, UnsupportedOperation: -32004 };

async function* inJavaScript({ DefaultAgentCardResolver, ClientFactory, ...module }, call) {
  const { url, token, binding, operation, params } = call;
  const fetchImpl = (to, init) =>
    fetch(to, { ...init, headers: { ...init?.headers, authorization: `Bearer ${token}` } });
  const Transport = binding === 'JSONRPC' ? module.JsonRpcTransportFactory : module.RestTransportFactory;
  const cardResolver = new DefaultAgentCardResolver({ fetchImpl });
  const factory = new ClientFactory({ transports: [new Transport({ fetchImpl })], cardResolver });
  try {
    const result = (await factory.createFromUrl(`${url}/`))[OPERATIONS[operation][0]](params);
    yield* isStream(operation) ? result : [await result];
  } catch (error) {
    const name = [error, error.cause].map((each) => each?.constructor.name).join();
    throw Object.assign(error, { code: Object.entries(CODES).find(([known]) => name.includes(known))?.[1] });
  }
}

async function* inCurrentJavaScript(call) {
  const [, Request, Result] = OPERATIONS[call.operation];
  for await (const result of inJavaScript(current, { ...call, params: Request.fromJSON(call.params) })) {
    yield Result.toJSON(result);
  }
}

const children = [];
export const stopClients = () => Promise.all(children.map((child) => child.stop()));

function inPython(version, script) {
  const replies = new EventEmitter();
  let [child, calls] = [undefined, 0];
  const listen = async () => {
    for await (const line of child.lines) replies.emit(String(JSON.parse(line).id), JSON.parse(line));
  };
  return async function* (call) {
    if (!child) {
      child = startPython(version, script);
      children.push(child);
      listen();
    }
    const id = calls++;
    child.stdin.write(`${JSON.stringify({ id, ...call })}\n`);
    for await (const [{ value, done, error, code }] of on(replies, String(id))) {
      if (error) throw Object.assign(new Error(error), { code });
      if (done) return;
      yield value;
    }
  };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

function kind(language, version, binding, carryOut) {
  const connect = (url, token) => {
    const method = (operation) => (params) => {
      const results = carryOut({ url, token, binding, operation, params: plain(params) });
      return isStream(operation) ? results : collect(results).then(([result]) => result);
    };
    return Object.fromEntries(Object.keys(OPERATIONS).map((operation) => [operation, method(operation)]));
  };
  return { name: `${language}, ${version} over ${binding}`, version, connect };
}

const currentPython = inPython('1.0', 'client_new.py');
const oldJavaScript = speakingOld((call) => inJavaScript(old, call));

export const CLIENTS = [
  kind('JavaScript', '1.0', 'JSONRPC', inCurrentJavaScript),
  kind('JavaScript', '1.0', 'HTTP+JSON', inCurrentJavaScript),
  kind('JavaScript', '0.3', 'JSONRPC', oldJavaScript),
  kind('Python', '1.0', 'JSONRPC', currentPython),
  kind('Python', '1.0', 'HTTP+JSON', currentPython),
  kind('Python', '0.3', 'JSONRPC', speakingOld(inPython('0.3', 'client_old.py'))),
];
