import * as sortroom from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { expect, test } from 'vitest';
import { withFiles } from './files.mjs';

const job = JSON.parse(process.env.JOB);

test('sends and reads', { timeout: 60_000 }, async () => {
  expect(await withFiles(sortroom, nodeHttp, job)).toBe(job.digest);
});
