"""An agent on the Anthropic SDK, with fortitape's tools. See docs/agents.md."""

import json
import sys

from anthropic import Anthropic
from anthropic.types import MessageParam, ToolResultBlockParam
from toolbox import MAX_TURNS, Toolbox, command_line


def run(model: str, task: str, toolbox: Toolbox) -> str:
    client = Anthropic()
    tools = toolbox.tools("anthropic")
    messages: list[MessageParam] = [{"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        reply = client.messages.create(model=model, max_tokens=4096, tools=tools, messages=messages)
        if reply.stop_reason == "end_turn":
            return "".join(block.text for block in reply.content if block.type == "text")
        if reply.stop_reason != "tool_use":
            sys.exit(f"The model stopped early: {reply.stop_reason}")
        results: list[ToolResultBlockParam] = []
        for block in reply.content:
            if block.type == "tool_use":
                text, failed = toolbox.call(block.name, json.dumps(block.input))
                results.append({"type": "tool_result", "tool_use_id": block.id, "content": text, "is_error": failed})
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    sys.exit(f"No answer after {MAX_TURNS} turns")


if __name__ == "__main__":
    with command_line() as job:
        print(run(*job))
