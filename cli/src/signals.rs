//! The signals that end a command which would run for ever. Each is listened for from the call, not from the first
//! poll, and the call needs a runtime.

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
        let mut signals = signal(kind)?;
        Ok(async move {
            signals.recv().await;
        })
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
