//! Puts off death by SIGTERM until every worker has given back its runs, unless the program handles that signal itself.
//!
//! Python's own `signal` would serve only a worker on the main thread, and only once no handler holds the GIL.

pub use platform::{Reprieve, has_come};

#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe library can put a signal's default action back")]
mod platform {
    use std::process;
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::sync::{Arc, Mutex};

    use libc::{SIG_DFL, SIGTERM, c_int, sighandler_t};
    use pyo3::prelude::*;
    use sortroom_cli::signal_handler;
    use sortroom_core::host::lock;

    use crate::runtime::PerProcess;

    // These hold process ids, since a forked child inherits both them and the handler, but no worker.
    static REPRIEVED: AtomicU32 = AtomicU32::new(0);
    static SIGNALLED: AtomicU32 = AtomicU32::new(0);

    /// While any exists, SIGTERM is only noted. It takes effect when the last is dropped.
    pub struct Reprieve(Arc<Mutex<usize>>);

    impl Reprieve {
        pub fn new(py: Python) -> PyResult<Self> {
            static COUNT: PerProcess<Arc<Mutex<usize>>> = PerProcess::new();
            let count = COUNT.get_or_make(py, || Ok(Arc::default()))?;
            let mut held = lock(&count);
            *held += 1;
            REPRIEVED.store(process::id(), Ordering::SeqCst);
            replace_handler(SIG_DFL, ours());
            drop(held);
            Ok(Self(count))
        }
    }

    impl Drop for Reprieve {
        fn drop(&mut self) {
            let mut held = lock(&self.0);
            *held -= 1;
            if *held == 0 {
                replace_handler(ours(), SIG_DFL);
                if has_come() {
                    die();
                }
            }
        }
    }

    pub fn has_come() -> bool {
        SIGNALLED.load(Ordering::SeqCst) == process::id()
    }

    fn ours() -> sighandler_t {
        extern "C" fn note(_: c_int) {
            if REPRIEVED.load(Ordering::SeqCst) == process::id() {
                SIGNALLED.store(process::id(), Ordering::SeqCst);
            } else {
                replace_handler(ours(), SIG_DFL);
                // SAFETY: a handler may call it. The signal is held back until this one returns.
                unsafe { libc::raise(SIGTERM) };
            }
        }
        note as *const () as sighandler_t
    }

    fn replace_handler(old: sighandler_t, new: sighandler_t) {
        if signal_handler(SIGTERM) == old {
            // SAFETY: `new` is the default action or `note`, which does only what a handler may.
            unsafe { libc::signal(SIGTERM, new) };
        }
    }

    fn die() -> ! {
        // SAFETY: neither call touches memory. The first process of a container outlives the signal, so it exits.
        unsafe {
            libc::raise(SIGTERM);
            libc::_exit(128 + SIGTERM)
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use pyo3::prelude::*;

    pub struct Reprieve;

    impl Reprieve {
        pub fn new(_: Python) -> PyResult<Self> {
            Ok(Self)
        }
    }

    pub fn has_come() -> bool {
        false
    }
}
