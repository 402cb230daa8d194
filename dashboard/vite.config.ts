import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  build: {
    outDir: '../build/dashboard',
    emptyOutDir: true,
    modulePreload: false,
    // The package carries its WebAssembly inline.
    chunkSizeWarningLimit: 2000,
    // The command embeds the files by these names.
    rolldownOptions: { output: { entryFileNames: 'dashboard.js', assetFileNames: 'dashboard[extname]' } },
  },
});
