"""Asking, waiting and retrying, from blocking handlers and from async ones."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
import sortroom
from sortroom import RetryLater, current_run

QUESTION = {"to": "human", "summary": "Publish this?"}


@contextmanager
def working(local, handler, **options):
    stop = threading.Event()
    local.token("human")
    if asyncio.iscoroutinefunction(handler):
        work = local.async_client("worker").work(handler, stop=stop, **options)
        thread = threading.Thread(target=asyncio.run, args=[work])
    else:
        thread = threading.Thread(target=local.client("worker").work, args=[handler], kwargs={"stop": stop, **options})
    thread.start()
    try:
        yield local.client("boss")
    finally:
        stop.set()
        thread.join()


def eventually(check):
    end = time.monotonic() + 60
    while not (value := check()):
        assert time.monotonic() < end
        time.sleep(0.01)
    return value


def questions(local, count=1):
    human = local.client("human")
    return eventually(lambda: len(runs := human.messages_read(view="runs", limit=100)["runs"]) >= count and runs)


def parts(message):
    return [{"to": "worker", "summary": f"Part {n} of {message['summary']}"} for n in range(3)]


def pipeline(message, cancelled):
    run = current_run()
    assert isinstance(run, sortroom.RunHandle) and (run.id, run.signal) == (message["id"], cancelled)
    if "parent" in message:
        return message["summary"][5]
    notes = run.ask_all(parts(message))
    run.progress("Waiting for approval", {"notes": len(notes)})
    run.attach(b"Draft", name="report.txt")
    run.attach(b"Report", name="report.txt", type="text/plain")
    run.delegate(to="human", summary="For your files")
    return [note["text"] for note in notes] + [run.ask(**QUESTION)["text"]]


async def async_pipeline(message):
    run = current_run()
    assert isinstance(run, sortroom.AsyncRunHandle) and run.id == message["id"]
    if "parent" in message:
        return message["summary"][5]

    async def ask(part):
        assert current_run() is run
        return await current_run().ask(**part)

    notes = await asyncio.gather(*map(ask, parts(message)[:2])) + await run.ask_all(parts(message)[2:])
    await asyncio.to_thread(lambda: current_run().progress("Waiting for approval", {"notes": len(notes)}))
    await run.attach("Report", name="report.txt")
    await run.delegate(to="human", summary="For your files")
    return [note["text"] for note in notes] + [(await run.ask(**QUESTION))["text"]]


@pytest.mark.parametrize("handler", [pipeline, async_pipeline])
def test_one_slot_fans_out_to_itself_and_a_person_is_asked_once(local, handler):
    with working(local, handler) as boss:
        run = boss.delegate(to="worker", summary="Go")["runId"]
        _, question = questions(local, 2)
        receipt = boss.outcome(run)
        assert (receipt["stage"], receipt["progress"]["data"], question["parent"]) == ("waiting", {"notes": 3}, run)
    with working(local, handler):
        local.client("human").finish(question["id"], text="yes")
        outcome = boss.outcome(run, wait_ms=60_000, ack=True)
    assert outcome["text"] == '["0","1","2","yes"]'
    assert [boss.download(file["id"]) for file in outcome["attachments"]] == [b"Report"]
    assert [child["status"] for child in questions(local)] == ["started", "delivered"]
    assert len(local.client("worker").messages_read(view="runs", parent=run)["runs"]) == 5
    assert [local.client(name).messages_read()["messages"] for name in ("boss", "worker")] == [[], []]


@pytest.mark.parametrize("is_async", [False, True])
def test_retry_later_spends_no_attempt_and_a_throw_spends_a_retry(local, is_async):
    attempts = []

    def handler(message, _=None):
        attempts.append(message["attempts"])
        raise RetryLater(10) if len(attempts) < 3 else ValueError(len(attempts))

    async def async_handler(message):
        if sys.version_info < (3, 11) or len(attempts) > 0:
            handler(message)
        async with asyncio.TaskGroup() as group:
            group.create_task(asyncio.to_thread(handler, message))

    with working(local, async_handler if is_async else handler) as boss:
        fields = {"to": "worker", "summary": "Go", "retries": 1, "delay_ms": 10}
        outcome = asyncio.run(local.async_client("boss").ask(**fields)) if is_async else boss.ask(**fields)
    assert (outcome["error"], attempts, boss.messages_read()["messages"]) == ("ValueError: 4", [1, 1, 1, 2], [])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_cancelled_tree_stops_a_waiting_handler(local, is_async):
    endings, errors = [], []

    def handler(message, cancelled):
        with pytest.raises(sortroom.NotFoundError):
            current_run().ask_all([{"to": "nobody", "summary": "Hello"}])
        with pytest.raises(sortroom.RejectedError) as raised:
            current_run().ask(**QUESTION)
        endings.append(raised.value.reason == "run_over" and cancelled.is_set())

    async def async_handler(message):
        with pytest.raises(asyncio.CancelledError):
            await current_run().ask(**QUESTION)
        endings.append(True)

    with working(local, async_handler if is_async else handler, max_waiting=1, on_error=errors.append) as boss:
        run = boss.delegate(to="worker", summary="Go")["runId"]
        questions(local)
        boss.cancel(run)
        assert eventually(lambda: endings) == [True]
    assert questions(local)[0]["status"] == "cancelled" and "maxWaiting" in errors[0]


def test_hundreds_of_threads_wait_at_once(local):
    def handler(message, _):
        return current_run().ask(to="human", summary=message["summary"])["text"]

    async def ask_all():
        boss, human = local.async_client("boss"), local.async_client("human")
        asking = asyncio.gather(*[boss.ask(to="worker", summary=str(n)) for n in range(200)])
        while not any(
            agent["open_runs"] == 200
            for agent in (await human.agents_list(stats=True))["agents"]
            if agent["name"] == "human"
        ):
            await asyncio.sleep(0.05)
        answering = asyncio.create_task(
            human.work(lambda message: asyncio.sleep(0, message["summary"]), concurrency=20)
        )
        outcomes = await asking
        answering.cancel()
        return [outcome["text"] for outcome in outcomes]

    with working(local, handler):
        assert asyncio.run(ask_all()) == [str(n) for n in range(200)]


def test_the_calls_outside_a_handler(local):
    boss, worker = local.client("boss"), local.client("worker")
    with pytest.raises(RuntimeError, match="handler"):
        current_run()
    with pytest.raises(TypeError):
        RetryLater("soon")
    run = boss.delegate(to="worker", summary="Go", delivery={"threadId": "chat", "toolCallId": "call"})["runId"]
    assert worker.progress(run, "Half", {"of": 2})["run"]["progress"]["data"] == {"of": 2}
    assert asyncio.run(local.async_client("worker").progress(run, "All"))["run"]["progress"]["text"] == "All"
    worker.finish(run, text="Done")

    for withdraw in boss.withdraw, lambda id: asyncio.run(local.async_client("boss").withdraw(id)):
        delayed = boss.delegate(to="worker", summary="Later", delay_ms=600_000)["runId"]
        withdraw(delayed)
        assert boss.outcome(delayed, ack=True)["status"] == "cancelled"

    class Store(list):
        def get_thread(self, _):
            return {"messages": self}

        def update_tool_call(self, _):
            pass

        append_message = list.append

    boss.deliver_outcomes(store=(store := Store()), once=True)
    asyncio.run(local.async_client("boss").deliver_outcomes(store=store, once=True))
    assert ([message["content"] for message in store], boss.messages_read()["messages"]) == (["Done"], [])


def test_a_key_and_a_trace_carry_over_to_the_next_attempt(local):
    trace, children = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", []

    def handler(message, _):
        if "parent" in message:
            return message["traceparent"]
        children.append(current_run().ask(to="worker", summary=f"Draft {len(children)}", key="draft"))
        if len(children) == 1:
            raise RetryLater(0)

    with working(local, handler) as boss:
        boss.ask(to="worker", summary="Go", traceparent=trace)
    assert children == [{**children[0], "text": trace}] * 2


def test_a_mailbox_does_not_announce_an_outcome_that_was_acked(local, tmp_path):
    boss, worker = local.client("boss"), local.client("worker")
    run = boss.delegate(to="worker", summary="Go")["runId"]
    worker.finish(run, text="Done")
    mailbox = sortroom.Mailbox("boss", office=boss, home=tmp_path)
    mailbox.next(timeout_ms=60_000).release()
    boss.outcome(run, ack=True)
    assert mailbox.next(timeout_ms=0) is None


def test_asking_outlasts_an_outage(tmp_path):
    command, db = [sys.executable, "-m", "sortroom"], f"--db={tmp_path / 'office.db'}"

    @contextmanager
    def serving(address):
        with subprocess.Popen(
            [*command, "serve", db, f"--listen={address}"], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                yield server.stdout.readline().split()[-1]
            finally:
                server.kill()

    def handler(message, _):
        if "parent" in message:
            return "yes"
        began.set()
        is_down.wait()
        return current_run().ask(to="worker", summary="Inner")["text"]

    began, is_down, stop, errors = threading.Event(), threading.Event(), threading.Event(), []
    with ThreadPoolExecutor() as threads, ExitStack() as ending:
        ending.callback(stop.set)
        with serving("127.0.0.1:0") as url:
            token = subprocess.check_output([*command, "token", "issue", "worker", db], text=True).strip()
            office = sortroom.PostOffice(url, token)
            threads.submit(office.work, handler, stop=stop, on_error=errors.append)
            asking = [threads.submit(office.ask, to="worker", summary="Before")]
            assert began.wait(60)
        is_down.set()
        asking.append(threads.submit(office.ask, to="worker", summary="During"))
        eventually(lambda: errors)
        with serving(url.removeprefix("http://")):
            assert [outcome.result(60)["text"] for outcome in asking] == ["yes", "yes"]
