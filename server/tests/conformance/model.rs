//! Random work on two servers, with every page compared to one that is picked from plain lists.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::office::{AGENTS, Office, send};

const FAR_OFF_MS: i64 = 3_600_000;
const MESSAGES: usize = 0;
const THREADS: usize = 1;
const HANDOFFS: usize = 2;
const RUNS: usize = 3;
const LISTINGS: [(&str, &[&str]); 4] = [
    ("messages", &["sent", "read", "acked"]),
    ("threads", &[]),
    ("handoffs", &["open", "accepted", "declined", "expired", "replaced"]),
    ("runs", &["started", "delivered", "failed", "cancelled"]),
];

type Name = &'static str;

/// A row of any listing. A thread is `from` its owner and `to` its participants.
#[derive(Clone)]
struct Row {
    /// Null if no reply has named it.
    id: Value,
    thread: Value,
    from: Name,
    to: Vec<Name>,
    status: Name,
    at: i64,
}

/// A read, and the place of the last row that it has shown.
#[derive(Clone)]
struct Reader {
    agent: Name,
    listing: usize,
    call: Value,
    last: Option<usize>,
}

struct Model<'a> {
    office: &'a mut Office,
    random: StdRng,
    lists: [Vec<Row>; 4],
    readers: Vec<Reader>,
    rows_compared: usize,
}

