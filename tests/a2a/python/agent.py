"""An agent on the official server, of whichever version is installed. The first word of a request says what it does.

Usage: agent.py PORT BINDING STREAMS. It prints its port, and then what happens to it, as lines of JSON.
"""

import asyncio
import json
import logging
import socket
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater

if version("a2a-sdk").startswith("0."):
    import sdk_old as sdk
else:
    import sdk_new as sdk


def say(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


class Agent(AgentExecutor):
    async def execute(self, context: RequestContext, queue: EventQueue) -> None:
        word, _, rest = context.get_user_input().partition(" ")
        task = TaskUpdater(queue, context.task_id, context.context_id)
        if word == "throw":
            raise RuntimeError(rest)
        if word == "chat":
            return await queue.enqueue_event(task.new_agent_message([sdk.text(rest)]))
        await queue.enqueue_event(sdk.new_task(context.message))
        if word == "echo":
            await task.add_artifact([sdk.text(rest)])
            return await task.complete()
        say(started=context.task_id, context=context.context_id, message=sdk.dump(context.message))
        words = task.new_agent_message([sdk.text(rest)])
        if word in ("failed", "reject", "requires_input", "complete"):
            return await getattr(task, word)(words)
        if word == "mirror":
            await task.add_artifact(list(context.message.parts))
        elif word == "rows":
            await task.add_artifact([sdk.text("Found"), *(sdk.data({"row": str(row)}) for row in range(int(rest)))])
        elif word == "crash":
            await task.start_work()
            while not Path(rest).exists():
                await asyncio.sleep(0.02)
            raise RuntimeError
        elif word == "long":
            await task.add_artifact([sdk.text("x" * int(rest))])
        elif word == "await":
            await task.start_work(task.new_agent_message([sdk.text("Halfway")]))
            while not Path(rest).exists():
                await asyncio.sleep(0.02)
            await task.add_artifact([sdk.text("In two ")], artifact_id="answer")
            await task.add_artifact([sdk.text("pieces")], artifact_id="answer", append=True)
        await task.complete()

    async def cancel(self, context: RequestContext, queue: EventQueue) -> None:
        say(cancelled=context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
listener.bind(("127.0.0.1", int(sys.argv[1])))
listener.listen(1024)
port = listener.getsockname()[1]
card = sdk.card(f"http://127.0.0.1:{port}/", binding=sys.argv[2], streaming=sys.argv[3] == "true")
app = sdk.app(card, lambda **more: DefaultRequestHandler(Agent(), InMemoryTaskStore(), **more))
logging.disable(logging.ERROR)
say(port=port)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
