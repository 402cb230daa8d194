//! A stream that knows when it last heard its peer, and counts the message that is on its way in.

use std::io::{ErrorKind, Result};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::load::Load;

pub struct Metered<S> {
    stream: S,
    load: Arc<Load>,
    heard_at: Instant,
    /// When the first bytes of an unfinished message came, and how many have.
    partial: Option<(Instant, usize)>,
}

impl<S> Metered<S> {
    pub fn new(stream: S, load: Arc<Load>) -> Self {
        Self { stream, load, heard_at: Instant::now(), partial: None }
    }

    pub fn silence(&self) -> Duration {
        self.heard_at.elapsed()
    }

    pub fn message_time(&self) -> Duration {
        self.partial.map_or(Duration::ZERO, |(since, _)| since.elapsed())
    }

    pub fn end_message(&mut self) {
        self.load.end_message(self.partial.take().map_or(0, |(_, bytes)| bytes));
    }
}

impl<S> Drop for Metered<S> {
    fn drop(&mut self) {
        self.end_message();
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        let (count, now) = (buffer.filled().len() - before, Instant::now());
        let (since, earlier) = self.partial.unwrap_or((now, 0));
        (self.heard_at, self.partial) = (now, Some((since, earlier + count)));
        Poll::Ready(if self.load.add_to_message(earlier, count) { Ok(()) } else { Err(ErrorKind::OutOfMemory.into()) })
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
