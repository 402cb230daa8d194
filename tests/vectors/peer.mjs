// Plays the server's part of client.json for any language's tests. It prints its URL, and exits when its input closes.
//
//   /case/RUN/N   gives the replies of case N in turn
//   /seen/RUN/N   answers with the requests that the case got, generated keys replaced by "key 1", "key 2", …
//   /echo/…       answers with the URL and the token that it was called with

import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const cases = JSON.parse(readFileSync(new URL('client.json', import.meta.url), 'utf8'));
const seen = new Map();

const misbehaviours = {
  reset: (response) => response.destroy(),
  stall: (response) => response.writeHead(200).write('{'),
  cut: (response) => response.writeHead(200, { 'content-length': 100 }).write('{', () => response.destroy()),
  flood: (response) => response.end(`{"a":"${'x'.repeat(64 << 20)}"}`),
};

function withNumberedKeys(calls) {
  const keys = [...new Set(calls.flatMap((call) => call.idempotency_key ?? []))];
  const numbered = (call) => ({ ...call, idempotency_key: `key ${keys.indexOf(call.idempotency_key) + 1}` });
  return calls.map((call) => (call.idempotency_key ? numbered(call) : call));
}

const server = createServer(async (request, response) => {
  const body = await text(request);
  const [, part, run, index] = request.url.split('/');
  const { authorization, host, 'content-type': type } = request.headers;
  if (part === 'echo') {
    const url = `http://${host}${request.url.replace('/agents/mcp', '')}`;
    return response.end(JSON.stringify({ url, token: authorization?.replace('Bearer ', '') }));
  }
  const calls = seen.get(`${run}/${index}`) ?? [];
  if (part === 'seen') return response.end(JSON.stringify({ requests: withNumberedKeys(calls) }));

  const line = `${request.method} ${request.url} ${authorization} ${type}`;
  const isProper = line === `POST /case/${run}/${index}/agents/mcp Bearer tok-SECRET application/json`;
  seen.set(`${run}/${index}`, [...calls, isProper ? JSON.parse(body) : { improper: line }]);
  const reply = cases[index].replies[calls.length] ?? 'reset';
  if (typeof reply === 'string') misbehaviours[reply](response);
  else response.writeHead(reply.status, reply.headers).end(reply.body);
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on('end', () => process.exit()).resume();
