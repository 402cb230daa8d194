// The build points `#core` at the module with files (Node) or without (browsers and Workers).

import * as bindings from '#core/core.js';
import loadModule from '#core/module';

let isLoaded = false;

/** The core, compiled at first use so that importing the package stays cheap. */
export function core(): typeof bindings {
  if (!isLoaded) {
    bindings.initSync({ module: loadModule() });
    isLoaded = true;
  }
  return bindings;
}
