// A panic traps, and its words go nowhere. So the module needs neither the code that writes them nor their places.

import binaryen from 'binaryen';
import { DATA, readSection } from './sections.mjs';

const PANICS = /^core(\[\w+\])?::(panicking::|cell::panic_|(option|result|slice|str)::[\w:]*_fail(ed)?(::h\w+)?$)/;
// Only a panic prints these in their `Debug` form.
const PANIC_DETAILS = /^<(\S*(Error|Canceled|Range<usize>)|&?(u8|usize|bool|char|\(\))) as core\S*::fmt::Debug>::fmt/;
const SOURCE_PATH = /^[ -~]+[/\\][\w-]+\.rs\0$/;

export function trapAtOnce(module) {
  for (let index = 0; index < module.getNumFunctions(); index += 1) {
    const found = module.getFunctionByIndex(index);
    const { name } = binaryen.getFunctionInfo(found);
    if (PANICS.test(name) || PANIC_DETAILS.test(name.replaceAll('\\20', ' ')))
      binaryen.Function.setBody(found, module.unreachable());
  }
}

/** Zeroes each `core::panic::Location` (a path's address and length, a line and a column), and the path. */
export function blankLocations(bytes) {
  const section = readSection(bytes, DATA);
  // The first segment holds the constants: its count, flags, `i32.const ADDRESS`, `end` and contents.
  const [, , , base, , data] = ['number', 'byte', 'byte', 'number', 'byte', 'sized'].map((part) => section[part]());
  const blanks = [];
  for (let at = 0; at + 16 <= data.length; at += 4) {
    const start = data.readUInt32LE(at) - base;
    const end = start + data.readUInt32LE(at + 4) + 1;
    if (start < 0 || end > data.length || !SOURCE_PATH.test(data.toString('latin1', start, end))) continue;
    blanks.push([start, end], [at, at + 16]);
  }
  for (const [start, end] of blanks) data.fill(0, start, end);
  return bytes;
}
