// The files that settings come from.

import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { describe } from '../thrown.js';

export function userFolder(): string | undefined {
  try {
    return homedir();
  } catch {
    // A container's user may have no entry in the password file.
    return undefined;
  }
}

export function readSettingsFile(path: string): Uint8Array | undefined {
  try {
    return readFileSync(path);
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw describe(thrown);
  }
}
