import { setTimeout as sleep } from 'node:timers/promises';
import { PostOffice } from 'sortroom';

const handler = ({ summary }, { signal }) => sleep(Math.random() * 600, `Node: ${summary}`, { signal });
throw new Error((await new PostOffice().work(handler, { concurrency: 3, leaseMs: 1000 })).error);
