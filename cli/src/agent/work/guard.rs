//! Kills a program and all that it started, even if the worker has been killed outright and can do nothing.
//!
//! A small process waits on a pipe from the worker, which the system closes however the worker ends.

use std::io::{self, ErrorKind, Write};
use std::process::{Child, Command, Stdio};

/// Kills the process group. Where `/proc` lists children it also follows those that left the group, as `timeout` and
/// `setsid` do, stopping each first so that it starts no more. It lists them all beforehand too: if the worker dies
/// just after a stop, the system hangs up on the group, and the dead list no children.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
each_child() {
  for list in /proc/"$1"/task/*/children; do
    children=
    read -r children <"$list"
    for child in $children; do "$2" "$child"; done
  done
}
note() {
  known="$known $1"
  each_child "$1" note
}
end() {
  kill -s STOP "$1"
  each_child "$1" end
  kill -s KILL -- "-$1"
  kill -s KILL "$1"
}
read -r program || exit
read -r _
note "$program"
for process in $known; do end "$process"; done
"#;

/// Dropping it kills what it watches.
pub struct Guard {
    shell: Option<Child>,
    program: Option<u32>,
}

impl Guard {
    /// Where there is no shell, as in a bare container, only a worker that lives can kill its programs.
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // A signal to the worker's whole group must spare it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self { shell: None, program: None }),
            shell => Ok(Self { shell: Some(shell?), program: None }),
        }
    }

    /// The program must lead a process group.
    pub fn watch(&mut self, program: Option<u32>) {
        self.program = program;
        if let Some((pipe, program)) = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut()).zip(program) {
            let _ = pipe.write_all(format!("{program}\n").as_bytes());
        }
    }

    pub fn kill_all(&mut self) {
        // Waiting closes the pipe. It takes a moment, and the run must not be given back before it is over.
        let has_killed = self.shell.take().is_some_and(|mut shell| shell.wait().is_ok_and(|end| end.code().is_some()));
        kill_group(self.program.take().filter(|_| !has_killed));
    }

    /// Leaves alone whatever still runs.
    pub fn dismiss(&mut self) {
        self.program = None;
        if let Some(mut shell) = self.shell.take() {
            let _ = shell.kill().and_then(|()| shell.wait());
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.kill_all();
    }
}

#[cfg(unix)]
fn kill_group(leader: Option<u32>) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = leader.and_then(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_group(_leader: Option<u32>) {}
