import asyncio


def test_both_clients_search(local):
    ann, bob = local.client("ann"), local.async_client("bob")
    sent = ann.messages_send(to="bob", subject="Plans", summary="Lunch", body="Meet at the Café")["message"]
    for page in [ann.messages_search(query="cafe", from_="ann"), asyncio.run(bob.messages_search(query="CAFÉ lunch"))]:
        assert [message["id"] for message in page["messages"]] == [sent["id"]]
    assert ann.messages_search(query="cafe")["messages"][0]["snippet"] == "Meet at the Café"
    assert ann.messages_search(query="cafe", from_="bob")["messages"] == []
