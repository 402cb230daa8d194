import asyncio
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import sortroom as mail


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SORTROOM_HOME", str(tmp_path))
    return tmp_path


class Awaited:
    """An `AsyncMailbox` or its batch behind blocking calls, so that each test runs on both kinds."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def next(self, **options):
        batch = asyncio.run(self.inner.next(**options))
        return batch and Awaited(batch)

    def commit(self):
        asyncio.run(self.inner.commit())


@pytest.fixture(params=["blocking", "async"])
def open_mailbox(request):
    if request.param == "blocking":
        return lambda **options: mail.Mailbox("a", **options)
    return lambda **options: Awaited(mail.AsyncMailbox("a", **options))


@pytest.fixture
def post():
    with mail.LocalPostOffice() as local:
        local.office, peer = local.client("a"), local.client("peer")
        thread = peer.threads_open(subject="Mail")["thread"]["id"]
        local.send = lambda summary, **more: peer.messages_send(to="a", thread=thread, summary=summary, **more)
        local.unacked = lambda: [row["summary"] for row in local.office.messages_read(peek=True)["messages"]]
        yield local


def note(body, **more):
    return {"from": "human", "tier": "normal", "kind": "message", "label": body, "data": {"body": body}, **more}


def say(body, **more):
    return mail.append_inbox("a", note(body, **more))


def labels(batch):
    return [entry["label"] for entry in batch.entries]


def drain(mailbox):
    batches = []
    while batch := mailbox.next(timeout_ms=0):
        batches.append(labels(batch))
        batch.commit()
    return batches


def idle_until(mailbox, check):
    give_up = time.monotonic() + 60
    while not check():
        assert mailbox.next(timeout_ms=20) is None
        assert time.monotonic() < give_up


def test_a_batch_is_out_of_sight_until_released_and_gone_once_committed(open_mailbox):
    mailbox, entry = open_mailbox(), say("one")
    batch = mailbox.next()
    assert (batch.entries, batch.digest, batch.warnings) == ([entry], mail.coalesce([entry]), [])
    assert mailbox.next(timeout_ms=0) is None
    batch.release()
    batch = mailbox.next()
    batch.commit()
    batch.commit()
    assert (mailbox.next(timeout_ms=0), mail.read_cursor("a"), mailbox.error) == (None, entry["entry_id"], None)


def test_a_restart_neither_drops_nor_releases_a_deferred_entry(open_mailbox):
    say("later", tier="deferred")
    assert [open_mailbox().next(timeout_ms=120) for _ in range(2)] == [None, None]
    say("now")
    assert drain(open_mailbox()) == [["now", "later"]]


def test_a_critical_after_fifty_comes_first_and_once(open_mailbox):
    bodies = [f"Note {number}" for number in range(10, 60)]
    mail.append_inbox_batch("a", [*map(note, bodies), note("Stop it", tier="critical")])
    batches = drain(open_mailbox(budget=270))
    assert len(batches[0]) == 10
    assert [label for batch in batches for label in batch] == ["Stop it", *bodies]


def test_a_critical_in_steady_traffic_is_in_the_very_next_batch(open_mailbox):
    over = threading.Event()

    def traffic():
        while not over.wait(0.005):
            say("more")

    writer = threading.Thread(target=traffic)
    writer.start()
    try:
        mailbox = open_mailbox(budget=100)
        mailbox.next().commit()
        say("stop", tier="critical")
        batch = mailbox.next(busy=lambda: True)
        assert (labels(batch)[0], batch.delivery) == ("stop", "interrupt")
    finally:
        over.set()
        writer.join()


def test_500_updates_are_counted_behind_a_critical(open_mailbox):
    updates = [note(f"Step {step}", kind="update", **{"from": "builder"}) for step in range(500)]
    mail.append_inbox_batch("a", [*updates, note("Stop", tier="critical")])
    batch = open_mailbox().next()
    assert len(batch.digest) <= 8000
    assert batch.digest.index("Stop") < batch.digest.index("499 earlier updates")
    batch.commit()
    assert mail.inspect_inbox("a")["pending"] == 0


def test_damage_is_a_warning_and_bad_input_an_error(open_mailbox, home):
    say("before")
    with (home / "nodes/a/inbox.jsonl").open("a") as file:
        file.write('{"entry_id":"cut')
    say("after")
    batch = open_mailbox(home=home).next()
    assert (labels(batch), [warning["line"] for warning in batch.warnings]) == (["before", "after"], [2])
    with pytest.raises(mail.InboxError, match="ZeroDivisionError"):
        open_mailbox().next(busy=lambda: 1 / 0)
    with pytest.raises(mail.InboxError, match="`budget`"):
        open_mailbox(budget=0)
    (home / "nodes/a/inbox.jsonl.cursor").write_text("gone")
    with pytest.raises(mail.InboxError, match=r'"gone".*delete'):
        open_mailbox().next()


def test_a_kill_between_digest_and_commit_brings_the_same_entry_back(open_mailbox, post):
    post.send("Once")
    hold = """import sortroom, sys
