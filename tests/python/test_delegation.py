"""Receipts, settling, and the two loops, blocking and async."""

import asyncio
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sortroom
from conftest import vectors

RUN = {"agent": "scout", "run_id": "r1"}
DELIVERY = {"threadId": "chat", "toolCallId": "call"}


class Store:
    """Raises once for each name in `failures`."""

    def __init__(self, *failures):
        self.failures, self.rows, self.messages = list(failures), [], []

    def step(self, name):
        time.sleep(0.002)
        if name in self.failures:
            self.failures.remove(name)
            raise LookupError(name)

    def get_thread(self, thread_id):
        self.step("get_thread")
        return None if thread_id == "gone" else {"messages": [{"at": object()}, *self.messages]}

    def update_tool_call(self, update):
        self.step("update_tool_call")
        self.rows.append(update)
        return self

    def append_message(self, message):
        self.step("append_message")
        self.messages.append(message)


class AsyncStore(Store):
    async def get_thread(self, thread_id):
        return super().get_thread(thread_id)

    async def update_tool_call(self, update):
        return super().update_tool_call(update)

    async def append_message(self, message):
        super().append_message(message)


def settle(store, status, **fields):
    if status == "delivered":
        result = sortroom.deliver_detached(store=store, delivery=DELIVERY, **RUN, **fields)
    else:
        result = sortroom.settle_unsettled_delegation(store=store, delivery=DELIVERY, status=status, **RUN, **fields)
    if isinstance(store, AsyncStore):
        asyncio.run(result)


@pytest.mark.parametrize("kind", [Store, AsyncStore])
@pytest.mark.parametrize("vector", vectors("delegation"), ids=lambda vector: vector["name"])
def test_vector(kind, vector):
    ending = vector["ending"]
    outcome = {"detached": True, "status": ending["status"], "agent": "scout", "runId": "r1", **vector["output"]}
    if "text" in ending:
        assert sortroom.detached_delivered(**RUN, text=ending["text"]) == outcome
    else:
        assert sortroom.detached_unsettled(**RUN, **ending) == outcome
    store = kind()
    settle(store, **ending, parent_run_id="p")
    assert store.rows == [{"toolCallId": "call", "runId": "p", "status": "executed", "output": outcome}]
    message = {
        "threadId": "chat",
        "role": "assistant",
        "content": vector["content"],
        "agentName": "scout",
        "runId": "r1",
    }
    assert store.messages == [message]


@pytest.mark.parametrize("kind", [Store, AsyncStore])
@pytest.mark.parametrize("failing", ["get_thread", "update_tool_call", "append_message"])
def test_a_store_error_reaches_the_caller_and_settling_again_gives_one_message(kind, failing):
    store = kind(failing)
    with pytest.raises(LookupError, match=failing):
        settle(store, "failed")
    settle(store, "failed")
    settle(store, "delivered", text="Late")
    assert (store.rows[-1]["output"]["status"], len(store.messages)) == ("failed", 1)


def test_settles_from_several_threads_give_one_message():
    store = Store()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: settle(store, "delivered", text=str(n)), range(8)))
    assert [row["output"]["text"] for row in store.rows] == [message["content"] for message in store.messages]
    assert len(store.messages) == 1


@contextmanager
def running(loop, *arguments, **options):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        ended = pool.submit(loop, *arguments, **options, stop=stop)
        try:
            yield
        finally:
            stop.set()
        ended.result()


def attempts(boss):
    return [(run["status"], run["attempts"]) for run in boss.messages_read(view="runs")["runs"]]


def test_a_blocking_handler_outlasts_its_lease_and_its_long_answer_arrives_whole(local):
    boss, worker, store = local.client("boss"), local.client("worker"), Store("append_message")
    answer, errors = "é" * 20_000, []

    def handler(message, cancelled):
        time.sleep(4)
        return answer

    with running(worker.work, handler, lease_ms=3000, concurrency=2):
        receipt = boss.delegate(to="worker", summary="Go", delivery=DELIVERY, deadline_ms=60_000)
        assert (receipt["status"], receipt["agent"]) == ("started", "worker")
        with running(boss.deliver_outcomes, store=store, on_error=errors.append):
            assert boss.messages_read(status="acked", wait_ms=60_000)["messages"]
    assert [message["content"] for message in store.messages] == [answer]
    assert attempts(boss) == [("delivered", 1)]
    assert len(errors) == 1


