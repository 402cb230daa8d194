"""What agent.py does differently in 0.3."""

from collections.abc import Callable
from typing import Any

from a2a.server.apps import A2AStarletteApplication
from a2a.types import AgentCard, DataPart, Message, Part, TextPart
from a2a.utils import new_task
from starlette.applications import Starlette

__all__ = ["app", "card", "data", "dump", "new_task", "text"]


def data(fields: dict[str, Any]) -> Part:
    return Part(DataPart(data=fields))


def text(words: str) -> Part:
    return Part(TextPart(text=words))


def dump(message: Message) -> Any:
    return message.model_dump(mode="json", exclude_none=True)


def card(url: str, binding: str, streaming: bool) -> AgentCard:
    modes = {"default_input_modes": ["*/*"], "default_output_modes": ["*/*"]}
    where = {"url": url, "preferred_transport": binding, "capabilities": {"streaming": streaming}}
    return AgentCard(name="agent", description="For tests", version="1", skills=[], **modes, **where)


def app(card: AgentCard, make_handler: Callable[..., Any]) -> Starlette:
    return A2AStarletteApplication(card, make_handler()).build()
