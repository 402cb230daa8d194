import asyncio

import pytest
import sortroom


def test_both_clients_give_a_thread_in_time_order_within_a_budget():
    with sortroom.LocalPostOffice() as office:
        a, b = office.client("a"), office.client("b")
        thread = a.threads_open(subject="Talk")["thread"]["id"]
        for sender, to, summary in [(a, "b", "one"), (b, "a", "two"), (a, "b", "three")]:
            sender.messages_send(to=to, thread=thread, summary=summary)

        whole = b.history(thread)
        assert [line.split()[1] for line in whole.splitlines() if line.startswith("From ")] == ["a", "b", "a"]
        newest = b.history(thread, budget=1)
        assert newest.endswith("three")
        assert "two" not in newest
        assert asyncio.run(office.async_client("b").history(thread)) == whole
        with pytest.raises(sortroom.PostOfficeError, match="unknown_thread"):
            office.client("stranger").history(thread)
