"""The official Python MCP client plays the scene on both transports."""

import asyncio
import json
import os
import re
import subprocess

import pytest
from conftest import vectors
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth

SCENE = vectors("mcp-scene")


@pytest.fixture
def env(tmp_path):
    """The environment of a laptop on which `sortroom serve` runs."""
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    serve = ["sortroom", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield {**env, "SORTROOM_URL": server.stdout.readline().split()[-1]}
        finally:
            server.kill()


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_review_a_handoff_a_warning_and_a_catch_up(env, transport, revision):
    def command(*args):
        return subprocess.check_output(["sortroom", *args], env=env, encoding="utf-8").strip()

    tokens = {name: command("token", "issue", name, "--save") for name in [*SCENE["agents"], "human"]}

    async def use_tool(step):
        # Each step connects anew, so every agent forgets at every step.
        mode = "legacy" if revision == "2025-11-25" else "auto"
        if transport == "stdio":
            program = StdioServerParameters(command="sortroom", args=["mcp", "--as", step["as"]], env=env)
            client = Client(program, mode=mode)
        else:
            client = Client(f"{env['SORTROOM_URL']}/mcp", mode=mode, auth=BearerAuth(tokens[step["as"]]))
        async with client:
            assert client.protocol_version == revision
            result = await client.call_tool(step["tool"], step.get("with"))
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    ids = {}
    for written in SCENE["steps"]:
        step = json.loads(re.sub(r"\{(\w+)\}", lambda name: ids[name[1]], json.dumps(written)))
        output = asyncio.run(use_tool(step)) if "tool" in step else command(*step["command"], "--as", step["as"])
        assert re.search(".*".join(map(re.escape, step.get("shows", []))), output, re.DOTALL), (step, output)
        for name, kind in step.get("keep", {}).items():
            ids[name] = re.search(rf"\b{kind}=(\S+)", output)[1]
