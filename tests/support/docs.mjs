// Runs the examples on a page of the manual.

import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';

const interpreters = {
  js: (code) => [process.execPath, ['--input-type=module', '--eval', code]],
  python: (code) => ['python', ['-c', code]],
  sh: (code) => ['bash', ['-e', '-c', code]],
};

/** The text of each fenced block in that language. `page` is a path in the checkout. */
export function examples(page, language) {
  const text = readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms'))].map((match) => match[1]);
}

/** What the example prints. */
export async function runExample(page, language, { index = 0, env = {} } = {}) {
  const [command, args] = interpreters[language](examples(page, language)[index]);
  return (await promisify(execFile)(command, args, { env: { ...process.env, ...env } })).stdout;
}
