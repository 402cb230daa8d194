import * as sortroom from 'sortroom';
import { expect, test } from 'vitest';
import { sendAndRead } from './call.mjs';

const job = JSON.parse(process.env.JOB);

test('sends and reads', { timeout: 60_000 }, async () => {
  expect(await sendAndRead(sortroom, job)).toBe(job.digest);
});
