"""The component under wasmtime, through the example host."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
COMPONENT, HOST = str(CHECKOUT / "build/sortroom.component.wasm"), str(CHECKOUT / "examples/component_host.py")
Sortroom, Fields, CallError = map(runpy.run_path(HOST).get, ["Sortroom", "Fields", "CallError"])


def vectors(name):
    return json.loads((CHECKOUT / f"tests/vectors/{name}.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def component():
    return Sortroom(COMPONENT)


@pytest.fixture(scope="module")
def peer():
    script = CHECKOUT / "tests/vectors/peer.mjs"
    with subprocess.Popen(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


@pytest.mark.parametrize(
    ("index", "vector"), [pytest.param(*case, id=case[1]["name"]) for case in enumerate(vectors("client"))]
)
def test_client_vectors(component, peer, index, vector):
    def call(part, verb, payload):
        options = vector.get("options", {})
        settings = {"retries": options.get("retries"), "timeout_ms": options.get("timeoutMs")}
        client = component.client(url=f"{peer}/{part}/wasmtime/{index}", token="tok-SECRET", **settings)
        return json.loads(component.call(client, "call-verb", verb, json.dumps(payload)))

    if "result" in vector:
        assert call("case", vector["verb"], vector["payload"]) == vector["result"]
    else:
        with pytest.raises(CallError) as raised:
            call("case", vector["verb"], vector["payload"])
        error = vars(raised.value.error)
        fields = {
            "code": f"HQ_{error['code'].upper().replace('-', '_')}",
            "maybeApplied": error["maybe-applied"],
            "status": error["status"],
            "reason": error["reason"],
            "retryAfterMs": error["retry-after-ms"],
        }
        assert {name: value for name, value in fields.items() if value is not None} == vector["error"]
        assert all(words in f"{error['text']} {error['hint']}" for words in vector.get("says", []))
        assert "SECRET" not in str(error)
    assert call("seen", "agents.list", {})["requests"] == vector["requests"]


def test_delegation_vectors(component):
    for vector in vectors("delegation"):
        ending = vector["ending"]
        words = ending.get("text", ending.get("error"))
        outcome = component.invoke("receipts", "ended", "scout", "r1", ending["status"], words)
        unset = {"text": None, "error": None}
        assert (
            vars(outcome) == {"status": ending["status"], "agent": "scout", "run-id": "r1"} | unset | vector["output"]
        )
        assert component.invoke("receipts", "announcement", outcome) == vector["content"]


def test_inbox_vectors(component):
    def entry(row):
        body = row.get("data", {}).get("body")
        return Fields(sender=row["from"], kind=row["kind"], label=row["label"], body=body)

    for vector in vectors("inbox")["digests"]:
        # A ref is a file.
        if not any("ref" in row for row in vector["entries"]):
            assert component.invoke("digests", "coalesce", list(map(entry, vector["entries"]))) == vector["digest"]
    for vector in vectors("inbox")["clips"]:
        assert vars(component.invoke("digests", "clip-body", vector.pop("body"))) == vector


def test_the_example_host_sends_and_reads_real_mail(local_post_office):
    env = {**os.environ, "SORTROOM_URL": local_post_office.url, "SORTROOM_TOKEN": local_post_office.token("host")}
    ada = local_post_office.client("ada")
    sent = ada.messages_send(to="host", subject="Release", summary="Grüße 📬")["message"]
    printed = subprocess.check_output([sys.executable, HOST, COMPONENT, "ada", "Hello"], env=env, encoding="utf-8")
    assert printed.startswith("From ada — 1 update:\n")
    assert printed.endswith(f"message={sent['id']}\n    Grüße 📬\n")
    assert [(message["from"], message["summary"]) for message in ada.messages_read()["messages"]] == [("host", "Hello")]
    assert [message["status"] for message in ada.messages_read(box="sent")["messages"]] == ["acked"]
