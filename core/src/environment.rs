//! Where settings come from: variables and small files, both supplied by the shell.

/// The process's surroundings. A browser has none, and answers `None` throughout.
pub trait Environment: Send + Sync + 'static {
    /// Where this is false, the YAML parser and the text decoders are left out of the build.
    const HAS_FILES: bool = true;

    fn var(&self, name: &str) -> Option<String>;
    /// The user's own folder, `~`.
    fn user_folder(&self) -> Option<String>;
    /// A whole file, `None` if there is no such file, or why it cannot be read.
    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>, String>;
}

/// A variable without the white space around it. An empty one counts as unset.
pub fn setting(environment: &impl Environment, name: &str) -> Option<String> {
    environment.var(name).as_deref().and_then(filled)
}

pub(crate) fn filled(value: &str) -> Option<String> {
    Some(value.trim()).filter(|value| !value.is_empty()).map(str::to_owned)
}

/// sortroom's home folder: `SORTROOM_HOME`, else `~/.sortroom`.
pub fn home_folder(environment: &impl Environment) -> Option<String> {
    setting(environment, "SORTROOM_HOME").or_else(|| Some(format!("{}/.sortroom", environment.user_folder()?)))
}

/// The text of a file as an editor saved it: UTF-8, or whatever its byte-order mark says.
pub fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
