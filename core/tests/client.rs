//! The client on a fake clock, against every mix of failures.

mod support;

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sortroom_core::host::{Failure, HttpReply};
use sortroom_core::json::mend_surrogates;
use sortroom_core::postoffice::{Client, Code, Error, Options, Verb};
use sortroom_core::stepper::{Answer, Effect, Stepper};
use support::Nothing;

const TOKEN: &str = "tok-SECRET";

/// `None` is a server that never answers.
type Response = Option<Result<HttpReply, Failure>>;

/// Makes one send. Returns its result, and each request with its time.
fn send(respond: impl FnMut(&str) -> Response) -> (Result<String, Error>, Vec<(u64, String)>) {
    run(|client| client.call(Verb::MessagesSend, "{}"), respond)
}

fn run<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    program: impl FnOnce(Client) -> F,
    mut respond: impl FnMut(&str) -> Response,
) -> (T, Vec<(u64, String)>) {
    let mut stepper = Stepper::default();
    let effects = stepper.effects().clone();
    let client = Client::new(effects.host(0, || 7), Nothing, Options::new("http://localhost", TOKEN));
    let result = Arc::new(Mutex::new(None));
    let (call, slot) = (program(client), result.clone());
    effects.spawn(Box::pin(async move { *slot.lock().unwrap() = Some(call.await) }));

    let (mut now, mut timers, mut requests) = (0, Vec::new(), Vec::new());
    loop {
        let asked = stepper.step(now, now);
        if let Some(result) = result.lock().unwrap().take() {
            return (result, requests);
        }
        if asked.is_empty() {
            let (at, id) = timers.pop().expect("the call hangs");
            now = at;
            effects.answer(id, Answer::Slept);
        }
        for (id, effect) in asked {
            match effect {
                Effect::Send { request, .. } => {
                    respond(&request.body).into_iter().for_each(|response| effects.answer(id, Answer::Sent(response)));
                    requests.push((now, request.body));
                }
                Effect::Sleep { ms } => timers.push((now + ms, id)),
                _ => timers.retain(|(_, timer)| *timer != id),
            }
        }
    }
}

fn reply(status: u16, has_protocol: bool, retry_after: Option<&str>, body: &[u8]) -> Response {
    Some(Ok(HttpReply {
        status,
        has_protocol,
        offers_socket: false,
        retry_after: retry_after.map(Into::into),
        body: body.into(),
    }))
}

#[test]
fn pauses_double_from_250_ms_and_give_way_to_retry_after() {
    let times = |response: Response| send(|_| response.clone()).1.into_iter().map(|(at, _)| at).collect::<Vec<_>>();
    assert_eq!(times(reply(429, true, None, b"")), [0, 257, 764]);
    assert_eq!(times(reply(429, true, Some("30"), b"")), [0, 30_000, 60_000]);
    assert_eq!(times(None)[..2], [0, 15_000]);
}

#[test]
fn a_failure_gets_the_hint_for_its_cause() {
    let not_sent = |cause: &str| Failure::NotSent(cause.into());
    for (failure, advice) in [
        (not_sent("invalid peer certificate: UnknownIssuer"), "SSL_CERT_FILE"),
        (not_sent("Hostname/IP does not match certificate's altnames"), "the URL's host"),
        (not_sent("getaddrinfo ENOTFOUND certificate.example"), "is running"),
        (Failure::Broken("certificate has expired".into()), "in date"),
        (Failure::TooLarge, "is a post office's"),
    ] {
        let hint = send(|_| Some(Err(failure.clone()))).0.unwrap_err().hint.unwrap();
        assert!(hint.contains(advice), "{failure:?}: {hint}");
    }
}

const URGENT: &str = r#"{"tier":"urgent"}"#;
const ANSWER: &str = r#"{"message":{"id":"m"}}"#;
const PAGES: [&str; 6] = [
    "<h1>Back soon</h1>",
    "",
    r#"{"status":"maintenance"}"#,
    r#"{"ok":true,"maintenance":true}"#,
    r#"{"title":"Back soon"}"#,
    r#"{"error":{"code":503}}"#,
];

