//! State that anyone may change, and that one task waits on.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use crate::host::lock;

#[derive(Default)]
pub(super) struct Watched<T>(Mutex<(T, Option<Waker>)>);

impl<T> Watched<T> {
    pub fn new(state: T) -> Self {
        Self(Mutex::new((state, None)))
    }

    pub fn look<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&lock(&self.0).0)
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut guard = lock(&self.0);
        let (result, waker) = (change(&mut guard.0), guard.1.take());
        drop(guard);
        waker.into_iter().for_each(Waker::wake);
        result
    }

    /// Only the task that polled this last is woken.
    pub fn once(&self, is_so: impl Fn(&T) -> bool) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            let (state, waker) = &mut *lock(&self.0);
            if is_so(state) {
                return Poll::Ready(());
            }
            *waker = Some(context.waker().clone());
            Poll::Pending
        })
    }
}
