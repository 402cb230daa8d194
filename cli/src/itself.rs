//! How this command runs itself, now or from another program's settings.

use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result};

static WORDS: OnceLock<Vec<String>> = OnceLock::new();

/// For a package that carries the command inside another executable: the program and arguments that start it.
pub fn set_launcher(words: Vec<String>) {
    let _ = WORDS.set(words);
}

/// The first answer is kept, since a running executable has no path once an upgrade has replaced it.
pub fn words() -> Result<Vec<String>> {
    if let Some(words) = WORDS.get() {
        return Ok(words.clone());
    }
    let path = std::env::current_exe().context("cannot find the sortroom program")?;
    let path = path.to_str().context("the path of the sortroom program is not UTF-8")?;
    Ok(WORDS.get_or_init(|| vec![path.into()]).clone())
}

/// A command that outlives this process and its terminal, and holds none of its streams open.
pub fn detached() -> Result<Command> {
    let words = words()?;
    let (program, arguments) = words.split_first().context("the launcher is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    leave_terminal(&mut command);
    Ok(command)
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no stable way to start a session")]
fn leave_terminal(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which allocates nothing and takes no lock.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || Ok(rustix::process::setsid().map(drop)?));
    }
}

#[cfg(windows)]
fn leave_terminal(command: &mut Command) {
    const DETACHED_PROCESS: u32 = 8;
    std::os::windows::process::CommandExt::creation_flags(command, DETACHED_PROCESS);
}
