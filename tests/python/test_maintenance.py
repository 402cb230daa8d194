"""A proxy in front of a real post office answers 200 with a page of its own."""

import asyncio
import contextlib
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import sortroom


@pytest.fixture(params=[b"<h1>Back soon</h1>", b'{"status":"maintenance"}'], ids=["HTML", "JSON"])
def proxy(request, local):
    """Shows the page for the next `pages_left` requests, and passes the others on."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            call = self.rfile.read(int(self.headers["Content-Length"]))
            server.pages_left -= 1
            with contextlib.suppress(OSError):
                self.wfile.write(
                    b"HTTP/1.0 200 OK\r\n\r\n" + request.param if server.pages_left >= 0 else self.ask(call)
                )

        def ask(self, call):
            with contextlib.closing(HTTPConnection(local.url.removeprefix("http://"))) as office:
                office.request("POST", self.path, call, {"Authorization": self.headers["Authorization"]})
                reply = office.getresponse()
                return b"HTTP/1.0 %d OK\r\nSortroom-Protocol: 1\r\n\r\n%b" % (reply.status, reply.read())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.pages_left = f"http://127.0.0.1:{server.server_port}", 0
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("is_first_reply", [True, False])
def test_a_page_fails_a_send_and_the_next_delegate_works(local, proxy, is_first_reply):
    worker, thread = local.client("worker"), local.client("boss").threads_open(subject="s")["thread"]["id"]
    boss = sortroom.PostOffice(proxy.url, local.token("boss"), retries=0)
    if not is_first_reply:
        boss.agents_list()
    proxy.pages_left = 1
    with pytest.raises(sortroom.UnavailableError):
        boss.messages_send(to="worker", thread=thread, summary="Lost")
    boss.delegate(to="worker", summary="Go")
    assert [message["summary"] for message in worker.messages_read()["messages"]] == ["Go"]


def test_a_worker_outlasts_pages_from_its_first_reply_on(local, proxy):
    boss, worker = local.async_client("boss"), sortroom.AsyncPostOffice(proxy.url, local.token("worker"), retries=0)

    async def handler(_):
        proxy.pages_left = 3
        return "Done"

    async def main():
        proxy.pages_left = 3
        working = asyncio.create_task(worker.work(handler))
        receipt = await boss.delegate(to="worker", summary="Go")
        ended = asyncio.create_task(boss.outcome(receipt["runId"], wait_ms=60_000))
        await asyncio.wait([working, ended], return_when=asyncio.FIRST_COMPLETED)
        assert not working.done()
        return ended.result()["text"]

    assert asyncio.run(main()) == "Done"
