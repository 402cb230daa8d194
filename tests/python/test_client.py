"""The client: the shared vectors, the real server, threads, fork and Ctrl-C."""

import asyncio
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sortroom
from conftest import vectors
from sortroom import AsyncPostOffice, PostOffice, PostOfficeError

TOKEN = "tok-SECRET"


def finished(result):
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


@pytest.mark.parametrize("kind", [PostOffice, AsyncPostOffice])
@pytest.mark.parametrize(
    ("index", "vector"), [pytest.param(*case, id=case[1]["name"]) for case in enumerate(vectors("client"))]
)
def test_vector(peer, kind, index, vector):
    options = vector.get("options", {})
    office = kind(
        f"{peer}/case/{kind.__name__}/{index}",
        TOKEN,
        retries=options.get("retries"),
        timeout_ms=options.get("timeoutMs"),
    )
    if "result" in vector:
        assert finished(office.call(vector["verb"], vector["payload"])) == vector["result"]
    else:
        with pytest.raises(PostOfficeError) as raised:
            finished(office.call(vector["verb"], vector["payload"]))
        error = pickle.loads(pickle.dumps(raised.value))
        fields = {"code": error.code, "status": error.status, "reason": error.reason}
        fields |= {"maybeApplied": error.maybe_applied, "retryAfterMs": error.retry_after_ms}
        assert {name: value for name, value in fields.items() if value is not None} == vector["error"]
        assert all(words in str(error) for words in vector.get("says", []))
        assert "SECRET" not in f"{error} {error!r} {vars(error)} {office!r} {vars(office)}"
    assert (
        PostOffice(f"{peer}/seen/{kind.__name__}/{index}", TOKEN).call("agents.list")["requests"] == vector["requests"]
    )


@pytest.mark.parametrize("vector", vectors("config"), ids=lambda vector: vector["name"])
def test_configuration(peer, vector, monkeypatch, tmp_path):
    vector = json.loads(json.dumps(vector).replace("{peer}", f"{peer}/echo"))
    for name in [name for name in os.environ if name.startswith(("SORTROOM_", "DECIBEL_"))]:
        monkeypatch.delenv(name)
    for name, value in {"HOME": tmp_path, "USERPROFILE": tmp_path, **vector["variables"]}.items():
        monkeypatch.setenv(name, str(value))
    for path, text in vector["files"].items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_bytes(text.encode())
    if "url" in vector:
        assert sortroom.agents_list() == {"url": vector["url"], "token": vector["token"]}
    else:
        with pytest.raises(sortroom.NotConfiguredError, match=vector["says"]) as raised:
            sortroom.agents_list()
        assert re.match(r"Run `sortroom token issue NAME --save`.*--as NAME.*issue_agent_token", raised.value.hint)


@pytest.mark.parametrize("make", ["client", "async_client"])
def test_the_seven_verbs(local, make):
    ann, bob = getattr(local, make)("ann"), getattr(local, make)("bob")
    assert [agent["name"] for agent in finished(ann.agents_list())["agents"]] == ["ann", "bob"]
    thread = finished(ann.threads_open(subject="Plans"))["thread"]["id"]
    sent = finished(ann.messages_send(to="bob", thread=thread, summary="a\0b 😀 שלום \ud83d", meta={"n": 2**70}))[
        "message"
    ]
    assert (sent["summary"], sent["meta"]) == ("a\0b 😀 שלום \ufffd", {"n": 2**70})
    assert finished(bob.messages_read(from_="ann"))["messages"] == [sent]
    assert finished(bob.messages_ack(message=sent["id"]))["message"]["status"] == "acked"
    finished(ann.handoff_request(thread=thread))
    assert finished(bob.handoff_respond(thread=thread, accept=True))["thread"]["owner"] == "bob"
    with pytest.raises(sortroom.NotFoundError, match='"bob"'):
        finished(ann.messages_send(to="bop", thread=thread, summary="s"))
    for unsendable in [object(), float("nan")]:
        with pytest.raises(sortroom.RejectedError):
            finished(ann.messages_send(to="bob", thread=thread, summary="s", meta=unsendable))


def test_threads_share_a_client_and_a_wait_releases_the_gil(local):
    ann, bob = local.client("ann"), local.client("bob")
    thread = ann.threads_open(subject="s")["thread"]["id"]
    with ThreadPoolExecutor(9) as pool:
        waiting = pool.submit(bob.messages_read, wait_ms=60_000)
        sent = pool.map(lambda n: ann.messages_send(to="bob", thread=thread, summary=str(n)), range(200))
        assert [reply["message"]["summary"] for reply in sent] == [str(n) for n in range(200)]
        assert waiting.result()["messages"]


def test_a_client_outlives_a_restart_of_its_server(tmp_path):
    db = tmp_path / "office.db"
    token = subprocess.check_output(["sortroom", "token", "issue", "ann", "--db", db], text=True)
    office, address = None, "127.0.0.1:0"
    for _ in range(2):
        with subprocess.Popen(
            ["sortroom", "serve", "--db", db, "--listen", address], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                address = server.stdout.readline().strip().split("//")[1]
                office = office or PostOffice(f"http://{address}", token, retries=0)
                assert office.agents_list()["self"] == "ann"
            finally:
                server.terminate()


PRELUDE = """
import asyncio, os, sys, sortroom
office = getattr(sortroom, sys.argv[1])(*sys.argv[2:])
def done(result):
    return asyncio.run(result) if asyncio.iscoroutine(result) else result
done(office.agents_list())
"""


def program(local, kind, text):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + text, kind, local.url, local.token("ann")]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("kind", ["PostOffice", "AsyncPostOffice"])
def test_parent_and_child_each_get_their_own_replies_after_a_fork(local, kind):
    forking = """
child = os.fork()
for n in range(100):
    subject = f"{os.getpid()} {n}"
    assert done(office.threads_open(subject=subject))["thread"]["subject"] == subject
if child:
    assert os.waitpid(child, 0)[1] == 0
    done(office.agents_list())
"""
    with program(local, kind, forking) as process:
        assert process.wait() == 0


@pytest.mark.parametrize("kind", ["PostOffice", "AsyncPostOffice"])
def test_ctrl_c_ends_a_wait_and_the_client_still_works(local, kind):
    waiting = """
try:
    print("waiting", flush=True)
    done(office.messages_read(wait_ms=60_000))
except KeyboardInterrupt:
    print("interrupted", done(office.agents_list())["self"])
"""
    with program(local, kind, waiting) as process:
        assert process.stdout.readline() == "waiting\n"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == "interrupted ann\n"


def test_a_forked_child_can_add_an_agent_to_a_busy_local_post_office():
    code = """
import os, sortroom
with sortroom.LocalPostOffice() as local:
    parent = local.client("parent")
    for _ in range(50):
        parent.messages_send(to="parent", subject="s", summary="Busy")
    if os.fork() == 0:
        local.client("-child").messages_send(to="parent", subject="s", summary="Hello")
        os._exit(0)
    os.wait()
    print(parent.messages_read(from_="-child")["messages"][0]["summary"])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Hello\n"
