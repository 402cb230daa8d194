//! The client's socket on a fake clock: its timers, and servers that go silent or talk nonsense.

mod support;

use std::sync::{Arc, Mutex};

use sortroom_core::host::HttpReply;
use sortroom_core::postoffice::{Client, Error, Options, Sockets, Verb};
use sortroom_core::stepper::{Answer, Effect, EffectId, Stepper};
use support::Nothing;

/// A server that answers each POST at once, with an offer, and says on the socket only what a test tells it to.
struct Scene {
    stepper: Stepper,
    client: Client,
    now: u64,
    timers: Vec<(u64, EffectId)>,
    socket: Option<EffectId>,
    openings: Vec<u64>,
    sent: Vec<String>,
    results: Arc<Mutex<Vec<Result<String, Error>>>>,
}

impl Scene {
    fn new(adapt: fn(Sockets) -> Sockets) -> Self {
        let stepper = Stepper::default();
        let sockets = Arc::new(adapt(stepper.effects().sockets()));
        let host = stepper.effects().host_with_sockets(0, || 0, move || Some(sockets.clone()));
        let client = Client::new(host, Nothing, Options { retries: Some(0), ..Options::new("HTTPS://office", "key") });
        let (timers, openings, sent, results) = Default::default();
        Self { stepper, client, now: 0, timers, socket: None, openings, sent, results }
    }

    fn greeted(adapt: fn(Sockets) -> Sockets) -> Self {
        let mut scene = Self::new(adapt);
        scene.call(Verb::AgentsList, "{}");
        assert_eq!(scene.sent, ["T0 key\u{1e}C0 0 []"]);
        scene.hear(Ok("R0 200 []"));
        scene.sent.clear();
        scene.results.lock().unwrap().clear();
        scene
    }

    fn call(&mut self, verb: Verb, payload: &str) {
        let (call, results) = (self.client.call(verb, payload), self.results.clone());
        self.stepper.effects().spawn(Box::pin(async move {
            let result = call.await;
            results.lock().unwrap().push(result);
        }));
        self.pass(0);
    }

    fn hear(&mut self, message: Result<&str, &str>) {
        self.stepper.effects().receive(self.socket.unwrap(), message.map(Into::into).map_err(Into::into));
        self.pass(0);
    }

    fn pass(&mut self, ms: u64) {
        let (until, effects) = (self.now + ms, self.stepper.effects().clone());
        loop {
            let asked = self.stepper.step(self.now, self.now);
            if asked.is_empty() {
                let Some(&(at, id)) = self.timers.iter().min().filter(|(at, _)| *at <= until) else { break };
                self.now = at;
                self.timers.retain(|(_, timer)| *timer != id);
                effects.answer(id, Answer::Slept);
            }
            for (id, effect) in asked {
                match effect {
                    Effect::Send { .. } => {
                        let (status, has_protocol, offers_socket, body) = (200, true, true, "{}".into());
                        let reply = HttpReply { status, has_protocol, offers_socket, retry_after: None, body };
                        effects.answer(id, Answer::Sent(Ok(reply)));
                    }
                    Effect::Sleep { ms } => self.timers.push((self.now + ms, id)),
                    Effect::Open { url } => {
                        assert_eq!(url, "wss://office/agents/socket");
                        self.socket = Some(id);
                        self.openings.push(self.now);
                    }
                    Effect::Transmit { message } => self.sent.push(message),
                    _ => {
                        self.timers.retain(|(_, timer)| *timer != id);
                        self.socket.take_if(|socket| *socket == id);
                    }
                }
            }
        }
        self.now = until;
    }

    fn error(&self) -> Error {
        self.results.lock().unwrap().pop().expect("the call has ended").unwrap_err()
    }
}

const WAIT: &str = r#"{"wait_ms":60000}"#;

#[test]
fn a_silent_server_is_found_within_30_s_and_one_that_answers_heartbeats_is_waited_for() {
    let mut scene = Scene::greeted(|sockets| sockets);
    scene.call(Verb::MessagesRead, WAIT);
    for _ in 0..4 {
        scene.pass(10_000);
        assert_eq!(scene.sent.pop().unwrap(), "H0");
        scene.hear(Ok("H0"));
    }
    assert!(scene.results.lock().unwrap().is_empty());
    scene.pass(30_000);
    assert!(scene.error().error.contains("gone silent") && scene.socket.is_none());
}

#[test]
fn an_idle_socket_has_no_timer_unless_it_must_be_closed() {
    let mut scene = Scene::greeted(|sockets| sockets);
    scene.call(Verb::AgentsList, "{}");
    scene.hear(Ok("R1 200 {}"));
    assert!(scene.timers.is_empty() && scene.socket.is_some());

    let mut scene = Scene::greeted(|sockets| sockets.closing_when_idle_for(250));
    scene.call(Verb::MessagesRead, WAIT);
    scene.pass(5000);
    scene.hear(Ok("R1 200 {}"));
    scene.pass(250);
    assert!(scene.timers.is_empty() && scene.socket.is_none());
}

#[test]
fn a_socket_that_has_long_been_quiet_must_answer_before_it_carries_a_call() {
    let mut scene = Scene::greeted(|sockets| sockets);
    scene.pass(26_000);
    scene.call(Verb::MessagesSend, "{}");
    assert!(scene.results.lock().unwrap().pop().unwrap().is_ok());
    assert_eq!(scene.sent, ["H0"]);
    scene.hear(Ok("H0"));
    scene.call(Verb::MessagesSend, "{}");
    assert!(scene.sent[1].starts_with("C1 0 "));
}

#[test]
fn a_call_times_out_to_the_millisecond_and_is_withdrawn() {
    let mut scene = Scene::greeted(|sockets| sockets);
    scene.call(Verb::MessagesSend, "{}");
    scene.pass(14_999);
    assert!(scene.results.lock().unwrap().is_empty());
    scene.pass(1);
    let error = scene.error();
    assert!(error.maybe_applied && error.error.contains("timed out after 15000 ms"));
    assert_eq!(scene.sent.last().unwrap(), "X1");
}

#[test]
fn refusals_and_nonsense_are_the_errors_that_they_are_on_post() {
    for (heard, maybe_applied, retry_after_ms) in [
        (r#"R1 429 {"error":"overloaded"}"#, false, Some(1000)),
        (r#"R1 503 {"error":"stopped"}"#, true, Some(1000)),
        (r#"R1 200 {},2,true,{}"#, true, None),
        ("P1 {}", true, None),
        ("<html>", true, None),
    ] {
        let mut scene = Scene::greeted(|sockets| sockets);
        scene.call(Verb::MessagesSend, "{}");
        scene.hear(Ok(heard));
        let error = scene.error();
        assert_eq!((error.maybe_applied, error.retry_after_ms), (maybe_applied, retry_after_ms), "{heard}");
    }
}

#[test]
fn an_upgrade_that_is_always_refused_is_tried_a_dozen_times_in_an_hour() {
    let mut scene = Scene::new(|sockets| sockets);
    for _ in 0..3600 {
        scene.call(Verb::AgentsList, "{}");
        if scene.socket.is_some() {
            scene.hear(Err("refused"));
        }
        scene.pass(1000);
    }
    assert!((8..=12).contains(&scene.openings.len()), "{:?}", scene.openings);
    assert!(scene.results.lock().unwrap().iter().all(Result::is_ok));
}
