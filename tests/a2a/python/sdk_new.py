"""What agent.py does differently in 1.0."""

from collections.abc import Callable
from typing import Any

from a2a.helpers import new_data_part as data
from a2a.helpers import new_task_from_user_message as new_task
from a2a.helpers import new_text_part as text
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.types import AgentCard
from google.protobuf.json_format import MessageToDict as dump
from starlette.applications import Starlette

__all__ = ["app", "card", "data", "dump", "new_task", "text"]


def card(url: str, binding: str, streaming: bool) -> AgentCard:
    return AgentCard(
        name="agent",
        description="For tests",
        version="1",
        supported_interfaces=[{"url": url, "protocol_binding": binding, "protocol_version": "1.0"}],
        capabilities={"streaming": streaming},
        default_input_modes=["*/*"],
        default_output_modes=["*/*"],
        skills=[{"id": "all", "name": "all", "description": "All", "tags": ["test"]}],
    )


def app(card: AgentCard, make_handler: Callable[..., Any]) -> Starlette:
    handler, is_rest = make_handler(agent_card=card), card.supported_interfaces[0].protocol_binding == "HTTP+JSON"
    routes = create_rest_routes(handler) if is_rest else create_jsonrpc_routes(handler, "/")
    return Starlette(routes=create_agent_card_routes(card) + routes)
