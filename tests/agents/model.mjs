// A scripted stand-in for the Anthropic Messages, OpenAI Responses and Gemini APIs.
//
// Each request that offers tools takes the next step of the script: a text, or `[tool, arguments]`. A step may also be
// a function of the conversation so far, which gives one of those. With no step left, the model says "idle".

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** `{ namespace, name }` of every tool in a request. */
function offered(body) {
  const inInput = Array.isArray(body.input) ? body.input.flatMap((item) => item.tools ?? []) : [];
  return [...(body.tools ?? []), ...inInput].flatMap((tool) =>
    (tool.functionDeclarations ?? tool.tools ?? [tool]).map(({ name, type }) => ({
      namespace: tool.type === 'namespace' ? tool.name : undefined,
      name: name ?? type,
    })),
  );
}

export class Model {
  script = [];
  /** `{ at, text }` of each request that offered tools. `text` is the conversation, as JSON. */
  requests = [];
  #ids = 0;

  static async start() {
    const model = new Model();
    const server = createServer((request, response) => model.#answer(request, response)).listen(0, '127.0.0.1');
    await once(server.unref(), 'listening');
    return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
  }

  get conversation() {
    return this.requests.at(-1)?.text ?? '';
  }

  async #answer(request, response) {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const reply = await this.#reply(request.url, await json(request).catch(() => ({})));
    if (!reply) return response.writeHead(404).end();
    if (!Array.isArray(reply)) return response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
    const event = (data) => `${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
    response.setHeader('content-type', 'text/event-stream').end(reply.map(event).join(''));
  }

  async #reply(path, body) {
    if (/count/i.test(path)) return { input_tokens: 10, totalTokens: 10 };
    if (path.includes('/messages')) return anthropic(await this.#step(body), ++this.#ids, body);
    if (path.includes('/responses')) return responses(await this.#step(body), ++this.#ids);
    if (path.includes('enerateContent')) return gemini(await this.#step(body), path.includes('stream'));
  }

  /** A text, or `{ namespace, name, input }`. */
  async #step(body) {
    const tools = offered(body);
    // A side request, such as for a title.
    if (tools.length === 0 || body.text?.format) return 'ok';
    const text = JSON.stringify([body.system, body.messages ?? body.input ?? body.contents]);
    this.requests.push({ at: Date.now(), text });
    const next = this.script.shift() ?? 'idle';
    const step = typeof next === 'function' ? await next(text) : next;
    if (typeof step === 'string') return step;
    const [wanted, input = {}] = step;
    const isOurs = ({ namespace, name }) =>
      `${namespace}${name}`.includes('sortroom') && (name === wanted || name.endsWith(`_${wanted}`));
    const tool = tools.find(isOurs) ?? tools.find(({ name }) => name === wanted);
    if (tool) return { ...tool, input };
    // Codex reaches MCP tools from a script.
    if (body.input)
      return { name: 'exec', input: `text(await tools.mcp__sortroom__${wanted}(${JSON.stringify(input)}))` };
    // Claude Code defers them.
    if (!wanted.startsWith('mcp__') && tools.some(({ name }) => name === 'ToolSearch')) {
      this.script.unshift([`mcp__sortroom__${wanted}`, input]);
      return { name: 'ToolSearch', input: { query: `select:mcp__sortroom__${wanted}` } };
    }
    return { name: wanted, input };
  }
}

function anthropic(step, id, { model, stream }) {
  const usage = { input_tokens: 10, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage };
  if (!stream) return { ...message, content: [{ type: 'text', text: 'ok' }], stop_reason: 'end_turn' };
  const [content_block, delta, stop_reason] =
    typeof step === 'string'
      ? [{ type: 'text', text: '' }, { type: 'text_delta', text: step }, 'end_turn']
      : [
          { type: 'tool_use', id: `toolu_${id}`, name: step.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(step.input) },
          'tool_use',
        ];
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ];
}

function responseItem(step, id) {
  if (typeof step === 'string') {
    return { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text: step }] };
  }
  const { namespace, name, input } = step;
  return typeof input === 'string'
    ? { type: 'custom_tool_call', call_id: `call_${id}`, name, input }
    : { type: 'function_call', call_id: `call_${id}`, namespace, name, arguments: JSON.stringify(input) };
}

function responses(step, id) {
  const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
  return [
    { type: 'response.created', response: { id: `resp_${id}` } },
    { type: 'response.output_item.done', item: responseItem(step, id) },
    { type: 'response.completed', response: { id: `resp_${id}`, usage } },
  ];
}

function gemini(step, isStream) {
  const part = typeof step === 'string' ? { text: step } : { functionCall: { name: step.name, args: step.input } };
  const reply = {
    candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 },
  };
  return isStream ? [reply] : reply;
}