#[test]
fn a_verdict_of_plain_is_checked_again_before_it_refuses_a_call() {
    let program = |client: Client| async move {
        client.call(Verb::AgentsList, "{}").await.unwrap();
        let mut codes = Vec::new();
        for _ in 0..3 {
            codes.push(client.call(Verb::MessagesSend, URGENT).await.err().map(|error| error.code));
        }
        codes
    };
    let mut count = 0;
    let (codes, _) = run(program, |_| {
        count += 1;
        match count {
            1..=2 => reply(200, false, None, br#"{"agents":[]}"#),
            3..=5 => reply(503, false, None, b""),
            _ => reply(200, true, None, ANSWER.as_bytes()),
        }
    });
    assert_eq!(codes, [Some(Code::Rejected), Some(Code::Unavailable), None]);
}

#[test]
fn calls_made_together_share_one_question_to_a_plain_server() {
    let program =
        |client: Client| futures_util::future::join_all((0..9).map(|_| client.call(Verb::MessagesSend, URGENT)));
    let (results, requests) = run(program, |_| reply(200, false, None, br#"{"agents":[]}"#));
    assert!(results.into_iter().all(|result| result.unwrap_err().code == Code::Rejected));
    assert_eq!(requests.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_write_is_never_stored_twice_and_never_unknowingly(is_ours: bool, faults in prop::collection::vec(0..7, 12)) {
        let (mut faults, mut stored) = (faults.into_iter(), Vec::new());
        let (result, _) = send(|body| {
            let fault = faults.next().unwrap_or(0);
            if fault < 4 && body.contains("messages.send") && !(is_ours && stored.iter().any(|earlier| earlier == body)) {
                stored.push(body.to_owned());
            }
            match fault {
                0 => reply(200, is_ours, None, b"{}"),
                1 => None,
                2 => Some(Err(Failure::Broken("reset".into()))),
                3 => reply(502, false, None, b""),
                4 => reply(429, is_ours, None, b""),
                5 => reply(403, is_ours, None, b""),
                _ => Some(Err(Failure::NotSent("refused".into()))),
            }
        });
        prop_assert!(stored.len() <= 1);
        prop_assert_eq!(result.is_ok() || result.is_err_and(|error| error.maybe_applied), stored.len() == 1);
    }

    #[test]
    fn pages_in_front_of_our_server_never_pass_for_a_success_or_a_refusal(
        payloads in prop::collection::vec(prop::sample::select(&["{}", URGENT][..]), 1..5),
        pages in prop::collection::vec(prop::option::weighted(0.7, prop::sample::select(&PAGES[..])), 0..20),
    ) {
        let program = |client: Client| async move {
            let mut results = Vec::new();
            for payload in payloads {
                results.push(client.call(Verb::MessagesSend, payload).await);
            }
            results
        };
        let mut pages = pages.into_iter();
        let (results, _) = run(program, |_| {
            let page = pages.next().flatten();
            reply(200, page.is_none(), None, page.unwrap_or(ANSWER).as_bytes())
        });
        for result in results {
            match result {
                Ok(answer) => prop_assert_eq!(answer, ANSWER),
                Err(error) => prop_assert_eq!(error.code, Code::Unavailable),
            }
        }
    }

    #[test]
    fn no_reply_panics_or_brings_the_token_into_an_error(
        status in 100u16..700,
        retry_after in "[ -~]{0,30}",
        body in r#"(\{"(error|detail|required)":)?(tok-SECRET|tok-\\u0053ECRET|["\[\]{},:]|\\ud83d|.){0,12}\}?"#,
    ) {
        if let (Err(error), _) = send(|_| reply(status, false, Some(&retry_after), body.as_bytes())) {
            let words = format!("{error:?}");
            prop_assert!(!words.contains(TOKEN), "{}", words);
        }
    }

    #[test]
    fn mended_surrogates_read_as_a_lossy_decoder_would(units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE002, Just(92), Just(117)], 0..8)) {
        let escape = |unit: &u16| match unit {
            92 => r"\\".to_owned(),
            117 => "ud800".to_owned(),
            unit => format!("\\u{unit:04x}"),
        };
        let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
        let text: String = serde_json::from_str(&mend_surrogates(&json)).unwrap();
        prop_assert_eq!(text, String::from_utf16_lossy(&units).replace('u', "ud800"));
    }
}
