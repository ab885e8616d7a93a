"""What recording adds to a live session of 17 calls on loopback, beside mcfortigate under vcrpy."""

import time
from collections.abc import Iterator
from statistics import median

from bench.clients import over_stdio
from bench.context import Context, Program
from bench.fortigate import firewall, mcfortigate, mcfortigate_under_vcr
from bench.measure import Calls
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    # Each session starts a new cassette: repeating calls in one would measure only bodies that are already stored.
    with firewall(context) as lab:
        samples = []
        for index in range(1 + context.rounds):
            tape = context.folder / str(index)
            sides = [
                context.fortitape("mcp", variables=lab.variables),
                mcfortigate(context, lab.variables),
                context.fortitape("mcp", "--record", tape.with_suffix(".jsonl.zst"), variables=lab.variables),
                mcfortigate_under_vcr(context, lab.variables, "record", tape.with_suffix(".yaml")),
            ]
            samples.append([session(side, lab.calls) for side in sides])

    for part, label in enumerate(["all calls", "shutting down"]):
        ours, peer, ours_recording, peer_recording = (
            median(sample[part] for sample in side) for side in zip(*samples[1:], strict=True)
        )
        yield Figure(f"{label}, not recording", "ms", ours, peer)
        yield Figure(f"{label}, recording", "ms", ours_recording, peer_recording)
        yield Figure("  added by recording", "ms", ours_recording - ours)


def session(program: Program, calls: Calls) -> tuple[float, float]:
    """Milliseconds in calls, and in shutting down, which is when both sides finish their cassettes."""
    with over_stdio(program) as client:
        in_calls = sum(client.call(tool, arguments).milliseconds for tool, arguments in calls.items())
        closing = time.perf_counter()
    return in_calls, (time.perf_counter() - closing) * 1000
