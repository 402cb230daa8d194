// The Node worker of trees.bench.mjs, each of whose handlers waits for a person.

import { PostOffice } from 'sortroom';

const [url, token, waiting] = process.argv.slice(2);
const handler = ({ summary }, run) => run.ask({ to: 'human', summary });
await new PostOffice({ url, token, throws: true }).work(handler, { concurrency: 64, maxWaiting: 2 * waiting });
