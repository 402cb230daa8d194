import type { Callback } from '../driver.js';
import type { ChatMessage, ToolCallUpdate } from '../wire.js';

type StoredThread = { messages: ReadonlyArray<object> } | null | undefined;

/**
 * The host's own record of its chats. Each method may be sync or async.
 *
 * If several processes share it, make `(threadId, runId)` unique among its messages.
 */
export interface AgentStore {
  /** The thread's messages, each with the `runId` that it was appended with, or nothing if the thread is gone. */
  getThread(threadId: string): StoredThread | PromiseLike<StoredThread>;
  updateToolCall(update: ToolCallUpdate): unknown;
  appendMessage(message: ChatMessage): unknown;
}

/** @internal Only what the core needs crosses into it, since a store's own rows may not be JSON. */
export function storeCallbacks(store: AgentStore): Record<string, Callback> {
  for (const method of ['getThread', 'updateToolCall', 'appendMessage'] as const) {
    if (typeof store?.[method] !== 'function') throw new TypeError(`The store has no method ${method}.`);
  }
  return {
    async runIds(threadId: string) {
      const thread = await store.getThread(threadId);
      return thread?.messages.flatMap(({ runId }: { runId?: unknown }) => (typeof runId === 'string' ? runId : []));
    },
    async updateToolCall(update: ToolCallUpdate) {
      await store.updateToolCall(update);
    },
    async appendMessage(message: ChatMessage) {
      await store.appendMessage(message);
    },
  };
}
