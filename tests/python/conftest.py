import json
import subprocess
from pathlib import Path

import pytest
import sortroom

VECTORS = Path(__file__).parent.parent / "vectors"


def vectors(name):
    return json.loads((VECTORS / f"{name}.json").read_text("utf-8"))


@pytest.fixture
def local():
    with sortroom.LocalPostOffice() as office:
        yield office


@pytest.fixture(scope="session")
def peer():
    """The URL of the server that plays the client vectors."""
    with subprocess.Popen(["node", VECTORS / "peer.mjs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().decode().strip()
