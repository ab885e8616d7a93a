"""Timing loops. The sides take turns, so that a busy moment on the machine falls on all of them."""

from collections.abc import Sequence
from statistics import median
from typing import Protocol

from bench.clients import Answer, Json, over_stdio
from bench.context import BenchError, Program

Calls = dict[str, Json]
"""Arguments by tool."""


class Caller(Protocol):
    def call(self, tool: str, arguments: Json, may_fail: bool = False) -> Answer: ...


def answers(caller: Caller, calls: Calls) -> dict[str, Json]:
    return {tool: caller.call(tool, arguments).result for tool, arguments in calls.items()}


def record(program: Program, calls: Calls) -> dict[str, Json]:
    """Makes each call once, and lets the server finish its cassette."""
    with over_stdio(program) as client:
        return answers(client, calls)


def expect_answers(caller: Caller, calls: Calls, recorded: dict[str, Json]) -> None:
    for tool, result in answers(caller, calls).items():
        if result != recorded[tool]:
            raise BenchError(f"{tool} replayed to another answer than it gave live")


def call_times(sides: Sequence[Caller], calls: Calls, rounds: int) -> list[dict[str, float]]:
    """For each side, the median milliseconds of each tool, after one round of warming up."""
    samples: list[dict[str, list[float]]] = [{tool: [] for tool in calls} for _ in sides]
    for _ in range(1 + rounds):
        for side, times in zip(sides, samples, strict=True):
            for tool, arguments in calls.items():
                times[tool].append(side.call(tool, arguments).milliseconds)
    return [{tool: median(taken[1:]) for tool, taken in times.items()} for times in samples]


def start_times(sides: Sequence[Program], tool: str, arguments: Json, rounds: int) -> list[float]:
    """For each side, the median milliseconds from starting its process, through the handshake, to one answer."""

    def once(program: Program) -> float:
        with over_stdio(program) as client:
            return (client.call(tool, arguments).received - client.started) * 1000

    samples = [[once(side) for side in sides] for _ in range(rounds)]
    return [median(taken) for taken in zip(*samples, strict=True)]
