//! The YAML configuration, in the forms in which people and editors save it.

use sortroom_core::environment::Environment;
use sortroom_core::postoffice::config::{Options, resolve};

const CLEAN: &str = "# Café\nhq:\n  url: http://127.0.0.1:9\n  token: secret\n";

struct Saved(Vec<u8>);

impl Environment for Saved {
    fn var(&self, _name: &str) -> Option<String> {
        None
    }

    fn user_folder(&self) -> Option<String> {
        Some("/user".into())
    }

    fn read_file(&self, _path: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(Some(self.0.clone()))
    }
}

#[test]
fn an_editors_encoding_and_line_ends_change_nothing() {
    let windows = format!("\u{feff}{}", CLEAN.replace('\n', " \r\n\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = CLEAN.chars().map(|character| character as u8).collect();
    for bytes in [windows.into(), utf16, latin1, CLEAN.trim_end().into()] {
        let endpoint = resolve(&Options::default(), &Saved(bytes)).unwrap();
        assert_eq!((&*endpoint.url, &*endpoint.token), ("http://127.0.0.1:9", "secret"));
    }
}

#[test]
fn what_yaml_forbids_is_named_without_quoting_the_token() {
    for (text, cause) in [
        (CLEAN.replace("  ", "\t"), "not tabs"),
        (CLEAN.replace("token: ", "token:\u{a0}"), "no-break space"),
        (format!("```yaml\n{CLEAN}```\n"), "backticks"),
    ] {
        let error = resolve(&Options::default(), &Saved(text.into())).err().unwrap().error;
        assert!(error.contains(cause) && !error.contains("secret"), "{error}");
    }
}
