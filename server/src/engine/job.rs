//! A request, and the way back to whoever sent it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use futures_channel::{mpsc, oneshot};

use crate::call::{Calls, Request};
use crate::load::Reservation;
use crate::refusal::Reply;
use crate::store::TokenHash;

pub struct Job {
    pub(super) token: TokenHash,
    pub(super) calls: Calls,
    reply_to: ReplyTo,
    /// Without one, its memory is not counted.
    pub(crate) reservation: Option<Arc<Reservation>>,
}

enum ReplyTo {
    Caller(oneshot::Sender<Reply>),
    Socket(Route),
}

/// The way to one request's place on a socket.
#[derive(Clone)]
pub(crate) struct Route {
    pub id: u32,
    pub outbox: mpsc::UnboundedSender<Outgoing>,
    /// For a read that waits or stands.
    pub hold: Option<Arc<Hold>>,
}

/// What a socket can change about a read that the engine has.
#[derive(Default)]
pub(crate) struct Hold {
    pub is_withdrawn: AtomicBool,
    /// For a standing read, how many more bytes of pages its reader has room for.
    pub credit: Option<AtomicI64>,
}

pub(crate) struct Outgoing {
    pub id: u32,
    pub hold: Option<Arc<Hold>>,
    pub content: Content,
    /// Counts the content until it has been written.
    pub reservation: Option<Arc<Reservation>>,
}

pub(crate) enum Content {
    Reply(Reply),
    Page(String),
    /// A standing read that has run out of credit. The socket submits it again when there is more.
    Paused(Box<Job>),
}

impl Job {
    /// Dropping the receiver withdraws a read that is waiting.
    pub fn new(token: &str, request: Request) -> (Self, oneshot::Receiver<Reply>) {
        let (reply_to, reply) = oneshot::channel();
        (
            Self {
                token: TokenHash::of(token),
                calls: request.0,
                reply_to: ReplyTo::Caller(reply_to),
                reservation: None,
            },
            reply,
        )
    }

    pub(crate) fn on_socket(token: TokenHash, request: Request, route: Route, reservation: Arc<Reservation>) -> Self {
        Self { token, calls: request.0, reply_to: ReplyTo::Socket(route), reservation: Some(reservation) }
    }

    fn hold(&self) -> Option<&Hold> {
        if let ReplyTo::Socket(route) = &self.reply_to { route.hold.as_deref() } else { None }
    }

    /// None unless it is a standing read.
    pub(super) fn credit(&self) -> Option<i64> {
        Some(self.hold()?.credit.as_ref()?.load(Relaxed))
    }

    pub(super) fn is_abandoned(&self) -> bool {
        match &self.reply_to {
            ReplyTo::Caller(caller) => caller.is_canceled(),
            ReplyTo::Socket(route) => {
                route.outbox.is_closed() || self.hold().is_some_and(|hold| hold.is_withdrawn.load(Relaxed))
            }
        }
    }

    pub(super) fn answer(self, reply: impl Into<Reply>) {
        match self.reply_to {
            ReplyTo::Caller(caller) => drop(caller.send(reply.into())),
            ReplyTo::Socket(route) => route.send(Content::Reply(reply.into()), self.reservation),
        }
    }

    /// Sends a standing read's page, and gives the job back unless that has spent its credit.
    pub(super) fn push(self, page: String, reservation: Option<Arc<Reservation>>) -> Option<Self> {
        let ReplyTo::Socket(route) = &self.reply_to else { return None };
        let spent = page.len() as i64;
        let left = self.hold()?.credit.as_ref()?.fetch_sub(spent, Relaxed) - spent;
        route.send(Content::Page(page), reservation);
        if left > 0 {
            return Some(self);
        }
        route.clone().send(Content::Paused(Box::new(self)), None);
        None
    }
}

impl Route {
    pub fn send(&self, content: Content, reservation: Option<Arc<Reservation>>) {
        let _ = self.outbox.unbounded_send(Outgoing { id: self.id, hold: self.hold.clone(), content, reservation });
    }
}
