"""The official client of A2A 1.0."""

from collections.abc import AsyncIterator
from typing import Any

import httpx
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP
from google.protobuf.json_format import MessageToDict, ParseDict
from lines import Call, serve

OPERATIONS = {
    "send": ("send_message", types.SendMessageRequest),
    "stream": ("send_message", types.SendMessageRequest),
    "get": ("get_task", types.GetTaskRequest),
    "list": ("list_tasks", types.ListTasksRequest),
    "cancel": ("cancel_task", types.CancelTaskRequest),
    "subscribe": ("subscribe", types.SubscribeToTaskRequest),
}


async def carry_out(call: Call) -> AsyncIterator[Any]:
    headers = {"Authorization": f"Bearer {call['token']}"}
    async with httpx.AsyncClient(headers=headers, timeout=60) as http:
        streaming = call["operation"] != "send"
        config = ClientConfig(httpx_client=http, streaming=streaming, supported_protocol_bindings=[call["binding"]])
        method, request = OPERATIONS[call["operation"]]
        result = getattr(await create_client(call["url"], config), method)(ParseDict(call["params"], request()))
        if isinstance(result, AsyncIterator):
            async for event in result:
                yield MessageToDict(event if streaming else event.task)
        else:
            yield MessageToDict(await result)


serve(carry_out, lambda error: JSON_RPC_ERROR_CODE_MAP.get(type(error)))
