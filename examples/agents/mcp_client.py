"""A model that takes a study's tasks over MCP.

stdio: mcp_client.py MODEL STUDY --out DIR
HTTP:  SPILLOVER_TOKEN=TOKEN mcp_client.py MODEL URL
"""

import asyncio
import json
import os
import sys
import time
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.types import CallToolResult
from openai import AsyncOpenAI

model, *target = sys.argv[1:]


def connect() -> Client:
    if target[0].startswith("http://"):
        return Client(target[0], auth=BearerAuth(os.environ["SPILLOVER_TOKEN"]))
    server = StdioServerParameters(command="spillover", args=["mcp", *target], env=dict(os.environ))
    return Client(server)


async def call(client: Client, name: str, arguments: str, usage: object) -> CallToolResult:
    try:
        fields = dict(json.loads(arguments or "{}"))
    except (TypeError, ValueError):
        # MCP carries only objects. No tool has this name, so the call is counted as invalid.
        name, fields = f"malformed_{name}", {"arguments": arguments}
    meta: Any = {"spillover/usage": usage}
    return await client.call_tool(name, fields, meta=meta)


def text_of(result: CallToolResult) -> str:
    return "".join(part.text for part in result.content if part.type == "text")


async def work(client: Client, openai: AsyncOpenAI, task: dict[str, Any]) -> object:
    """Does one task. Returns any usage that no tool call has carried."""
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in (await client.list_tools()).tools
        if tool.name != "next_task"
    ]
    tools: Any = [{"type": "function", "function": function} for function in functions]
    # Each task starts a new history, or one arm's reminder would reach the next.
    history: list[Any] = [{"role": "system", "content": task["system"]}] if task["system"] else []
    history.append({"role": "user", "content": task["prompt"]})
    while True:
        started = time.monotonic()
        answer = await openai.chat.completions.create(model=model, messages=history, tools=tools)
        usage: dict[str, float] = {"seconds": time.monotonic() - started}
        if used := answer.usage:
            usage |= {"input_tokens": used.prompt_tokens, "output_tokens": used.completion_tokens}
        history.append(reply := answer.choices[0].message)
        requests = [request for request in reply.tool_calls or [] if request.type == "function"]
        if not requests:
            return usage
        for request in requests:
            result = await call(client, request.function.name, request.function.arguments, usage)
            if "spillover/over" in (result.meta or {}):
                return None
            usage = dict.fromkeys(usage, 0)
            history.append({"role": "tool", "tool_call_id": request.id, "content": text_of(result)})


async def main() -> str | None:
    """Returns why the study has stopped, unless it is done."""
    async with AsyncOpenAI() as openai, connect() as client:
        usage = None
        while not (result := await call(client, "next_task", "{}", usage)).is_error:
            if result.structured_content["done"]:
                return None
            usage = await work(client, openai, result.structured_content)
        return text_of(result)


sys.exit(asyncio.run(main()))
