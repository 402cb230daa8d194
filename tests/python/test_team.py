import asyncio

import pytest
import sortroom

MANAGER = ["read", "write", "observe", "manage"]


def test_an_agent_is_made_described_and_retired(local):
    boss, ann = sortroom.PostOffice(local.url, local.token("boss", scopes=MANAGER)), local.client("ann")
    made = boss.agents_create(name="rev", groups=["reviewers"])
    rev = sortroom.PostOffice(local.url, made["token"])
    rev.agents_update(description="Reviews Python")
    listed = ann.agents_list()["agents"][-1]
    assert (listed["description"], listed["groups"]) == ("Reviews Python", ["reviewers"])

    sent = ann.messages_send(to="@reviewers", subject="Review", summary="Please", intent="request", notify_after_ms=10)
    assert ann.messages_read(wait_ms=30_000)["messages"][0]["summary"].startswith("rev has not read")
    boss.agents_retire(name="rev", forward_to="boss")
    assert boss.messages_read(wait_ms=30_000)["messages"][0]["id"] == sent["message"]["id"]
    with pytest.raises(sortroom.PostOfficeError) as refusal:
        rev.agents_list()
    assert refusal.value.code == "HQ_UNAUTHORIZED"


def test_the_same_with_asyncio(local):
    async def main():
        boss = sortroom.AsyncPostOffice(local.url, local.token("boss", scopes=MANAGER))
        await boss.agents_create(name="rev")
        assert (await boss.agents_update(name="rev", groups=["qa"]))["agent"]["groups"] == ["qa"]
        await boss.messages_send(to="@qa", subject="Test", summary="Please")
        await boss.agents_retire(name="rev")
        assert "rev was retired" in (await boss.messages_read(wait_ms=30_000))["messages"][0]["summary"]

    asyncio.run(main())
