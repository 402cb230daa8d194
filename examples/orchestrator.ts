// A chat on the Vercel AI SDK whose `delegate` tool hands work to worker.py. The turn ends at once with a receipt, and
// the answer joins the chat when it comes.

import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { type AgentStore, isPostOfficeError, PostOffice } from 'sortroom';
import { z } from 'zod';

const office = new PostOffice();
const threadId = 'chat-1';
const answered = new AbortController();

// Stands in for your database.
const messages: Array<{ role: string; content: string; runId?: string }> = [];
const toolResults = new Map<string, unknown>();
let turnIsSaved = false;

function say(message: (typeof messages)[number]): void {
  messages.push(message);
  console.log(`${message.role}: ${message.content}`);
}

const store: AgentStore = {
  getThread() {
    // A quick worker can answer before the turn that asked is saved. Throwing makes sortroom come back later.
    if (!turnIsSaved) throw new Error('The turn is not saved yet.');
    return { messages };
  },
  updateToolCall: ({ toolCallId, output }) => toolResults.set(toolCallId, output),
  appendMessage(message) {
    say(message);
    answered.abort();
  },
};
// A server would run this for as long as it lives. This example stops at the first answer.
const delivering = office.deliverOutcomes({ store, signal: answered.signal });

const delegate = tool({
  description: 'Hand a task to another agent. Its answer arrives later, as a separate message.',
  inputSchema: z.object({ to: z.string(), summary: z.string() }),
  // `delivery` says where the answer belongs, and makes a replay of this call return the same run.
  execute: (task, { toolCallId }) => office.delegate({ ...task, delivery: { threadId, toolCallId } }),
});

const prompt = 'Why is the checkout test flaky?';
say({ role: 'user', content: prompt });
const turn = await generateText({ model: scriptedModel(), prompt, tools: { delegate }, stopWhen: stepCountIs(2) });
for (const { toolCallId, output } of turn.steps.flatMap((step) => step.toolResults)) {
  if (isPostOfficeError(output)) throw new Error(output.error);
  toolResults.set(toolCallId, output);
}
say({ role: 'assistant', content: turn.text });
turnIsSaved = true;

const failure = await delivering;
if (failure) throw new Error(failure.error);

/** Calls the tool and then reports the receipt, as a real model would. Put yours in its place. */
function scriptedModel(): MockLanguageModelV3 {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  const input = JSON.stringify({ to: 'researcher', summary: prompt });
  return new MockLanguageModelV3({
    doGenerate: async (call) => {
      const hasReceipt = JSON.stringify(call.prompt).includes('NOT part of this turn');
      return {
        content: hasReceipt
          ? [{ type: 'text', text: 'I have asked the researcher, and will tell you what it finds.' }]
          : [{ type: 'tool-call', toolCallId: crypto.randomUUID(), toolName: 'delegate', input }],
        finishReason: { unified: hasReceipt ? 'stop' : 'tool-calls', raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}
