// What the benchmarks send.

export const SUMMARY = 'x'.repeat(200);
/** 100 KB, with as many escapes as real text has. */
export const LARGE_BODY = 'A line of a log, "quoted".\n'.repeat(3700);
