//! A client's way to the network that starts the local post office when it finds that gone.

use std::sync::Arc;

use anyhow::Result;
use sortroom::{Options, PostOffice, ProcessEnvironment, TokioHost};
use sortroom_core::host::{BoxFuture, Failure, Host, HttpReply, HttpRequest};
use sortroom_core::postoffice::{CALL_PATH, Client, Sockets};

use super::Record;
use crate::home::Home;

pub struct Reviving {
    inner: Arc<TokioHost>,
    home: Home,
}

impl Reviving {
    pub fn new(home: Home) -> Self {
        Self { inner: Arc::default(), home }
    }
}

/// As `PostOffice::new`, on this host.
pub fn office(options: Options) -> PostOffice {
    match Home::find() {
        Ok(home) => Client::new(Arc::new(Reviving::new(home)), ProcessEnvironment, options).into(),
        Err(_) => PostOffice::new(options),
    }
}

/// Says whether another try is worth while.
async fn revive_for(home: &Home, call_url: &str) -> Result<bool> {
    let record = Record::read(home)?;
    if record.is_stopped || !call_url.strip_suffix(CALL_PATH).is_some_and(|url| record.is_at(url)) {
        return Ok(false);
    }
    // With a process in between, the server is not our child, and a coding agent that ends our tree spares it.
    let mut command = tokio::process::Command::from(crate::itself::detached()?);
    Ok(command.arg("revive").env("SORTROOM_HOME", &home.0).status().await?.success())
}

impl Host for Reviving {
    fn send(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpReply, Failure>> {
        let (inner, home) = (self.inner.clone(), self.home.clone());
        Box::pin(async move {
            let reply = inner.send(request.clone()).await;
            if matches!(reply, Err(Failure::NotSent(_))) && revive_for(&home, &request.url).await.unwrap_or(false) {
                return inner.send(request).await;
            }
            reply
        })
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.inner.sleep(ms)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.inner.spawn(task);
    }

    fn now_ms(&self) -> u64 {
        self.inner.now_ms()
    }

    fn steady_ms(&self) -> u64 {
        self.inner.steady_ms()
    }

    fn random(&self) -> u64 {
        self.inner.random()
    }

    fn sockets(&self) -> Option<Arc<Sockets>> {
        self.inner.sockets()
    }
}
