//! A handler's run, against the real server.

mod support;

use sortroom::delegation::{Delegate, Parent, RunHandle, Setback, Standing, WorkOptions};
use sortroom::wire::{Message, MessagesRead, Stage};
use support::office_with;

fn to(agent: &str, summary: &str) -> Delegate {
    Delegate { to: agent.into(), summary: summary.into(), ..Delegate::default() }
}

async fn pipeline(message: Message, run: RunHandle) -> Result<String, Setback> {
    if message.parent.is_some() {
        return Ok(message.summary.to_uppercase());
    }
    let (one, two) = tokio::try_join!(run.ask(to("worker", "one")), run.ask(to("worker", "two")))?;
    run.progress("Waiting for approval".into(), None).await?;
    if message.retried == Some(0) {
        return Err("Flaked".into());
    }
    let approval = run.ask(to("human", "Publish this?")).await?;
    run.attach(b"Report", "report.txt", None).await?;
    Ok([one, two, approval].map(|outcome| outcome.text.unwrap_or_default()).join(" "))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handler_asks_waits_retries_and_attaches() {
    let (_server, [boss, worker, human]) = office_with(["boss", "worker", "human"]);
    let is_put_off = std::sync::atomic::AtomicBool::new(false);
    let handler = |message, run| {
        let goes_on = is_put_off.swap(true, std::sync::atomic::Ordering::Relaxed);
        async move { if goes_on { pipeline(message, run).await } else { Err(Setback::RetryLater(10)) } }
    };
    let answering = async {
        let waiting = MessagesRead { wait_ms: Some(60_000), ..MessagesRead::default() };
        let question = human.messages_read(&waiting).await.unwrap().messages.remove(0);
        let parent = Parent { run: question.parent.unwrap(), lease: None };
        let Standing::Started(receipt) = boss.outcome(&parent.run, 0).await.unwrap() else { panic!("it has ended") };
        assert_eq!((receipt.stage, &*receipt.progress.unwrap().text), (Some(Stage::Waiting), "Waiting for approval"));
        assert_eq!(worker.progress(&parent.run, "Asked", None).await.unwrap().progress.unwrap().text, "Asked");

        let later = Delegate { delay_ms: Some(600_000), ..to("human", "Later") };
        let child = worker.start_child(&parent, false, later).await.unwrap().run_id;
        worker.withdraw(&child).await.unwrap();
        assert!(matches!(worker.take_outcome(&child, 0).await, Ok(Standing::Ended(_))));
        human.finish(&question.id, Ok("yes".into())).await.unwrap();
    };
    let story = async {
        let (outcome, ()) = tokio::join!(boss.ask(Delegate { retries: Some(1), ..to("worker", "Go") }), answering);
        let outcome = outcome.unwrap();
        assert_eq!(outcome.text.as_deref(), Some("ONE TWO yes"));
        assert_eq!(boss.download(&outcome.attachments.unwrap()[0].id).await.unwrap(), b"Report");
    };
    worker.work_with(handler, WorkOptions::default(), &|_| {}, story).await.unwrap();
    assert_eq!(worker.runs_read(&MessagesRead::default()).await.unwrap().runs.len(), 5);
    for office in [boss, worker, human] {
        assert_eq!(office.messages_read(&MessagesRead::default()).await.unwrap().messages, []);
    }
}
