// Written by `sortroom setup opencode`, and deleted by its `--remove`. It tells the agent when there is mail.

import { spawn } from 'node:child_process';

const [command, ...start] = ['sortroom', 'session'];
const WAKE = 2;

export const Sortroom = async ({ client, directory }) => {
  const subagents = new Set();
  let current;
  let introduction;

  /** Gives the exit status and all that was printed. */
  const run = (part, event, session) =>
    new Promise((resolve) => {
      const child = spawn(command, [...start, part, 'opencode']);
      let text = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (text += data));
      child.on('error', () => resolve({ text: '' })).on('close', (status) => resolve({ status, text: text.trim() }));
      child.stdin.on('error', () => {});
      child.stdin.end(JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory }));
    });
  const hook = async (event, session) => (subagents.has(session) ? '' : (await run('hook', event, session)).text);

  async function waitForMail(session) {
    await hook('Interrupt', session);
    const { status, text } = await run('wait', 'Stop', session);
    if (status !== WAKE) return;
    const { agent, model } = current.message;
    await client.session.promptAsync({
      path: { id: session },
      body: { agent, model, parts: [{ type: 'text', text }] },
    });
  }

  return {
    'chat.message': async ({ sessionID }, { message }) => {
      if (subagents.has(sessionID)) return;
      // A window shows one session at a time, and only that one is woken.
      const previous = current?.id;
      current = { id: sessionID, message };
      if (previous !== sessionID) {
        if (previous) await hook('SessionEnd', previous);
        introduction = await hook('SessionStart', sessionID);
      }
      // The system prompt must stay the same to be cached, so waiting mail is left for the end of the turn.
      await hook('UserPromptSubmit', sessionID);
    },
    'experimental.chat.system.transform': async ({ sessionID }, { system }) => {
      if (introduction && sessionID === current?.id) system.push(introduction);
    },
    'tool.execute.after': async ({ sessionID }, result) => {
      const text = await hook('PostToolUse', sessionID);
      if (!text) return;
      if (Array.isArray(result.content)) result.content.push({ type: 'text', text });
      else result.output += `\n\n${text}`;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === 'session.created' && properties.info.parentID) subagents.add(properties.info.id);
      if (type === 'session.idle' && properties.sessionID === current?.id) {
        waitForMail(current.id).catch(() => {});
      }
    },
  };
};
