//! The shared client vectors, and the typed API against the real server.

mod support;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use futures_util::StreamExt;
use serde_json::{Value, json};
use sortroom::delegation::{Delegate, Standing, WorkOptions};
use sortroom::wire::*;
use sortroom::{Options, PostOffice, Verb};
use support::office_with;

#[tokio::test]
async fn the_client_vectors() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/vectors/peer.mjs");
    let mut peer = Command::new("node").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(peer.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let vectors: Vec<Value> = serde_json::from_str(include_str!("../../../tests/vectors/client.json")).unwrap();
    for (index, vector) in vectors.iter().enumerate() {
        let name = &vector["name"];
        let at = |part| {
            PostOffice::new(Options {
                retries: vector["options"]["retries"].as_u64().map(|retries| retries as u32),
                timeout_ms: vector["options"]["timeoutMs"].as_u64(),
                ..Options::new(format!("{url}/{part}/rust/{index}"), "tok-SECRET")
            })
        };
        match at("case").call(Verb::named(vector["verb"].as_str().unwrap()).unwrap(), &vector["payload"]).await {
            Ok(result) => assert_eq!(result, vector["result"], "{name}"),
            Err(error) => {
                let words = format!("{error:?}");
                assert!(!words.contains("SECRET"), "{name}");
                for said in vector["says"].as_array().into_iter().flatten() {
                    assert!(words.contains(said.as_str().unwrap()), "{name}: {words}");
                }
                let mut fields = serde_json::to_value(error).unwrap();
                fields.as_object_mut().unwrap().retain(|field, _| field != "error" && field != "hint");
                assert_eq!(fields, vector["error"], "{name}");
            }
        }
        assert_eq!(
            at("seen").call(Verb::AgentsList, &json!({})).await.unwrap()["requests"],
            vector["requests"],
            "{name}"
        );
    }
    peer.wait().unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn every_reply_fits_its_type() {
    let (_server, [ann, bob]) = office_with(["ann", "bob"]);
    let thread =
        ann.threads_open(&ThreadsOpen { subject: "Plans".into(), ..Default::default() }).await.unwrap().thread.id;
    let send = MessagesSend {
        to: Some("bob".into()),
        thread: Some(thread.clone()),
        summary: Some("Hello".into()),
        ..Default::default()
    };
    let sent = ann.messages_send(&send).await.unwrap().message;
    assert_eq!(ann.agents_list(&AgentsList { stats: Some(true) }).await.unwrap().agents[1].unacked, Some(1));
    assert_eq!(bob.messages_read(&Default::default()).await.unwrap().messages, std::slice::from_ref(&sent));
    let found = bob.messages_search(&MessagesSearch { query: "hello".into(), ..Default::default() }).await.unwrap();
    assert_eq!((&found.messages[0].id, found.messages[0].snippet.as_deref()), (&sent.id, Some("Hello")));
    assert_eq!(bob.messages_ack(&MessagesAck { message: sent.id }).await.unwrap().message.status, MessageStatus::Acked);
    ann.handoff_request(&HandoffRequest { thread: thread.clone(), ..Default::default() }).await.unwrap();
    let accepted = bob.handoff_respond(&HandoffRespond { thread, accept: true, ..Default::default() }).await.unwrap();
    assert_eq!(ann.handoffs_read(&Default::default()).await.unwrap().handoffs, [accepted.handoff]);
    assert_eq!(ann.threads_read(&Default::default()).await.unwrap().threads, [accepted.thread]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_travels_with_a_message() {
    let (_server, [ann, bob]) = office_with(["ann", "bob"]);
    let content = vec![7; 1_200_000];
    let file = ann.upload(content.clone(), "Grüße/1.bin", Some("x/y")).await.unwrap();
    assert_eq!((&*file.name, &*file.r#type, file.size), ("Grüße/1.bin", "x/y", 1_200_000));
    assert!(bob.download(&file.id).await.unwrap_err().has_reason("unknown_file"));
    let send = json!({"to": "bob", "subject": "Files", "summary": "See this", "attachments": [file.id]});
    ann.call(Verb::MessagesSend, &send).await.unwrap();
    assert_eq!(bob.file(&file.id).await.unwrap(), file);
    assert!(bob.download(&file.id).await.unwrap() == content);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_answers_and_turns_an_error_or_a_panic_into_a_failure() {
    let (_server, [boss, worker]) = office_with(["boss", "worker"]);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let working = tokio::spawn(async move {
        let handler = |message: Message| async move { message.summary.parse().map(|n: u32| (84 / n).to_string()) };
        worker.work(handler, WorkOptions::default(), &|_| {}, stopped).await
    });
    for (summary, status, words) in [
        ("2", Outcome::Delivered, "42"),
        ("x", Outcome::Failed, "invalid digit"),
        ("0", Outcome::Failed, "divide by zero"),
    ] {
        let receipt = boss
            .delegate(Delegate { to: "worker".into(), summary: summary.into(), ..Default::default() })
            .await
            .unwrap();
        let Standing::Ended(outcome) = boss.outcome(&receipt.run_id, 60_000).await.unwrap() else {
            panic!("it never ended")
        };
        assert_eq!(outcome.status, status);
        assert!(outcome.announcement().contains(words), "{outcome:?}");
    }
    let runs = boss.runs_read(&Default::default()).await.unwrap().runs;
    assert_eq!(runs.iter().map(|run| run.text.as_deref()).collect::<Vec<_>>(), [Some("42"), None, None]);
    drop(stop);
    assert_eq!(working.await.unwrap(), Ok(()));
}

#[test]
fn incoming_is_a_stream_and_no_runtime_waits_for_the_socket_of_another() {
    let (_server, clients) = office_with(["ann", "bob"]);
    let runtimes = [(); 2].map(|()| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    // Each runtime stands still while the other runs, and so does any socket that it has opened.
    for ((runtime, office), name) in runtimes.iter().zip(&clients).zip(["ann", "bob"]).cycle().take(4) {
        runtime.block_on(async {
            let mut mail = office.incoming(&MessagesRead::default()).map(|message| message.unwrap().id);
            for _ in 0..20 {
                let send = json!({ "to": name, "subject": "Notes", "summary": "Hello" });
                let (sent, id) = tokio::join!(office.call(Verb::MessagesSend, &send), mail.next());
                assert_eq!(sent.unwrap()["message"]["id"], json!(id));
                assert_eq!(office.ack(id).await, Ok(1));
            }
        });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_is_made_described_and_retired() {
    let (_server, [boss]) = office_with(["manager"]);
    let made = boss.agents_create(&AgentsCreate { name: "rev".into(), ..Default::default() }).await.unwrap();
    assert!(made.token.starts_with("srt_"));
    let update = AgentsUpdate { name: Some("rev".into()), groups: Some(vec!["qa".into()]), ..Default::default() };
    assert_eq!(boss.agents_update(&update).await.unwrap().agent.groups, update.groups);
    let retired = boss.agents_retire(&AgentsRetire { name: "rev".into(), ..Default::default() }).await.unwrap();
    assert_eq!((retired.agent.id, retired.agent.has_token), (made.agent.id, Some(false)));
}
