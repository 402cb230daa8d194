//! The socket as `docs/protocol.md` specifies it, from a client that has none of our rules.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use sortroom_server::admin::NewToken;
use sortroom_server::engine::Engine;
use sortroom_server::store::{self, Opening};
use sortroom_server::{Config, Server};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Message, WebSocket, client};

struct Office {
    server: Option<Server>,
    address: String,
    admin: Engine,
    _folder: TempDir,
}

impl Office {
    fn start(adjust: impl FnOnce(&mut Config)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut config = Config::local(folder.path().join("office.db").to_str().unwrap());
        adjust(&mut config);
        let admin = Engine::new(store::open(&config.db, Opening::Create).unwrap(), None);
        let server = Server::start(config).unwrap();
        Self { address: server.url().replace("http://", ""), server: Some(server), admin, _folder: folder }
    }

    fn token(&mut self, agent: &str) -> String {
        self.admin.admin().issue_token(&NewToken::for_agent(agent)).unwrap().token
    }

    fn connect(&self, origin: Option<&str>) -> Option<Socket> {
        let mut request = format!("ws://{}/agents/socket", self.address).into_client_request().unwrap();
        origin.map(|origin| request.headers_mut().insert("origin", origin.parse().unwrap()));
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Some(Socket(client(request, stream).ok()?.0, VecDeque::new()))
    }

    /// Ann has slot 0, and Bob slot 1.
    fn open(&mut self) -> Socket {
        let mut socket = self.connect(None).unwrap();
        socket.say(&[&format!("T0 {}", self.token("ann")), "C0 0 []"]);
        assert_eq!(socket.frame().unwrap(), "R0 200 []");
        socket.say(&[&format!("T1 {}", self.token("bob"))]);
        socket
    }
}

struct Socket(WebSocket<TcpStream>, VecDeque<String>);

impl Socket {
    fn say(&mut self, frames: &[&str]) {
        self.0.send(Message::text(frames.join("\u{1e}"))).unwrap();
    }

    /// None once it is closed.
    fn frame(&mut self) -> Option<String> {
        while self.1.is_empty() {
            if let Message::Text(text) = self.0.read().ok()? {
                self.1.extend(text.split('\u{1e}').map(str::to_owned));
            }
        }
        self.1.pop_front()
    }

    /// The JSON of the next frame, which must begin in this way.
    #[track_caller]
    fn expect(&mut self, start: &str) -> Value {
        let frame = self.frame().expect(start);
        serde_json::from_str(frame.strip_prefix(start).unwrap_or_else(|| panic!("{frame:.200} is no {start}"))).unwrap()
    }

    /// Sends from Ann to Bob, and gives the summaries that were pushed by the time that a later call is answered.
    fn send(&mut self, summaries: &[&str]) -> Vec<String> {
        let call = |summary: &&str| json!({"verb": "messages.send", "to": "bob", "subject": "s", "summary": summary});
        self.say(&[&format!("C8 0 {}", Value::from_iter(summaries.iter().map(call)))]);
        let mut pushed = Vec::new();
        // A page may be in a later group than the send's.
        for round in 0..4 {
            if round > 0 {
                self.say(&["C8 0 []"]);
            }
            while let Some(page) = self.frame().unwrap().strip_prefix("P1 ") {
                let page: Value = serde_json::from_str(page).unwrap();
                pushed.extend(
                    page["messages"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|message| message["summary"].as_str().unwrap().to_owned()),
                );
            }
        }
        pushed
    }
}

const READ: &str = r#"{"verb":"messages.read"}"#;

