declare module '#core/module' {
  /** The build supplies this, in the form that each platform can load. */
  export default function loadModule(): BufferSource | WebAssembly.Module;
}
