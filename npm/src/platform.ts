// What the core asks of any JavaScript runtime.

export function environmentVariable(name: string): string | undefined {
  return globalThis.process?.env?.[name];
}

const pool = new Uint32Array(1024);
let unused = 0;

export function randomWord(): number {
  if (unused === 0) unused = crypto.getRandomValues(pool).length;
  return pool[--unused] as number;
}
