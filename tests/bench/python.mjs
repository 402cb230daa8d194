import { fileURLToPath } from 'node:url';
import { launch } from '../support/office.mjs';
import { ROUND_MS } from './measure.mjs';

/** Starts sends.py. `rate` runs one round of one of its contenders. */
export function startPython(url, token, thread, redisPort = 0) {
  const script = fileURLToPath(new URL('sends.py', import.meta.url));
  const python = launch('python', [script, url, token, thread, `${redisPort}`, `${ROUND_MS}`]);
  async function rate(contender, to) {
    python.stdin.write(`${contender} ${to}\n`);
    return Number(await python.nextLine());
  }
  return { rate, stop: python.stop };
}
