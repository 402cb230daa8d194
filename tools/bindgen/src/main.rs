//! `sortroom-bindgen MODULE.wasm FOLDER` writes the JavaScript bindings for a module.
//!
//! The generator must be the very version of the `wasm-bindgen` crate. Built from the same lock file, it always is.

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder] = arguments.as_slice() else { anyhow::bail!("usage: sortroom-bindgen MODULE.wasm FOLDER") };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("core")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(folder)
}