impl Model<'_> {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.random).unwrap().clone()
    }

    fn any(&mut self, listing: usize, is_fit: impl Fn(&Row) -> bool) -> Option<(usize, Row)> {
        let fit: Vec<_> = self.lists[listing].iter().enumerate().filter(|(_, row)| is_fit(row)).collect();
        fit.choose(&mut self.random).map(|(place, row)| (*place, (*row).clone()))
    }

    fn thread(&mut self, id: &Value) -> &mut Row {
        self.lists[THREADS].iter_mut().find(|thread| thread.id == *id).unwrap()
    }

    fn add(&mut self, listing: usize, id: &Value, thread: &Value, from: Name, to: Name) {
        let status = LISTINGS[listing].1.first().copied().unwrap_or_default();
        let row = Row { id: id.clone(), thread: thread.clone(), from, to: vec![to], status, at: self.office.now };
        self.lists[listing].push(row);
        let participants = &mut self.thread(thread).to;
        participants.extend([from, to].into_iter().filter(|party| *party != "system"));
        participants.sort_unstable();
        participants.dedup();
    }

    fn open_thread(&mut self) {
        let agent = self.pick(&AGENTS);
        let id = self.office.open_thread(agent);
        self.add(THREADS, &id, &id, agent, agent);
    }

    fn send(&mut self, starts_run: bool) -> Option<()> {
        let (from, to, thread) = (self.pick(&AGENTS), self.pick(&AGENTS), self.any(THREADS, |_| true)?.1.id);
        let (intent, deadline_ms) = starts_run.then_some(("request", FAR_OFF_MS)).unzip();
        let reply =
            self.office.ok(from, send(&thread, json!({"to": to, "intent": intent, "deadline_ms": deadline_ms})));
        for listing in [MESSAGES].into_iter().chain(starts_run.then_some(RUNS)) {
            self.add(listing, &reply["message"]["id"], &thread, from, to);
        }
        Some(())
    }

    fn ack(&mut self) -> Option<()> {
        let (place, message) = self.any(MESSAGES, |message| !message.id.is_null())?;
        self.office.ok(message.to[0], json!({"verb": "messages.ack", "message": message.id}));
        self.lists[MESSAGES][place].status = "acked";
        Some(())
    }

    fn end_run(&mut self) -> Option<()> {
        let (place, run) = self.any(RUNS, |run| run.status == "started")?;
        let (outcome, agent, teller) = self.pick(&[
            ("delivered", run.to[0], run.to[0]),
            ("failed", run.to[0], run.to[0]),
            ("cancelled", run.from, "system"),
        ]);
        let reply = self.office.ok(agent, json!({"verb": "messages.send", "reply_to": run.id, "outcome": outcome}));
        self.lists[RUNS][place].status = outcome;
        let request = self.lists[MESSAGES].iter_mut().find(|message| message.id == run.id)?;
        if std::mem::replace(&mut request.status, "acked") != "sent" && outcome == "cancelled" {
            self.add(MESSAGES, &Value::Null, &run.thread, "system", run.to[0]);
        }
        self.add(MESSAGES, &reply["message"]["id"], &run.thread, teller, run.from);
        Some(())
    }

    fn offer(&mut self) -> Option<()> {
        let to = self.pick(&AGENTS);
        let (_, thread) = self.any(THREADS, |thread| thread.from != to)?;
        let reply = self.office.ok(thread.from, json!({"verb": "handoff.request", "thread": thread.id, "to": to}));
        let earlier =
            self.lists[HANDOFFS].iter_mut().filter(|offer| offer.thread == thread.id && offer.status == "open");
        earlier.for_each(|offer| offer.status = "replaced");
        self.add(HANDOFFS, &reply["handoff"]["id"], &thread.id, thread.from, to);
        self.add(MESSAGES, &Value::Null, &thread.id, thread.from, to);
        Some(())
    }

    fn respond(&mut self) -> Option<()> {
        let (place, offer) = self.any(HANDOFFS, |offer| offer.status == "open")?;
        let accept: bool = self.random.random();
        self.office.ok(offer.to[0], json!({"verb": "handoff.respond", "thread": offer.thread, "accept": accept}));
        self.lists[HANDOFFS][place].status = if accept { "accepted" } else { "declined" };
        self.thread(&offer.thread).from = if accept { offer.to[0] } else { offer.from };
        self.add(MESSAGES, &Value::Null, &offer.thread, offer.to[0], offer.from);
        Some(())
    }

    fn new_reader(&mut self) -> Option<Reader> {
        let listing = self.pick(&[MESSAGES, MESSAGES, MESSAGES, THREADS, HANDOFFS, RUNS]);
        let (view, statuses) = LISTINGS[listing];
        // Filters are taken from rows that exist, so that most pages have something on them.
        let [one, other] = [self.any(listing, |_| true)?.1, self.any(listing, |_| true)?.1];
        let mailbox = self.pick(&[None, None, Some("sent"), Some("thread"), Some("all")]);
        let agent = if mailbox == Some("all") { "observer" } else { self.pick(&AGENTS) };
        let mut call = json!({"verb": "messages.read", "box": mailbox, "limit": self.pick(&[1, 2, 5, 100])});
        let mut choices = vec![("thread", one.thread.clone()), ("order", json!("newest")), ("peek", json!(true))];
        if listing != THREADS {
            let status = self.pick(statuses);
            choices.extend([("from", json!(one.from)), ("to", json!(other.to[0])), ("status", json!(status))]);
        }
        if listing != RUNS && self.random.random_ratio(1, 4) {
            choices.push(("id", one.id));
        }
        for (field, value) in choices {
            if self.random.random_ratio(1, 3) || field == "thread" && mailbox == Some("thread") {
                call[field] = value;
            }
        }
        call["view"] = json!((listing != MESSAGES).then_some(view));
        Some(Reader { agent, listing, call, last: None })
    }

    /// Reads one page, and keeps the reader so that it can go on later.
    fn read(&mut self, mut reader: Reader) -> Option<()> {
        let Reader { agent, listing, ref call, last } = reader;
        if call["box"] == "thread" && !self.thread(&call["thread"]).to.contains(&agent) {
            assert_eq!(self.office.refusal(agent, call.clone()), "404 unknown_thread");
            return None;
        }
        let is_newest_first = call["order"] == "newest";
        let mut places: Vec<_> = (0..self.lists[listing].len())
            .filter(|place| last.is_none_or(|last| if is_newest_first { *place < last } else { *place > last }))
            .filter(|place| shows(&reader, &self.lists[listing][*place]))
            .collect();
        if is_newest_first {
            places.reverse();
        }
        places.truncate(call["limit"].as_u64()? as usize);

        let mut page = self.office.ok(agent, call.clone());
        let shown: Vec<_> = page[LISTINGS[listing].0].as_array().unwrap().iter().map(essence).collect();
        let expected = places.iter().map(|place| &self.lists[listing][*place]);
        let expected: Vec<_> = expected.map(|row| json!([row.at, row.thread, row.from, row.to, row.status])).collect();
        assert_eq!(shown, expected, "{agent}: {call}");
        self.rows_compared += shown.len();

        if listing == MESSAGES && call["box"].is_null() && call["peek"].is_null() {
            for place in &places {
                let message = &mut self.lists[MESSAGES][*place];
                message.status = if message.status == "sent" { "read" } else { message.status };
            }
        }
        (reader.call["after"], reader.last) = (page["cursor"].take(), places.last().copied().or(last));
        self.readers.push(reader);
        Some(())
    }

    fn step(&mut self) -> Option<()> {
        // After a pause, history is indexed however short it is.
        self.office.now += if self.random.random_ratio(1, 100) { 1500 } else { 1 };
        self.office.server = self.random.random_range(0..2);
        match self.random.random_range(0..40) {
            0 => self.open_thread(),
            1..=6 => self.send(false)?,
            7..=8 => self.send(true)?,
            9..=10 => self.ack()?,
            11 => self.end_run()?,
            12..=13 => self.offer()?,
            14 => self.respond()?,
            15..=28 => self.new_reader().and_then(|reader| self.read(reader))?,
            _ => self.readers.choose(&mut self.random).cloned().and_then(|reader| self.read(reader))?,
        }
        Some(())
    }
}