def test_a_handler_fails_visibly_and_hears_of_a_cancellation(local):
    boss, worker = local.client("boss"), local.client("worker")
    started, heard = threading.Event(), threading.Event()

    def handler(message, cancelled):
        if message["summary"] == "Fail":
            sys.exit("No luck")
        started.set()
        cancelled.wait()
        heard.set()

    with running(worker.work, handler):
        failed = boss.delegate(to="worker", summary="Fail")["runId"]
        assert boss.outcome(failed, wait_ms=60_000)["error"] == "SystemExit: No luck"
        run = boss.delegate(to="worker", summary="Wait")["runId"]
        assert started.wait(60)
        assert boss.cancel(run)["status"] == "cancelled"
        assert heard.wait(60)


def test_the_async_loops(local):
    boss, worker, store = local.async_client("boss"), local.async_client("worker"), AsyncStore()

    async def main():
        started, stop, interrupted = asyncio.Queue(), asyncio.Event(), asyncio.Queue()

        async def handler(message):
            if message["summary"] == "Quick":
                return "Done"
            started.put_nowait(message["id"])
            try:
                await asyncio.Event().wait()
            finally:
                interrupted.put_nowait(message["id"])

        working = asyncio.create_task(worker.work(handler))
        delivering = asyncio.create_task(boss.deliver_outcomes(store=store, stop=stop))
        await boss.delegate(to="worker", summary="Quick", delivery=DELIVERY)
        await boss.messages_read(status="acked", wait_ms=60_000)
        await boss.delegate(to="worker", summary="Slow")
        cancelled = await boss.cancel(await started.get())
        assert await interrupted.get() == cancelled["runId"]
        await boss.delegate(to="worker", summary="Slow")
        held = await started.get()
        working.cancel()
        stop.set()
        with pytest.raises(asyncio.CancelledError):
            await working
        assert await interrupted.get() == held
        await delivering

    asyncio.run(main())
    assert [message["content"] for message in store.messages] == ["Done"]
    assert attempts(local.client("boss")) == [("delivered", 1), ("cancelled", 1), ("started", 0)]


@pytest.mark.parametrize(
    "worker",
    [
        "sortroom.PostOffice(*sys.argv[1:]).work(lambda *_: (print(flush=True), time.sleep(100)))",
        "asyncio.run(sortroom.AsyncPostOffice(*sys.argv[1:]).work(lambda _: print(flush=True) or asyncio.sleep(100)))",
    ],
)
def test_ctrl_c_makes_a_worker_give_back_its_run(local, worker):
    boss, token = local.client("boss"), local.token("worker")
    boss.delegate(to="worker", summary="Go")
    code = f"import asyncio, signal, sys, time, sortroom\nsignal.signal(2, signal.default_int_handler)\n{worker}"
    with subprocess.Popen(
        [sys.executable, "-c", code, local.url, token], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1].endswith(b"KeyboardInterrupt\n")
    assert attempts(boss) == [("started", 0)]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_call_id_may_come_again_and_a_receipt_says_that_work_is_queued(local, is_async):
    local.token("worker")
    boss = local.async_client("boss") if is_async else local.client("boss")

    def delegate(**fields):
        receipt = boss.delegate(**{"to": "worker", "summary": "Go", "delivery": DELIVERY, **fields})
        return asyncio.run(receipt) if is_async else receipt

    first = delegate(parent_run_id="1")
    assert (first["offline"], "queued" in first["note"]) == (["worker"], True)
    assert delegate(parent_run_id="1")["runId"] == first["runId"]
    others = [delegate(parent_run_id="2"), delegate(parent_run_id="1", summary="Go on")]
    assert len({receipt["runId"] for receipt in [first, *others]}) == 3
