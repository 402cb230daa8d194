// Bundles the package from `src` and the generated bindings. The WebAssembly is inlined, so that no bundler or
// runtime has to find a file.

import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = fileURLToPath(new URL('.', import.meta.url));

function bundle(entry, outfile, platform) {
  return build({
    absWorkingDir: here,
    entryPoints: [entry],
    outfile: `dist/${outfile}`,
    format: outfile.endsWith('.cjs') ? 'cjs' : 'esm',
    platform,
    target: 'es2022',
    bundle: true,
    alias: { '#core': `./src/generated/${platform}` },
    loader: { '.wasm': 'binary' },
    tsconfigRaw: {},
  });
}

await Promise.all([
  bundle('src/index.ts', 'node.js', 'node'),
  bundle('src/index.ts', 'node.cjs', 'node'),
  bundle('src/index.ts', 'browser.js', 'browser'),
  bundle('src/node/http.ts', 'node-http.js', 'node'),
  bundle('src/node/http.ts', 'node-http.cjs', 'node'),
]);
