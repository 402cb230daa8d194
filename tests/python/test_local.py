"""`LocalPostOffice`, whose server is a child process."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import sortroom

PRELUDE = """
import os, signal, sqlite3, sys, time, sortroom
signal.signal(signal.SIGINT, signal.default_int_handler)
local = sortroom.LocalPostOffice(db=sys.argv[1])
me = local.client("me")
def send(count):
    for _ in range(count):
        me.messages_send(to="me", subject="s", summary="s")
"""


def program(db, text):
    """In a process group of its own, as at a terminal."""
    command = [sys.executable, "-c", PRELUDE + text, db]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True)


def stored(db):
    with sortroom.LocalPostOffice(db) as local:
        return len(local.client("me").messages_read(limit=100)["messages"])


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url.strip()).port)) == 0


def wait_until_stopped(url):
    give_up = time.monotonic() + 60
    while is_listening(url):
        assert time.monotonic() < give_up
        time.sleep(0.02)


def test_nothing_is_lost_when_the_program_also_opens_the_file_with_sqlite3(tmp_path):
    querying = """
send(5)
time.sleep(0.1)
theirs = sqlite3.connect(sys.argv[1])
theirs.execute("SELECT count(*) FROM sqlite_master").fetchall()
theirs.close()
send(20)
print(local.url, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    with program(tmp_path / "office.db", querying) as process:
        url = process.stdout.readline()
        assert process.wait() == -signal.SIGKILL
    wait_until_stopped(url)
    assert stored(tmp_path / "office.db") == 25


def test_the_server_ends_with_its_program_though_a_forked_child_lives_on(tmp_path):
    forking = """
if os.fork():
    print(local.url, flush=True)
sys.stdin.read()
"""
    with program(tmp_path / "office.db", forking) as process:
        url = process.stdout.readline()
        assert is_listening(url)
        process.kill()
        wait_until_stopped(url)


def test_a_forked_child_neither_stops_the_server_nor_keeps_it_running(tmp_path):
    forking = """
if os.fork() == 0:
    local.close()
    sys.exit()
os.wait()
send(1)
if os.fork() == 0:
    sys.exit(len(sys.stdin.read()))
local.close()
print(local.url, flush=True)
"""
    with program(tmp_path / "office.db", forking) as process:
        assert not is_listening(process.stdout.readline())
        assert process.wait() == 0
    assert stored(tmp_path / "office.db") == 1


def test_ctrl_c_leaves_the_server_running_and_each_token_with_its_agent(tmp_path):
    interrupted = """
try:
    print("busy", flush=True)
    while True:
        local.token("other")
except KeyboardInterrupt:
    time.sleep(0.3)
    print(local.client("next").agents_list()["self"])
"""
    with program(tmp_path / "office.db", interrupted) as process:
        assert process.stdout.readline() == "busy\n"
        time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.read() == "next\n"


def test_a_program_that_never_closes_it_leaves_one_whole_file(tmp_path):
    with program(tmp_path / "office.db", "send(3)") as process:
        assert process.wait() == 0
    assert not (tmp_path / "office.db-wal").exists()
    assert stored(tmp_path / "office.db") == 3


def test_threads_each_get_their_own_token(local):
    names = [f"agent{number}" for number in range(24)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda name: local.client(name).agents_list()["self"], names)) == names


def test_a_bad_request_for_a_token_names_its_cause_and_harms_nothing(local):
    for error, cause, name, more in [
        (ValueError, "cannot be a name", "two\nlines", {}),
        (ValueError, "cannot be a name", "x" * 100_000, {}),
        (ValueError, "surrogate", "\ud800", {}),
        (ValueError, "reserved", "system", {}),
        (ValueError, "postoffice.read", "me", {"scopes": ["everything"]}),
        (TypeError, "str", 7, {}),
    ]:
        with pytest.raises(error, match=cause):
            local.token(name, **more)
    eye = sortroom.PostOffice(local.url, local.token("eye", org="other", observer=True))
    assert "postoffice.observe" in eye.agents_list()["scopes"]


def test_a_database_that_cannot_be_opened_is_told_with_its_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("Some text. " * 100)
    with pytest.raises(OSError, match="not a database"):
        sortroom.LocalPostOffice(tmp_path / "notes.txt")


def test_it_starts_wherever_the_package_was_imported_from_and_deletes_its_temporary_file(tmp_path):
    (tmp_path / "sortroom.py").write_text("raise SystemExit('not the package')")
    (tmp_path / "temporary").mkdir()
    code = """
import sys
sys.path[0] = sys.argv[1]
import sortroom
with sortroom.LocalPostOffice() as local:
    print(local.client("me").agents_list()["self"])
"""
    command = [sys.executable, "-W", "error", "-c", code, Path(sortroom.__file__).parent.parent]
    env = {**os.environ, "PYTHONPATH": "", "TMPDIR": str(tmp_path / "temporary")}
    assert subprocess.check_output(command, cwd=tmp_path, env=env, stderr=subprocess.STDOUT, text=True) == "me\n"
    assert list((tmp_path / "temporary").iterdir()) == []
