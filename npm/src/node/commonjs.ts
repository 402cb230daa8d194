// The entry point for `require`. Jest's jsdom environment comes here too, and it takes `fetch` away.

import { setSpareTransport, type Transport } from '../transport.js';

export * from '../index.js';

let transport: Transport | undefined;

setSpareTransport((request) => {
  // Loaded late, since `node:https` takes longer to load than this whole package.
  transport ??= (require('./http.js') as typeof import('./http.js')).nodeHttp();
  return transport(request);
});
