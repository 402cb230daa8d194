// `node bindings/component/wrap.mjs MODULE COMPONENT` wraps the core module, which carries its WIT, as a component.

import { readFileSync, writeFileSync } from 'node:fs';
import { componentNew } from '@bytecodealliance/jco-transpile/wasm-tools';

const [module, component] = process.argv.slice(2);
writeFileSync(component, await componentNew(readFileSync(module)));
