//! `sortroom-bindgen MODULE.wasm FOLDER` writes the JavaScript bindings for a module.
//!
//! The generator must be the very version of the `wasm-bindgen` crate. Built from the same lock file, it always is.

/// The generated code copies ASCII into the module one character at a time, and leaves only the rest to `encodeInto`.
/// That is quicker for a word, but many times slower for a message.
const COPY_LOOP: &str = "for (; offset < len; offset++)";

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder] = arguments.as_slice() else { anyhow::bail!("usage: sortroom-bindgen MODULE.wasm FOLDER") };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("core")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        // The browser's module is shrunk by its functions' names.
        .remove_name_section(!folder.ends_with("browser"))
        .remove_producers_section(true)
        .generate(folder)?;

    let path = std::path::Path::new(folder).join("core.js");
    let glue = std::fs::read_to_string(&path)?;
    anyhow::ensure!(glue.matches(COPY_LOOP).count() == 1, "the generator no longer copies text as it did");
    Ok(std::fs::write(path, glue.replace(COPY_LOOP, &format!("if (len <= 64) {COPY_LOOP}")))?)
}
