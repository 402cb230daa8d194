// Node 20 has no WebSocket, and that of later versions cannot be unreferenced, so Node uses the `ws` package.

import { type Open, open as openOnPlatform } from '../web-socket.js';

export const holdsProcess: boolean = 'Bun' in globalThis || 'Deno' in globalThis;

// Loaded late, since it takes longer to load than this whole package.
export const open: Open | undefined = holdsProcess
  ? openOnPlatform
  : async (...given) => (await import('./ws.js')).open(...given);
