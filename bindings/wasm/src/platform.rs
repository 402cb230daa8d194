//! Variables, settings files and randomness, from JavaScript.

use sortroom_core::environment::Environment;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../../platform.js")]
extern "C" {
    #[wasm_bindgen(js_name = environmentVariable)]
    fn environment_variable(name: &str) -> Option<String>;
    #[wasm_bindgen(js_name = randomWord)]
    fn random_word() -> u32;
}

#[cfg(feature = "node")]
#[wasm_bindgen(raw_module = "../../node/settings.js")]
extern "C" {
    #[wasm_bindgen(js_name = userFolder)]
    fn user_folder() -> Option<String>;
    #[wasm_bindgen(js_name = readSettingsFile, catch)]
    fn read_settings_file(path: &str) -> Result<Option<Vec<u8>>, JsValue>;
}

pub fn random() -> u64 {
    u64::from(random_word()) << 32 | u64::from(random_word())
}

pub struct JsEnvironment;

impl Environment for JsEnvironment {
    const HAS_FILES: bool = cfg!(feature = "node");

    fn var(&self, name: &str) -> Option<String> {
        environment_variable(name)
    }

    #[cfg(feature = "node")]
    fn user_folder(&self) -> Option<String> {
        user_folder()
    }

    #[cfg(feature = "node")]
    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        read_settings_file(path).map_err(|thrown| thrown.as_string().unwrap_or_default())
    }

    #[cfg(not(feature = "node"))]
    fn user_folder(&self) -> Option<String> {
        None
    }

    #[cfg(not(feature = "node"))]
    fn read_file(&self, _path: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(None)
    }
}