mailbox = sortroom.Mailbox("a", office=sortroom.PostOffice(*sys.argv[1:]))
print(mailbox.next().entries[0]["entry_id"], flush=True)
mailbox.next()"""
    with subprocess.Popen([sys.executable, "-c", hold, post.url, post.token("a")], stdout=subprocess.PIPE) as child:
        entry_id = child.stdout.readline().decode().strip()
        child.kill()
    mailbox = open_mailbox(office=post.office)
    batch = mailbox.next()
    assert ([entry["entry_id"] for entry in batch.entries], post.unacked()) == ([entry_id], ["Once"])
    batch.commit()
    idle_until(mailbox, lambda: mail.read_cursor("a"))
    assert (post.unacked(), mail.inspect_inbox("a")["entries"]) == ([], 1)


def test_an_ack_that_failed_is_made_after_a_restart(open_mailbox, post):
    post.send("Once")
    open_mailbox(office=post.office).next()
    refused = open_mailbox(office=mail.PostOffice(post.url, "revoked"))
    refused.next().commit()
    idle_until(refused, lambda: isinstance(refused.error, mail.UnauthorizedError))
    assert (mail.read_cursor("a"), post.unacked()) == (None, ["Once"])
    idle_until(open_mailbox(office=post.office), lambda: mail.read_cursor("a"))
    assert (post.unacked(), mail.inspect_inbox("a")["entries"]) == ([], 1)


def test_a_new_message_gets_past_300_unacked_ones(open_mailbox, post):
    for index in range(300):
        post.send(f"Old {index}", tier="deferred")
    mailbox = open_mailbox(office=post.async_client("a"))
    idle_until(mailbox, lambda: mail.inspect_inbox("a")["entries"] == 300)
    threading.Timer(0.1, post.send, ["New"]).start()
    assert labels(mailbox.next())[0] == "New"


def test_a_close_from_another_thread_ends_the_iteration():
    mailbox = mail.Mailbox("a")
    say("one")
    seen = []
    for batch in mailbox:
        seen += labels(batch)
        threading.Timer(0.05, mailbox.close).start()
    assert seen == ["one"]


def test_ctrl_c_ends_a_wait_and_the_mailbox_goes_on(post):
    mailbox = mail.Mailbox("a", office=post.office)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        mailbox.next()
    post.send("After")
    assert labels(mailbox.next()) == ["After"]


def test_a_wait_that_is_cancelled_with_its_batch_in_hand_loses_nothing():
    async def main():
        mailbox = mail.AsyncMailbox("a")
        say("stop", tier="critical")
        waiting = asyncio.create_task(mailbox.next())
        await asyncio.sleep(0)
        time.sleep(0.1)  # The batch is taken on another thread, while this loop cannot hear of it.
        waiting.cancel()
        await asyncio.gather(waiting, return_exceptions=True)
        async for batch in mailbox:
            return labels(batch)

    assert asyncio.run(asyncio.wait_for(main(), 60)) == ["stop"]


def test_leaving_the_loop_releases_the_batch_in_hand_and_going_on_does_not():
    mailbox = mail.Mailbox("a", budget=1)
    mail.append_inbox_batch("a", [note("kept"), note("in hand")])
    with pytest.raises(AssertionError):
        for batch in mailbox:
            assert labels(batch) == ["kept"]
    mailbox.next(timeout_ms=0).release()
    for _ in mailbox:
        break
    assert drain(mailbox) == [["in hand"]]


def test_leaving_the_async_loop_releases_the_batch_in_hand_at_once():
    async def main():
        mailbox = mail.AsyncMailbox("a", budget=1)
        mail.append_inbox_batch("a", [note("kept"), note("in hand")])
        with pytest.raises(AssertionError):
            async for batch in mailbox:
                assert labels(batch) == ["kept"]
        (await mailbox.next(timeout_ms=0)).release()
        async for _ in mailbox:
            break
        batch = await mailbox.next(timeout_ms=0)
        return labels(batch), batch.tries, await mailbox.next(timeout_ms=0)

    assert asyncio.run(main()) == (["in hand"], 4, None)


def test_a_message_that_always_fails_keeps_none_of_the_200_behind_it_from_being_handled(open_mailbox, post):
    for summary in ["Poison", *(f"Fine {index}" for index in range(200))]:
        post.send(summary)
    poisoned = []
    for _ in range(12):
        # Each mailbox stands for a process that dies of the poison, and so releases nothing.
        mailbox = open_mailbox(office=post.office)
        while (batch := mailbox.next(timeout_ms=0)) and "Poison" not in labels(batch):
            batch.commit()
        poisoned += [batch] if batch else []
    assert post.unacked() == ["Poison"]
    assert ([batch.tries for batch in poisoned[:4]], labels(poisoned[3])) == ([1, 2, 3, 4], ["Poison"])
    assert [entry["label"] for entry in mail.inspect_inbox("a")["failing"]] == ["Poison"]


def test_a_line_typed_by_hand_is_read_in_any_letter_case_and_damage_is_in_the_digest(open_mailbox, home):
    say("first")
    with (home / "nodes/a/inbox.jsonl").open("a") as file:
        file.write('{"entry_id": "1", "tier": "Urgent", "kind": "Final", "label": "typed"}\noops\n')
    batch = open_mailbox().next()
    assert [batch.entries[0][field] for field in ("label", "tier", "kind")] == ["typed", "urgent", "final"]
    for digest in (batch.digest, mail.digest_since("a")):
        assert digest.endswith("1 line of the inbox could not be read. To see it, run: sortroom inbox check a")