#[test]
fn a_standing_read_pushes_each_message_once_and_only_within_its_credit() {
    let mut office = Office::start(|_| {});
    let mut socket = office.open();
    assert!(socket.send(&["old"]).is_empty());
    socket.say(&[&format!("S1 1 100000 {READ}")]);
    assert_eq!(socket.send(&["a", "b"]), ["old", "a", "b"]);
    assert_eq!(socket.send(&["c"]), ["c"]);

    socket.say(&["X1", &format!("S1 1 1 {READ}")]);
    assert_eq!(socket.send(&["d"]), ["old"]);
    socket.say(&["W1 100000"]);
    assert_eq!(socket.send(&[]), ["a", "b", "c", "d"]);

    socket.say(&["X1", r#"C2 1 {"verb":"messages.read","status":"sent"}"#]);
    assert_eq!(socket.expect("R2 200 ")["messages"].as_array().unwrap().len(), 5, "pushing marks nothing");
    assert!(socket.send(&["e"]).is_empty());
}

#[test]
fn with_every_slot_bound_one_can_be_bound_anew_but_none_added() {
    let mut office = Office::start(|_| {});
    let mut socket = office.open();
    let bindings: Vec<String> = (2..20_000).map(|slot| format!("T{slot} unknown")).collect();
    socket.say(&bindings.iter().map(String::as_str).collect::<Vec<_>>());
    socket.say(&[&format!("T2 {}", office.token("cy")), "C1 2 []"]);
    assert_eq!(socket.frame().unwrap(), "R1 200 []");
    socket.say(&["T20000 unknown", "C2 2 []"]);
    assert_eq!(socket.frame(), None);
}

#[test]
fn a_standing_read_ends_with_its_token_and_with_the_server() {
    let mut office = Office::start(|_| {});
    let mut socket = office.open();
    socket.say(&[
        &format!("S1 1 1000 {READ}"),
        &format!("S2 0 1000 {READ}"),
        r#"S3 0 1000 {"verb":"agents.list"}"#,
        "H0",
    ]);
    assert_eq!(socket.frame().unwrap(), "H0");
    socket.expect("R3 400 ");
    let bob = office.admin.admin().tokens().unwrap().remove(1);
    office.admin.admin().revoke_token(&bob.id).unwrap();
    socket.expect("R1 401 ");
    let stopping = std::thread::spawn(move || drop(office.server.take()));
    assert_eq!(socket.expect("R2 503 ")["error"], "stopped");
    assert_eq!(socket.frame(), None);
    stopping.join().unwrap();
}

#[test]
fn an_ack_may_name_many_messages_and_a_send_may_do_without_its_echo() {
    let mut office = Office::start(|_| {});
    let mut socket = office.open();
    let mut send = |key: &str, echo: bool| {
        let call = json!({"verb": "messages.send", "to": "bob", "subject": "s", "summary": "s", "body": "long", "echo": echo, "idempotency_key": key});
        socket.say(&[&format!("C1 0 {call}")]);
        socket.expect("R1 200 ")
    };
    let [first, again, second] = [send("a", false), send("a", true), send("b", true)];
    assert_eq!((first["message"].get("body"), first.get("ignored")), (None, None));
    assert_eq!((&again["message"]["id"], &again["message"]["body"]), (&first["message"]["id"], &json!("long")));

    let [first, second] = [first, second].map(|mut reply| reply["message"]["id"].take());
    let ack = |messages: Value| {
        format!("C2 1 {}", json!({"verb": "messages.ack", "messages": messages, "read": [second, "none"]}))
    };
    socket.say(&[&ack(json!([first, "none"])), r#"C3 1 {"verb":"messages.read","peek":true,"status":"sent"}"#]);
    socket.expect("R2 404 ");
    assert_eq!(socket.expect("R3 200 ")["messages"].as_array().unwrap().len(), 2);
    socket.say(&[&ack(json!([first])), &format!("C3 1 {READ}")]);
    assert_eq!(socket.expect("R2 200 "), json!({"acked": 1}));
    let left = socket.expect("R3 200 ")["messages"].take();
    assert_eq!((&left[0]["id"], &left[0]["status"], left.get(1)), (&second, &json!("read"), None));
}

#[test]
fn a_socket_with_no_valid_token_gets_little_room_and_little_time() {
    let mut office = Office::start(|config| config.idle_timeout = Duration::from_secs(1));
    let padded = format!("T0 {}{}", office.token("ann"), " ".repeat(5000));
    for (first, answer) in
        [(&["T0 wrong", "C0 0 []"][..], Some("R0 401")), (&[&padded, "C0 0 []"], None), (&["H0"], None), (&[], None)]
    {
        let mut socket = office.connect(None).unwrap();
        if !first.is_empty() {
            socket.say(first);
        }
        assert_eq!(socket.frame().as_ref().map(|frame| &frame[..6]), answer);
        assert_eq!(socket.frame(), None);
    }
}

#[test]
fn a_socket_is_closed_when_it_is_idle_or_stops_within_a_message_or_breaks_the_rules() {
    let mut office = Office::start(|config| config.idle_timeout = Duration::from_secs(1));
    let [mut idle, mut stalled, mut broken] = [(); 3].map(|()| office.open());
    stalled.say(&[&format!("S1 1 1000 {READ}"), "H0"]);
    assert_eq!(stalled.frame().unwrap(), "H0");
    stalled.0.get_mut().write_all(&[0x81, 0xfe, 0x10, 0x00, 1, 2, 3, 4, 5]).unwrap();
    broken.say(&[&format!("S1 1 1000 {READ}"), "Q1"]);
    assert_eq!((idle.frame(), broken.frame()), (None, None));
    stalled.0.get_mut().read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn limits_refuse_one_call_and_leave_the_socket_open() {
    let mut office = Office::start(|config| config.max_connections = 3);
    let mut socket = office.open();
    let stands = [1, 2, 3].map(|id| format!("S{id} 1 1000 {READ}"));
    socket.say(&[&stands[0], &stands[1], &stands[2], &format!("C4 0 {}", " ".repeat(5 << 20)), "C5 7 []", "C6 0 []"]);
    for start in ["R3 429 ", "R4 413 ", "R5 401 ", "R6 200 "] {
        socket.expect(start);
    }
}

#[test]
fn only_the_servers_own_pages_and_allowed_ones_get_a_socket() {
    let office = Office::start(|config| config.allowed_origins = vec!["https://allowed.example".into()]);
    let origins = [&format!("http://{}", office.address), "https://allowed.example", "https://other.example", "null"];
    assert_eq!(origins.map(|origin| office.connect(Some(origin)).is_some()), [true, true, false, false]);
}
