"""The official client of A2A 0.3."""

from collections.abc import AsyncIterator
from typing import Any

import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientJSONRPCError
from lines import Call, serve


def dump(model: Any) -> Any:
    return model.model_dump(mode="json", exclude_none=True)


async def carry_out(call: Call) -> AsyncIterator[Any]:
    operation, params = call["operation"], call["params"]
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {call['token']}"}, timeout=60) as http:
        card = await A2ACardResolver(http, call["url"]).get_agent_card()
        client = ClientFactory(ClientConfig(httpx_client=http, streaming=operation != "send")).create(card)
        if operation == "get":
            yield dump(await client.get_task(types.TaskQueryParams(**params)))
        elif operation == "cancel":
            yield dump(await client.cancel_task(types.TaskIdParams(**params)))
        elif operation == "subscribe":
            async for task, update in client.resubscribe(types.TaskIdParams(**params)):
                yield dump(update or task)
        else:
            send = types.MessageSendParams(**params)
            async for task, update in client.send_message(send.message, configuration=send.configuration):
                yield dump(update or task)


serve(carry_out, lambda error: error.error.code if isinstance(error, A2AClientJSONRPCError) else None)
