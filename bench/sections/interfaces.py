"""Replay through each of our interfaces. The peer has only MCP on stdio."""

from collections.abc import Iterator

from bench.clients import CommandLine, over_http, over_stdio
from bench.context import Context
from bench.fortigate import firewall
from bench.measure import Caller, call_times, expect_answers, record
from bench.report import Figure, per_call


def run(context: Context) -> Iterator[Figure]:
    tape = context.folder / "ours.jsonl.zst"
    with firewall(context) as lab:
        recorded = record(context.fortitape("mcp", "--record", tape, variables=lab.variables), lab.calls)

    server = context.fortitape("mcp", "--replay", tape)
    with over_stdio(server) as stdio, over_http(server) as http:
        sides: dict[str, Caller] = {
            "MCP on stdio": stdio,
            "MCP over HTTP": http,
            "`fortitape call`, start to exit": CommandLine(context.fortitape("call", "--replay", tape)),
        }
        for side in sides.values():
            expect_answers(side, lab.calls, recorded)
        for label, times in zip(sides, call_times(list(sides.values()), lab.calls, context.rounds), strict=True):
            yield from per_call(label, times)
