//! A stream that gives up on a peer that is too slow to take its reply.

use std::io::{ErrorKind, IoSlice, Result};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Interval, interval};

use crate::load::Load;

/// While other replies wait for room, a reader gets only this long.
const TIMEOUT_WHEN_CROWDED: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(250);

pub struct WriteTimeout<S> {
    stream: S,
    timeout: Duration,
    load: Arc<Load>,
    /// From when a write first had to wait until the whole reply is out, so that taking a trickle does not help.
    stall: Option<(Instant, Box<Interval>)>,
}

impl<S: Unpin> WriteTimeout<S> {
    pub fn new(stream: S, timeout: Duration, load: Arc<Load>) -> Self {
        Self { stream, timeout, load, stall: None }
    }

    fn timed<T>(
        &mut self,
        context: &mut Context,
        write: impl FnOnce(Pin<&mut S>, &mut Context) -> Poll<Result<T>>,
    ) -> Poll<Result<T>> {
        if let Poll::Ready(result) = write(Pin::new(&mut self.stream), context) {
            return Poll::Ready(result);
        }
        let (since, checks) = self.stall.get_or_insert_with(|| (Instant::now(), Box::new(interval(CHECK_EVERY))));
        loop {
            ready!(checks.poll_tick(context));
            let waited = since.elapsed();
            if waited >= self.timeout || (waited >= TIMEOUT_WHEN_CROWDED && !self.load.has_room_for_replies()) {
                return Poll::Ready(Err(ErrorKind::TimedOut.into()));
            }
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for WriteTimeout<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WriteTimeout<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        self.timed(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, context: &mut Context, slices: &[IoSlice]) -> Poll<Result<usize>> {
        self.timed(context, |stream, context| stream.poll_write_vectored(context, slices))
    }

    /// Without this, hyper would copy each reply into a buffer that no reservation counts.
    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// hyper flushes only when it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        let flushed = ready!(self.timed(context, S::poll_flush));
        self.stall = None;
        Poll::Ready(flushed)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        self.timed(context, S::poll_shutdown)
    }
}
