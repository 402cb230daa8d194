// Bundles the package from `src` and the generated bindings, after tsc has written the declarations.
//
// In package.json's `exports`, `module` comes before `require`. Bundlers set it and Jest does not, so a `require` in
// a page gets the browser's build, and one in Jest's jsdom environment gets Node's.

import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('.', import.meta.url)));

const wasmPath = (platform) => `src/generated/${platform}/core_bg.wasm`;
const base64 = (platform) => readFileSync(wasmPath(platform), 'base64');

// Each is the source of `#core/module`. Inlined WebAssembly leaves no file for a bundler or a runtime to lose.
const loaders = {
  node: `export default () => Buffer.from(encoded, 'base64'); const encoded = '${base64('node')}';`,
  browser: `export default () => {
    const text = atob(encoded);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
    return bytes;
  };
  const encoded = '${base64('browser')}';`,
  // A Worker may not compile bytes, only import a module.
  workerd: `import compiled from './workerd.wasm'; export default () => compiled;`,
};

// `ws` requires Node's modules, which an ES module can only import.
const importedBuiltins = {
  name: 'imported-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\w+$/ }, ({ path }) => (builtinModules.includes(path) ? { path, namespace: 'node' } : null));
    onLoad({ filter: /./, namespace: 'node' }, ({ path }) => ({
      contents: `import builtin from 'node:${path}'; module.exports = builtin;`,
    }));
  },
};
const withWs = {
  // Leaves out its optional native add-ons.
  define: { 'process.env.WS_NO_BUFFER_UTIL': 'true', 'process.env.WS_NO_UTF_8_VALIDATE': 'true' },
  footer: { js: `/*! This file includes ws.\n\n${readFileSync('../node_modules/ws/LICENSE', 'utf8')}*/` },
};

// A client from `sortroom/testing` must be of the class that `sortroom` exports.
const importing = (library) => ({
  name: 'library',
  setup: ({ onResolve }) => onResolve({ filter: /^\.\.\/index\.js$/ }, () => ({ path: library, external: true })),
});

function bundle(entry, outfile, runtime, options = {}) {
  const platform = runtime === 'node' ? 'node' : 'browser';
  const loader = {
    name: 'loader',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^#core\/module$/ }, () => ({ path: runtime, namespace: 'loader' }));
      onLoad({ filter: /./, namespace: 'loader' }, () => ({ contents: loaders[runtime] }));
    },
  };
  return build({
    absWorkingDir: process.cwd(),
    entryPoints: [entry],
    outfile: `dist/${outfile}`,
    format: outfile.endsWith('.cjs') ? 'cjs' : 'esm',
    platform,
    target: 'es2022',
    bundle: true,
    alias: {
      '#core': `./src/generated/${platform}`,
      '#web-socket': runtime === 'node' ? './src/node/web-socket.ts' : './src/web-socket.ts',
    },
    external: ['./workerd.wasm'],
    plugins: [loader],
    tsconfigRaw: {},
    ...options,
  });
}

await Promise.all([
  bundle('src/index.ts', 'node.js', 'node', { external: ['./ws.js'] }),
  bundle('src/node/ws.ts', 'ws.js', 'node', { ...withWs, plugins: [importedBuiltins] }),
  bundle('src/node/commonjs.ts', 'node.cjs', 'node', { ...withWs, inject: ['src/node/globals.ts'] }),
  bundle('src/index.ts', 'browser.js', 'browser'),
  bundle('src/index.ts', 'workerd.js', 'workerd'),
  bundle('src/node/http.ts', 'node-http.js', 'node'),
  bundle('src/node/http.ts', 'node-http.cjs', 'node'),
  bundle('src/node/testing.ts', 'testing.js', 'node', { plugins: [importing('./node.js')] }),
  bundle('src/node/testing.ts', 'testing.cjs', 'node', {
    plugins: [importing('./node.cjs')],
    define: { 'import.meta.url': '__filename' },
  }),
]);
cpSync(wasmPath('browser'), 'dist/workerd.wasm');

// TypeScript takes a declaration's module format from the nearest package.json.
cpSync('dist/types', 'dist/types-cjs', { recursive: true });
writeFileSync('dist/types-cjs/package.json', '{ "type": "commonjs" }\n');
