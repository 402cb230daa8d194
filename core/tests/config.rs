//! Which URL and token a client ends up with.

use serde_json::{Value, json};
use sortroom_core::environment::Environment;
use sortroom_core::postoffice::config::resolve;
use sortroom_core::postoffice::{Code, Options};

/// A case of `tests/vectors/config.json`.
struct Case(Value);

impl Environment for Case {
    fn var(&self, name: &str) -> Option<String> {
        self.0["variables"][name].as_str().map(str::to_owned)
    }

    fn user_folder(&self) -> Option<String> {
        Some("~".into())
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(self.0["files"][path.trim_start_matches("~/")].as_str().map(Into::into))
    }
}

#[test]
fn the_vectors() {
    let vectors = include_str!("../../tests/vectors/config.json").replace("{peer}", "https://peer.example");
    for case in serde_json::from_str::<Vec<Value>>(&vectors).unwrap() {
        match resolve(&Options::default(), &Case(case.clone())) {
            Ok(found) => assert_eq!(json!([found.url, found.token]), json!([case["url"], case["token"]]), "{case}"),
            Err(error) => assert!(error.error.contains(case["says"].as_str().unwrap()), "{case}: {error}"),
        }
    }
}

#[test]
fn each_source_has_its_own_default_url() {
    let url = |variables| resolve(&Options::default(), &Case(json!({ "variables": variables }))).unwrap().url;
    assert_eq!(url(json!({"SORTROOM_TOKEN": "t", "DECIBEL_HQ_URL": "https://other.example"})), "http://127.0.0.1:7678");
    assert_eq!(url(json!({"DECIBEL_HQ_TOKEN": "t"})), "https://home.theagenthq.app");
}

#[test]
fn plain_http_is_for_this_machine_unless_allowed() {
    let code = |options: Options, variables| {
        resolve(&options, &Case(json!({ "variables": variables }))).err().map(|error| error.code)
    };
    for url in [
        "http://localhost:1",
        "HTTP://LOCALHOST",
        "http://127.8.9.1",
        "http://[::1]:80/",
        "https://office.example/path",
    ] {
        assert_eq!(code(Options::new(url, "t"), json!({})), None, "{url}");
    }
    for url in ["http://office.example", "http://127.0.0.1.example", "http://localhost.example"] {
        assert_eq!(code(Options::new(url, "t"), json!({})), Some(Code::NotConfigured), "{url}");
        assert_eq!(code(Options::new(url, "t"), json!({"SORTROOM_ALLOW_HTTP": "1"})), None);
        assert_eq!(code(Options { allow_http: Some(true), ..Options::new(url, "t") }, json!({})), None);
    }
    for url in [
        "http://localhost@office.example",
        "http://localhost\\@office.example",
        "ftp://localhost",
        "localhost:7678",
        "https://a?b",
        "https://a:99999",
    ] {
        assert_eq!(
            code(Options::new(url, "t"), json!({"SORTROOM_ALLOW_HTTP": "1"})),
            Some(Code::NotConfigured),
            "{url}"
        );
    }
}

#[test]
fn with_no_token_the_hint_leads_with_a_saved_one() {
    let hint = resolve(&Options::default(), &Case(json!({}))).err().unwrap().hint.unwrap();
    let places =
        ["--save", "--as", "SORTROOM_TOKEN", "hq.issue_agent_token"].map(|words| hint.find(words).expect(words));
    assert!(places.is_sorted(), "{hint}");
}
