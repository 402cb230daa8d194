//! The signals that end a command which would run for ever. Each is listened for from the call, not from the first
//! poll, and the call needs a runtime. One that was ignored at the start, as under `nohup`, stays ignored.

#[cfg(unix)]
pub use platform::signal_handler;
pub use platform::{hang_up, stop};

#[cfg(unix)]
mod platform {
    use std::io::Result;

    use tokio::signal::unix::{SignalKind, signal};

    /// SIGTERM or Ctrl-C.
    pub fn stop() -> Result<impl Future<Output = ()>> {
        let (terminate, interrupt) = (first(SignalKind::terminate())?, first(SignalKind::interrupt())?);
        Ok(async {
            tokio::select! {
                () = terminate => {}
                () = interrupt => {}
            }
        })
    }

    pub fn hang_up() -> Result<impl Future<Output = ()>> {
        first(SignalKind::hangup())
    }

    fn first(kind: SignalKind) -> Result<impl Future<Output = ()>> {
        let is_ignored = signal_handler(kind.as_raw_value()) == libc::SIG_IGN;
        let signals = (!is_ignored).then(|| signal(kind)).transpose()?;
        Ok(async move {
            let Some(mut signals) = signals else { return std::future::pending().await };
            signals.recv().await;
        })
    }

    /// What this process does on `signal`: `SIG_DFL`, `SIG_IGN` or a function's address.
    #[allow(unsafe_code, reason = "no safe library asks without also setting")]
    pub fn signal_handler(signal: libc::c_int) -> libc::sighandler_t {
        // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::io::Result;

    pub fn stop() -> Result<impl Future<Output = ()>> {
        let mut interrupts = tokio::signal::windows::ctrl_c()?;
        Ok(async move {
            interrupts.recv().await;
        })
    }

    pub fn hang_up() -> Result<impl Future<Output = ()>> {
        Ok(std::future::pending())
    }
}
