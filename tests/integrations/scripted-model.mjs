// Plays a model behind OpenAI's two APIs, Responses and Chat Completions.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

function asResponse({ text, call }) {
  const said = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] };
  const item = call ? { type: 'function_call', call_id: 'call_1', ...call } : said;
  return { object: 'response', created_at: 0, output: [{ id: 'item_1', status: 'completed', ...item }] };
}

function asCompletion({ text = null, call }) {
  const message = {
    role: 'assistant',
    content: text,
    tool_calls: call && [{ id: 'call_1', type: 'function', function: call }],
  };
  const choice = { index: 0, message, finish_reason: call ? 'tool_calls' : 'stop' };
  return { object: 'chat.completion', created: 0, choices: [choice] };
}

/**
 * Gives the base URL. `script` gets the names of the `tools` on offer, the `last` turn as JSON, a tool's `result` if
 * that turn is one, and a promise that the request is `closed`. It gives `{ text }`, `{ call }` or `{ refusal }`.
 */
export async function scriptedModel(context, script) {
  const server = createServer(async (request, response) => {
    const closed = once(response, 'close');
    const { model, input, messages, tools = [] } = await json(request);
    const last = (input ?? messages).at(-1);
    const turn = await script({
      tools: tools.map((tool) => (tool.function ?? tool).name),
      last: JSON.stringify(last),
      result: last.role === 'tool' ? last.content : last.output,
      closed,
    });
    const reply = turn.refusal
      ? { error: { message: turn.refusal, type: 'invalid_request_error' } }
      : { id: 'reply_1', model, ...(input ? asResponse(turn) : asCompletion(turn)) };
    response.writeHead(turn.refusal ? 400 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/v1`;
}
