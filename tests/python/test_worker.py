"""A worker under the GIL, signals, forks and exceptions that are no `Exception`."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

PRELUDE = """
import asyncio, ctypes, multiprocessing, signal, sys, threading, time, sortroom
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
office, async_office = sortroom.PostOffice(*sys.argv[1:]), sortroom.AsyncPostOffice(*sys.argv[1:])

def say(text="working"):
    sys.stdout.write(text + "\\n")
    sys.stdout.flush()

def hold_gil(seconds):
    libc = ctypes.PyDLL(None)
    libc.write(1, b"working\\n", 8)
    libc.sleep(seconds)
    return "Done"

def blocking(message, cancelled):
    say()
    cancelled.wait()

async def awaiting(message):
    say()
    await asyncio.Event().wait()

def as_async(function):
    async def handler(message):
        return function()
    return handler

async def two_workers():
    await asyncio.gather(async_office.work(awaiting), async_office.work(awaiting))
"""


@contextmanager
def worker(local, code):
    command = [sys.executable, "-c", PRELUDE + code, local.url, local.token("worker")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(local, summary="Go"):
    return local.client("boss").delegate(to="worker", summary=summary)["runId"]


def ending(local, run):
    return local.client("boss").outcome(run, wait_ms=30_000)


def attempts(local):
    return [(run["status"], run["attempts"]) for run in local.client("boss").messages_read(view="runs")["runs"]]


@pytest.mark.parametrize(
    "code",
    [
        "office.work(lambda *_: hold_gil(5), lease_ms=2500)",
        "asyncio.run(async_office.work(as_async(lambda: hold_gil(5)), lease_ms=2500))",
    ],
)
def test_a_lease_is_renewed_while_a_handler_holds_the_gil(local, code):
    with worker(local, code) as process:
        run = ask(local)
        process.stdout.readline()
        assert local.client("worker").messages_read(lease_ms=60_000, wait_ms=4500)["messages"] == []
        assert ending(local, run)["text"] == "Done"
    assert attempts(local) == [("delivered", 1)]


@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ("office.work(blocking, concurrency=4)", 2),
        ("asyncio.run(async_office.work(awaiting))", 1),
        ("asyncio.run(two_workers())", 2),
        ("threading.Thread(target=office.work, args=[blocking]).start()", 1),
        ("office.work(lambda *_: hold_gil(100))", 1),
        ("asyncio.run(async_office.work(as_async(lambda: say() or time.sleep(100))))", 1),
    ],
)
def test_sigterm_gives_back_runs_and_then_ends_the_process(local, code, runs):
    with worker(local, code) as process:
        for _ in range(runs):
            ask(local)
            process.stdout.readline()
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert attempts(local) == [("started", 0)] * runs


OWN_HANDLER = "signal.signal(signal.SIGTERM, lambda *_: say('mine'))"


@pytest.mark.parametrize(
    "code",
    [
        f"{OWN_HANDLER}\noffice.work(lambda *_: say() or 'Done')",
        f"async def main(message): {OWN_HANDLER}; say(); return 'Done'\nasyncio.run(async_office.work(main))",
    ],
)
def test_a_program_keeps_its_own_sigterm_handler(local, code):
    with worker(local, code) as process:
        ending(local, ask(local))
        process.terminate()
        assert [process.stdout.readline() for _ in range(2)] == ["working\n", "mine\n"]
        assert ending(local, ask(local))["text"] == "Done"


def test_sigterm_is_as_before_in_a_forked_child_and_after_the_worker(local):
    code = """
def handler(message, cancelled):
    context = multiprocessing.get_context("fork")
    has_called = context.Event()
    child = context.Process(target=lambda: (office.agents_list(), has_called.set(), time.sleep(100)))
    child.start()
    has_called.wait()
    child.terminate()
    child.join()
    return child.exitcode

stop = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: stop.set())
office.work(handler, stop=stop)
say("after")
time.sleep(100)
"""
    with worker(local, code) as process:
        assert ending(local, ask(local))["text"] == str(-signal.SIGTERM)
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.readline() == "after\n"
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


def test_the_interpreter_exits_while_a_daemon_thread_works(local):
    code = "began = threading.Event()\nhandler = lambda *_: (began.set(), time.sleep(100))\n"
    code += "threading.Thread(target=office.work, args=[handler], daemon=True).start()\nbegan.wait()"
    with worker(local, code) as process:
        ask(local)
        assert process.wait(30) == 0


@pytest.mark.parametrize("start", ["office.work(lambda m, _: handle(m))", "asyncio.run(async_office.work(awaiting))"])
def test_whatever_a_handler_raises_fails_its_run_and_the_worker_goes_on(local, start):
    code = f"""
class Halt(BaseException): pass
class Mute(Exception):
    def __str__(self): raise ValueError

def handle(message):
    if message["summary"] == "Go":
        return "Done"
    raise eval(message["summary"])

async def awaiting(message):
    await asyncio.sleep(0)
    return handle(message)

{start}
"""
    reasons = {
        "Halt('now')": "Halt: now",
        "SystemExit(2)": "SystemExit: 2",
        "GeneratorExit()": "GeneratorExit",
        "asyncio.CancelledError()": "CancelledError",
        "Mute()": "Mute",
    }
    # Before 3.11, asyncio leaves Ctrl-C to raise this very exception in whatever code is running.
    if sys.version_info >= (3, 11):
        reasons["KeyboardInterrupt()"] = "KeyboardInterrupt"
    with worker(local, code):
        for raised, reason in reasons.items():
            assert ending(local, ask(local, raised)).get("error") == reason
        assert ending(local, ask(local))["text"] == "Done"


def test_an_exit_in_a_task_of_the_handler_fails_its_run_and_the_worker_goes_on(local):
    code = """
async def step(summary):
    return "Done" if summary == "Go" else sys.exit(2)

async def handle(message):
    asyncio.create_task(step("Go")).cancel()
    return (await asyncio.gather(asyncio.wait_for(step(message["summary"]), 30)))[0]

asyncio.run(async_office.work(handle))
"""
    with worker(local, "import sys" + code):
        assert "SystemExit(2)" in ending(local, ask(local, "Exit"))["error"]
        assert ending(local, ask(local))["text"] == "Done"


def test_an_exit_from_a_signal_handler_is_no_fault_of_the_async_handler_that_it_interrupts(local):
    code = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))\n"
    code += "asyncio.run(async_office.work(as_async(lambda: say() or time.sleep(100))))"
    with worker(local, code) as process:
        ask(local)
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 7
    assert attempts(local) == [("started", 0)]
