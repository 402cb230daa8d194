"""Pushed mail and acks, blocking and async."""

import asyncio
import signal
import subprocess
import sys
import threading
from itertools import islice

import pytest
import sortroom


def send(office, summary, **fields):
    return office.messages_send(to="bob", subject="Notes", summary=summary, **fields)["message"]["id"]


def statuses(office):
    return [message["status"] for message in office.messages_read(peek=True)["messages"]]


def test_old_mail_comes_and_then_new_and_a_new_iterator_gives_the_unacked_again(local):
    ann, bob = local.client("ann"), local.client("bob")
    old = [send(ann, f"Old {n}") for n in range(250)]
    mail = bob.incoming()
    assert [message["id"] for message in islice(mail, 250)] == old
    new = send(ann, "New 😀")
    assert next(mail)["summary"] == "New 😀"
    assert bob.ack(*old[1:]) == {"acked": 249}
    assert [message["id"] for message in islice(bob.incoming(), 2)] == [old[0], new]


def test_the_async_client_does_the_same_and_a_cancelled_wait_loses_nothing(local):
    ann, bob = local.client("ann"), local.async_client("bob")

    async def main():
        mail = bob.incoming()
        for n in range(50):
            waiting = asyncio.ensure_future(anext(mail))
            await asyncio.sleep(0.001)
            sent = send(ann, str(n))
            for _ in range(n % 5):
                await asyncio.sleep(0)
            message = await (anext(mail) if waiting.cancel() and not await asyncio.sleep(0) else waiting)
            assert message["id"] == sent
            assert await bob.ack(sent) == {"acked": 1}

    asyncio.run(main())


def test_only_mail_that_was_yielded_is_marked_read(local):
    ann, bob = local.client("ann"), local.client("bob")
    for n in range(4):
        send(ann, str(n))
    for message in bob.incoming():
        if message["summary"] == "1":
            break
    while statuses(bob)[1] == "sent":
        pass
    assert statuses(bob) == ["read", "read", "sent", "sent"]


def test_it_takes_the_filters_of_a_read(local):
    ann, cat, bob = (local.client(name) for name in ["ann", "cat", "bob"])
    send(ann, "From Ann")
    send(cat, "From Cat")
    assert next(bob.incoming(from_="cat"))["summary"] == "From Cat"


def test_a_misspelt_filter_is_refused(local):
    ann, bob = local.client("ann"), local.client("bob")
    send(ann, "Normal")
    with pytest.raises(sortroom.RejectedError, match="takes no `teir`"):
        next(bob.incoming(teir="urgent"))


def test_an_interrupt_just_before_mail_comes_skips_nothing(local, request):
    # A test run in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    ann, mail = local.client("ann"), local.client("bob").incoming()

    def interrupt_and_send(summary):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        send(ann, summary)

    for summary in "12345":
        interrupter = threading.Timer(0.21, interrupt_and_send, [summary])
        with pytest.raises(KeyboardInterrupt):
            interrupter.start()
            next(mail)
        interrupter.join()
        send(ann, "Later")
        assert next(mail)["summary"] == summary
        assert next(mail)["summary"] == "Later"


def test_what_trying_again_cannot_mend_is_raised(local):
    with pytest.raises(sortroom.UnauthorizedError):
        next(sortroom.PostOffice(local.url, "wrong").incoming())
    with pytest.raises(sortroom.RejectedError):
        next(local.client("bob").incoming(status="lost"))
    with pytest.raises(sortroom.NotFoundError):
        local.client("bob").ack("no-such-message")


def test_a_forked_child_reads_anew_without_disturbing_its_parent_and_both_exit_by_themselves(local):
    code = """
import os, sys, sortroom
bob = sortroom.PostOffice(*sys.argv[1:])
mail = bob.incoming()
for summary in "ab":
    bob.messages_send(to="bob", subject="s", summary=summary)
    assert next(mail)["summary"] == summary
if os.fork() == 0:
    bob.messages_send(to="bob", subject="s", summary="c")
    print(next(mail)["summary"])
    sys.exit()
os.wait()
print(next(mail)["summary"])
"""
    assert subprocess.check_output([sys.executable, "-c", code, local.url, local.token("bob")], text=True) == "a\nc\n"
