"""A pipeline in straight-line code: it fans out to researcher.py, asks a person, and returns a file. Kill it anywhere,
and it goes on where it was. pipeline.ts is the same in TypeScript.

With no argument it is the worker, whose agent is `editor`. With one, such as 'tides, eclipses', it orders a report.
"""

import asyncio
import sys

import sortroom
from sortroom.wire import Message

DAY_MS = 24 * 60 * 60 * 1000
office = sortroom.AsyncPostOffice()


async def edit(message: Message) -> str:
    run = sortroom.current_run()
    topics = [topic.strip() for topic in message["summary"].split(",")]
    notes = await asyncio.gather(*(run.ask(to="researcher", summary=topic, retries=3) for topic in topics))
    for note in notes:
        if note["status"] != "delivered":
            raise RuntimeError(f"The research is incomplete: {note.get('error', note['status'])}")
    draft = "\n".join(f"## {topic}\n\n{note['text']}\n" for topic, note in zip(topics, notes, strict=True))

    await run.progress("Waiting for approval")
    # With a key, the person is asked once even if a model words the draft anew on each attempt.
    approval = await run.ask(to="human", summary="Publish this?", body=draft, key="approval")
    if approval.get("text") != "yes":
        return "Not published"
    await run.attach(draft.encode(), name="report.md", type="text/markdown")
    return "Published"


async def order(summary: str) -> None:
    # No child outlasts its parent's deadline, and the default of one hour would not let a person take a day.
    outcome = await office.ask(to="editor", summary=summary, deadline_ms=2 * DAY_MS)
    print(outcome.get("text") or outcome.get("error") or outcome["status"])
    for file in outcome.get("attachments", []):
        print(f"{file['name']}:\n{(await office.download(file['id'])).decode()}")


if len(sys.argv) > 1:
    asyncio.run(order(sys.argv[1]))
else:
    # The default lease is 30 s. A short one lets the demo recover quickly.
    asyncio.run(office.work(edit, concurrency=4, lease_ms=1500))
