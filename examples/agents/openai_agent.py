"""An agent on the OpenAI SDK, with fortitape's tools. See docs/agents.md."""

import sys
from typing import cast

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam
from toolbox import MAX_TURNS, Toolbox, command_line


def run(model: str, task: str, toolbox: Toolbox) -> str:
    client = OpenAI()
    tools = toolbox.tools("openai")
    messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        choice = client.chat.completions.create(model=model, tools=tools, messages=messages).choices[0]
        if choice.finish_reason not in ("stop", "tool_calls"):
            sys.exit(f"The model stopped early: {choice.finish_reason}")
        if not choice.message.tool_calls:
            return choice.message.content or ""
        messages.append(cast(ChatCompletionMessageParam, choice.message.to_dict()))
        for call in choice.message.tool_calls:
            if call.type == "function":
                text, _failed = toolbox.call(call.function.name, call.function.arguments)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    sys.exit(f"No answer after {MAX_TURNS} turns")


if __name__ == "__main__":
    with command_line() as job:
        print(run(*job))
