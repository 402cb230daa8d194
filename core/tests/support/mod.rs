use sortroom_core::environment::Environment;

/// No variables and no files.
pub struct Nothing;

impl Environment for Nothing {
    fn var(&self, _: &str) -> Option<String> {
        None
    }

    fn user_folder(&self) -> Option<String> {
        None
    }

    fn read_file(&self, _: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(None)
    }
}
