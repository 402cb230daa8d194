// As much of WebAssembly's binary format as Binaryen does not give access to.

export const CODE = 10;
export const DATA = 11;

/** A cursor at the start of a section's contents. */
export function readSection(bytes, id) {
  let at = 8;
  const byte = () => bytes[at++];
  const number = () => {
    const first = byte();
    return first < 128 ? first : first - 128 + 128 * number();
  };
  const sized = () => {
    const length = number();
    at += length;
    return bytes.subarray(at - length, at);
  };
  while (byte() !== id) sized();
  number();
  return { byte, number, sized };
}

const number = (value) => (value < 128 ? [value] : [128 + (value % 128), ...number(value >> 7)]);
const sized = (bytes) => [...number(bytes.length), ...bytes];
const text = (name) => sized(Buffer.from(name));

/** The module with a section that names its own functions. */
export function withNames(bytes, names) {
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(bytes)).filter(({ kind }) => kind === 'function');
  const entries = names.flatMap((name, index) => [...number(imported.length + index), ...text(name)]);
  const section = [0, ...sized([...text('name'), 1, ...sized([...number(names.length), ...entries])])];
  return Buffer.concat([bytes, Buffer.from(section)]);
}
