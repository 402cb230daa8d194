//! uniffi's own generator. Built from the same lock file as the shell, it is always of the shell's version.

fn main() {
    uniffi::uniffi_bindgen_main();
}
