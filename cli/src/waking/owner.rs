//! The coding agent's process. One that is killed runs no last hook, so a waiter watches it.

use std::path::PathBuf;

#[cfg(unix)]
const SHELLS: [&str; 7] = ["sh", "ash", "bash", "dash", "fish", "ksh", "zsh"];

/// The parent, or the parent's if that is only the shell that runs the hook. Without `/proc` it is the parent: the
/// shells of macOS put a lone command in their own place.
#[cfg(unix)]
pub fn find() -> u32 {
    let mut pid = std::os::unix::process::parent_id();
    while let Some(parent) = status(pid, "PPid:").and_then(|pid| pid.parse().ok()).filter(|_| is_wrapper(pid)) {
        pid = parent;
    }
    pid
}

/// A shell whose command is our hook.
#[cfg(unix)]
fn is_wrapper(pid: u32) -> bool {
    let words = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let is_shell = status(pid, "Name:").is_some_and(|name| SHELLS.contains(&name.as_str()));
    is_shell && String::from_utf8_lossy(&words).contains(" session ")
}

#[cfg(unix)]
pub fn is_alive(pid: u32) -> bool {
    let process = pid.try_into().ok().and_then(rustix::process::Pid::from_raw);
    process.is_some_and(|process| rustix::process::test_kill_process(process) != Err(rustix::io::Errno::SRCH))
        && !status(pid, "State:").is_some_and(|state| state.starts_with('Z'))
}

#[cfg(unix)]
fn status(pid: u32, field: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().into()))
}

pub fn program(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// On Windows only the last hook ends a waiter.
#[cfg(not(unix))]
pub fn find() -> u32 {
    0
}

#[cfg(not(unix))]
pub fn is_alive(_: u32) -> bool {
    true
}