fn shows(Reader { agent, listing, call, .. }: &Reader, row: &Row) -> bool {
    let meets = |field: &str, value: Value| call[field].is_null() || call[field] == value;
    let is_visible = match (call["box"].as_str(), *listing) {
        (Some("all" | "thread"), _) => true,
        (_, THREADS) => row.to.contains(agent),
        (Some(_), _) => row.from == *agent,
        (None, MESSAGES) => row.to.contains(agent) && (row.status != "acked" || call["status"] == "acked"),
        (None, _) => row.to.contains(agent) || row.from == *agent,
    };
    is_visible
        && meets("id", row.id.clone())
        && meets("thread", row.thread.clone())
        && meets("from", json!(row.from))
        && meets("to", json!(row.to[0]))
        && meets("status", json!(row.status))
}

/// The parts of a served row that the model knows.
fn essence(row: &Value) -> Value {
    let at = row["created_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond();
    match &row["to"] {
        Value::Null => {
            let mut participants = row["participants"].as_array().unwrap().clone();
            participants.sort_by_key(Value::to_string);
            json!([at, row["id"], row["owner"], participants, ""])
        }
        to => {
            let to = if to.is_array() { to.clone() } else { json!([to]) };
            json!([at, row["thread"], row["from"].as_str().unwrap_or("system"), to, row["status"]])
        }
    }
}

/// `SORTROOM_SEEDS` asks for a longer run. Each seed's organisation shares the database with all before it.
#[test]
fn boxes_views_filters_order_and_cursors_agree_with_a_simple_model() {
    let seeds = std::env::var("SORTROOM_SEEDS").map_or(10, |count| count.parse().unwrap());
    let mut office = Office::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        office.enter_new_org();
        let (random, lists) = (StdRng::seed_from_u64(seed), Default::default());
        let mut model = Model { office: &mut office, random, lists, readers: Vec::new(), rows_compared: 0 };
        model.open_thread();
        // Enough for history to be indexed in the middle of the steps.
        for _ in 0..if seed % 10 == 0 { 4050 } else { 0 } {
            model.send(false);
        }
        for _ in 0..600 {
            model.step();
        }
        assert!(model.rows_compared > 50);
    }
}
