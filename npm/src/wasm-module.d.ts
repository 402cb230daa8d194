declare module '*.wasm' {
  const module: BufferSource | WebAssembly.Module;
  export default module;
}
