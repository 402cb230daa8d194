//! Whether an HTTP connection has a request under way.

use axum::body::Body;
use axum::response::Response;
use http_body_util::BodyExt;
use tokio::sync::watch;

use super::places::Places;

#[derive(Default)]
pub struct Activity(watch::Sender<Requests>);

#[derive(Clone, Copy, Default)]
struct Requests {
    begun: u64,
    ended: u64,
}

/// A request, from its head until this is dropped.
pub struct UnderWay(watch::Sender<Requests>);

impl Activity {
    pub fn begin(&self) -> UnderWay {
        self.0.send_modify(|requests| requests.begun += 1);
        UnderWay(self.0.clone())
    }

    pub fn has_had_none(&self) -> bool {
        self.0.borrow().begun == 0
    }

    /// Ends when the connection's place is wanted, which it can be only between requests.
    pub async fn wanted(&self, places: &Places) {
        let mut changes = self.0.subscribe();
        loop {
            let Requests { begun, ended } = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = places.wanted(), if begun == ended => return,
            }
        }
    }
}

impl UnderWay {
    /// Hands it to the reply's body, which may be a stream that goes on for long.
    pub fn until_sent(self, reply: Response) -> Response {
        reply.map(|body| {
            Body::new(body.map_err(move |error| {
                let _held = &self;
                error
            }))
        })
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.0.send_modify(|requests| requests.ended += 1);
    }
}
