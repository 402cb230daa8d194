// A caller, and an agent whose every step the test takes itself.

import { randomUUID } from 'node:crypto';
import { PostOffice } from 'sortroom';

export const base64 = (bytes) => Buffer.from(bytes).toString('base64');
export const stateOf = (holder) => holder.status.state.replace('TASK_STATE_', '');
export const answerOf = (task) => task.artifacts[0].parts[0].text;

/** The parameters of a send. `content` is a text or a list of parts. */
export function saying(content, fields = {}) {
  const parts = typeof content === 'string' ? [{ text: content }] : content;
  return { message: { messageId: randomUUID(), role: 'ROLE_USER', parts, ...fields } };
}

export const atOnce = (params) => ({ ...params, configuration: { returnImmediately: true } });

export function scene(server) {
  const org = server.org();
  const tokens = { ada: org.token('ada'), bob: org.token('bob') };
  const [ada, bob] = Object.values(tokens).map((token) => new PostOffice({ url: server.url, token, throws: true }));
  const url = `${server.url}/a2a/bob`;
  const call = async (body) => {
    const reply = await server.post(tokens.bob, body);
    if (reply.status !== 200) throw new Error(JSON.stringify(reply.body));
    return reply.body;
  };
  const take = async () =>
    (await call({ verb: 'messages.read', lease_ms: 600_000, wait_ms: 60_000, limit: 1 })).messages[0];
  const end = (id, body, more) => call({ verb: 'messages.send', reply_to: id, outcome: 'delivered', body, ...more });

  /** A request without an SDK. */
  const http = async (path, { token = tokens.ada, version = '1.0', body, headers, method, to = url } = {}) => {
    const response = await fetch(to + path, {
      method: method ?? (body === undefined ? 'GET' : 'POST'),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(version && { 'a2a-version': version }),
        ...headers,
      },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: JSON.parse(text.replace(/^data: /, '')) };
  };
  const rpc = (method, params, options) => http('', { body: { jsonrpc: '2.0', id: 7, method, params }, ...options });
  return { org, tokens, ada, bob, url, call, take, end, http, rpc };
}
