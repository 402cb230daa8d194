"""As correspondent.mjs, with the blocking client for sends and the async one for mail."""

import asyncio
import sys
import threading

import sortroom


def send_lines():
    office = sortroom.PostOffice(retries=8)
    name = office.agents_list()["self"]
    for line in sys.stdin:
        office.messages_send(to=name, subject="Notes", summary=line.strip())


async def print_mail():
    office = sortroom.AsyncPostOffice(retries=8)
    async for message in office.incoming():
        if message["summary"].startswith("ack"):
            await office.ack(message["id"])
        print(message["summary"], flush=True)


threading.Thread(target=send_lines, daemon=True).start()
asyncio.run(print_mail())
