// `node npm/shrink/index.mjs MODULE.wasm` rewrites a module that has its functions' names, so that it gzips smaller.

import { readFileSync, writeFileSync } from 'node:fs';
import binaryen from 'binaryen';
import { orderByLikeness } from './order.mjs';
import { blankLocations, trapAtOnce } from './panics.mjs';
import { withNames } from './sections.mjs';

binaryen.setOptimizeLevel(2);
binaryen.setShrinkLevel(2);
binaryen.setDebugInfo(false);
binaryen.setOneCallerInlineMaxSize(0);
// The first kilobyte is the far end of the stack.
binaryen.setLowMemoryUnused(true);

function optimised(bytes) {
  const module = binaryen.readBinary(blankLocations(bytes));
  trapAtOnce(module);
  module.optimize();
  module.runPasses(['flatten', 'rereloop']);
  module.optimize();
  module.optimize();
  // The most called come first, so that ties in likeness keep them together.
  module.runPasses(['dae-optimizing', 'reorder-functions']);
  return module.emitBinary();
}

function reordered(bytes) {
  const names = [];
  for (const [place, index] of orderByLikeness(bytes).entries()) names[index] = `f${String(place).padStart(6, '0')}`;
  const module = binaryen.readBinary(withNames(bytes, names));
  module.runPasses(['reorder-functions-by-name', 'strip-target-features']);
  return module.emitBinary();
}

const path = process.argv[2];
writeFileSync(path, reordered(optimised(readFileSync(path))));
