"""A host for the WebAssembly component, on wasmtime. It supplies HTTP, the time and a seed, and has no rules.

With SORTROOM_URL and SORTROOM_TOKEN set, this sends a message and then reads and acks the agent's own mail:

    python component_host.py sortroom.component.wasm RECIPIENT SUMMARY
"""

import http.client
import os
import secrets
import sys
import time
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from wasmtime import Engine, Store
from wasmtime.component import Component, Linker, Record, Variant

MAX_REPLY_BYTES = 64 << 20


class Fields(Record):
    """A WIT record. Options that are left out are none."""

    def __init__(self, **fields: object) -> None:
        vars(self).update({name.replace("_", "-"): value for name, value in fields.items()})

    def __getattr__(self, name: str) -> None:
        return None


class CallError(Exception):
    def __init__(self, error: Any) -> None:
        super().__init__(error.text)
        self.error = error


class Sortroom:
    def __init__(self, path: str) -> None:
        engine = Engine()
        self.store = Store(engine)
        # The linker is empty, since the component imports nothing.
        self.instance = Linker(engine).instantiate(self.store, Component.from_file(engine, path))

    def invoke(self, interface: str, name: str, *arguments: object) -> Any:
        exports = self.instance.get_export_index(self.store, f"sortroom:core/{interface}@0.2.0")
        index = self.instance.get_export_index(self.store, name, exports)
        function = self.instance.get_func(self.store, index) if index else None
        if function is None:
            raise LookupError(f"{interface} has no {name}")
        return function(self.store, *arguments)

    def client(self, **settings: object) -> object:
        return self.invoke("calls", "[constructor]client", Fields(**settings), secrets.randbits(64))

    def call(self, client: object, method: str, *arguments: object) -> Any:
        """Carries one call's requests and replies until it has its answer."""
        call = self.invoke("calls", f"[method]client.{method}", client, *arguments)
        try:
            step = self.invoke("calls", "[method]call.build-request", call, now_ms())
            while step.tag == "send":
                step = self.invoke("calls", "[method]call.read-reply", call, post(step.payload), now_ms())
        finally:
            call.drop(self.store)
        if step.tag == "failed":
            raise CallError(step.payload)
        return step.payload.payload


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def post(request: Any) -> Variant:
    time.sleep(getattr(request, "pause-ms") / 1000)
    url = urlsplit(request.url)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    with closing(kind(url.netloc, timeout=getattr(request, "timeout-ms") / 1000)) as connection:
        try:
            connection.connect()
        except OSError as cause:
            return Variant("not-sent", str(cause))
        try:
            connection.request("POST", url.path, request.body.encode(), dict(request.headers))
            response = connection.getresponse()
            body = response.read(MAX_REPLY_BYTES + 1)
        except TimeoutError:
            return Variant("timed-out")
        except (OSError, http.client.HTTPException) as cause:
            return Variant("broken", str(cause))
    if len(body) > MAX_REPLY_BYTES:
        return Variant("too-large")
    if response.length:
        return Variant("broken", "the reply was cut short")
    text = body.decode(errors="replace")
    return Variant("response", Fields(status=response.status, headers=response.getheaders(), body=text))


if __name__ == "__main__":
    path, recipient, summary = sys.argv[1:]
    sortroom = Sortroom(path)
    client = sortroom.client(url=os.environ["SORTROOM_URL"], token=os.environ["SORTROOM_TOKEN"])
    sortroom.call(client, "send", Fields(to=recipient, subject=summary, summary=summary))
    messages = sortroom.call(client, "read", Fields()).messages
    print(sortroom.invoke("digests", "digest", messages))
    for message in messages:
        sortroom.call(client, "ack", message.id)
