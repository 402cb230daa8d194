import json
import signal
import subprocess
from pathlib import Path

import pytest
import sortroom

VECTORS = Path(__file__).parent.parent / "vectors"


def vectors(name):
    return json.loads((VECTORS / f"{name}.json").read_text("utf-8"))


@pytest.fixture(scope="session", autouse=True)
def signals():
    """`&` in a script starts us with SIGINT ignored and `nohup` with SIGHUP, and our children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        # A handler is not inherited, and this one still lets the run outlive its terminal.
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(params=["socket", "post"])
def local(request, monkeypatch):
    """A post office, which each test reaches once on each transport."""
    monkeypatch.setenv("SORTROOM_SOCKET", "1" if request.param == "socket" else "0")
    with sortroom.LocalPostOffice() as office:
        yield office


@pytest.fixture(scope="session")
def peer():
    """The URL of the server that plays the client vectors."""
    with subprocess.Popen(["node", VECTORS / "peer.mjs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().decode().strip()
