"""Carries out the calls that come on standard input, all at once, and prints what each gives."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

Call = dict[str, Any]


def serve(carry_out: Callable[[Call], AsyncIterator[Any]], code_of: Callable[[Exception], int | None]) -> None:
    async def answer(call: Call) -> None:
        def say(**fields: Any) -> None:
            print(json.dumps({"id": call["id"], **fields}), flush=True)

        try:
            async for value in carry_out(call):
                say(value=value)
            say(done=True)
        except Exception as error:
            say(error=repr(error), code=code_of(error))

    async def main() -> None:
        calls = []
        while line := await asyncio.to_thread(sys.stdin.readline):
            calls.append(asyncio.create_task(answer(json.loads(line))))

    asyncio.run(main())
