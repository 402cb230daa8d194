"""The pytest fixture, in a project that has only installed the package."""

import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

PYTEST = [sys.executable, "-m", "pytest", "--quiet", "--capture=no"]


def test_the_manuals_example_gets_an_empty_post_office_each_time(tmp_path):
    page = (Path(__file__).parents[2] / "docs/testing.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    empty = "def test_empty(local_post_office): assert not local_post_office.client('bob').messages_read()['messages']"
    (tmp_path / "test_mail.py").write_text(example + empty)
    assert "2 passed" in subprocess.run(PYTEST, cwd=tmp_path, capture_output=True, text=True).stdout


def test_a_killed_test_leaves_no_server(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    waits = "import time\ndef test_it(local_post_office): print(local_post_office.url, flush=True); time.sleep(300)"
    (tmp_path / "test_mail.py").write_text(waits)
    with subprocess.Popen(PYTEST, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as run:
        url = urlsplit(run.stdout.readline().strip())

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex((url.hostname, url.port)) == 0

        was_listening = is_listening()
        run.kill()
    assert was_listening
    deadline = time.monotonic() + 60
    while is_listening():
        assert time.monotonic() < deadline
        time.sleep(0.02)
