import asyncio
import os

import pytest
import sortroom


def clients(local):
    return local.client("ann"), local.client("bob")


def test_a_file_reaches_the_recipient_of_its_message_and_nobody_before(local):
    ann, bob = clients(local)
    content = os.urandom(1_200_000)
    file = ann.upload(content, name="Grüße/1.bin", type="x/y")
    assert file == {"id": file["id"], "name": "Grüße/1.bin", "type": "x/y", "size": len(content)}
    with pytest.raises(sortroom.PostOfficeError) as caught:
        bob.download(file["id"])
    assert caught.value.reason == "unknown_file"
    ann.messages_send(to="bob", subject="Files", summary="See this", attachments=[file["id"]])
    assert bob.messages_read()["messages"][0]["attachments"] == [file]
    assert bob.download(file["id"]) == content


def test_async_transfers_run_side_by_side(local):
    ann = local.async_client("ann")

    async def there_and_back(content):
        return await ann.download((await ann.upload(content))["id"])

    async def main():
        return await asyncio.gather(*map(there_and_back, [b"", "é", bytearray(b"ab"), memoryview(b"abc")[1:]]))

    assert asyncio.run(main()) == [b"", "é".encode(), b"ab", b"bc"]


def test_bad_input_is_rejected(local):
    ann, _ = clients(local)
    too_large = bytes((64 << 20) + 1)
    for call in [
        lambda: ann.upload(7),
        lambda: ann.upload(b"", name=7),
        lambda: ann.download(7),
        lambda: ann.upload(too_large),
    ]:
        with pytest.raises(sortroom.PostOfficeError) as caught:
            call()
        assert caught.value.code == "HQ_REJECTED"
