// What the core asks of any JavaScript runtime.

export function environmentVariable(name: string): string | undefined {
  try {
    return globalThis.process?.env?.[name];
  } catch {
    // Deno throws for a variable that the program may not read.
    return undefined;
  }
}

const pool = new Uint32Array(1024);
let unused = 0;

export function randomWord(): number {
  if (unused === 0) unused = crypto.getRandomValues(pool).length;
  return pool[--unused] as number;
}
