// Launches a headless Chromium: the one that `CHROMIUM` names, else the one on PATH.

import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

// Without these, Chromium calls its maker's hosts as it starts.
const args = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** Returns a Playwright `Browser` with a new, empty profile. The caller closes it. */
export function launchBrowser() {
  const executablePath =
    process.env.CHROMIUM || execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args });
}
