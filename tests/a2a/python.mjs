// Programs on the official Python SDK. `./dev` installs each version in an environment of its own.

import { fileURLToPath } from 'node:url';
import { launch } from '../support/office.mjs';

export const pythonOf = (version) => `${process.env.SORTROOM_CACHE}/a2a-${version}/bin/python`;

export function startPython(version, script, ...args) {
  return launch(pythonOf(version), [fileURLToPath(new URL(`python/${script}`, import.meta.url)), ...args.map(String)]);
}

/** An agent on the official server. `log` fills with what happens to it. */
export async function startAgent({ version = '1.0', binding = 'JSONRPC', streams = true, port = 0 } = {}) {
  const child = startPython(version, 'agent.py', port, binding, streams);
  const [ready, log] = [JSON.parse(await child.nextLine()), []];
  (async () => {
    for await (const line of child.lines) log.push(JSON.parse(line));
  })();
  return { port: ready.port, url: `http://127.0.0.1:${ready.port}`, log, stop: child.stop };
}
