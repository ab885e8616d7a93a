"""What recording adds to a live session of 17 calls, from its first call until the process has ended."""

import time
from collections.abc import Iterator
from statistics import median

from bench.clients import over_stdio
from bench.context import Context, Program
from bench.fortigate import firewall
from bench.measure import Calls, answers
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    for link, latency_ms, goal in (("a 40 ms link", 40, 10), ("loopback", 0, None)):
        with firewall(context, latency_ms=latency_ms) as lab:
            samples = []
            for index in range(1 + context.rounds):
                # A new cassette each time: in an old one, the bodies are already stored.
                sides = [[], ["--record", f"{latency_ms}-{index}.jsonl.zst"]]
                programs = (context.fortitape("mcp", *flags, variables=lab.variables) for flags in sides)
                samples.append([session(program, lab.calls) for program in programs])
        plain, recording = (median(side) for side in zip(*samples[1:], strict=True))
        yield Figure(f"{link}, not recording", "ms", plain)
        yield Figure("  added by recording", "%", (recording / plain - 1) * 100, goal=goal)


def session(program: Program, calls: Calls) -> float:
    with over_stdio(program) as client:
        began = time.perf_counter()
        answers(client, calls)
    return (time.perf_counter() - began) * 1000
