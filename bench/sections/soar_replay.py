"""FortiSOAR's reading tools, replayed with the lab gone, beside pyfsr's MCP server under vcrpy."""

from collections.abc import Iterator

from bench.clients import over_stdio
from bench.context import Context
from bench.fortisoar import CALLS, UNCAPPED, pyfsr_under_vcr
from bench.measure import call_times, expect_answers, record, start_times
from bench.report import Figure, per_call


def run(context: Context) -> Iterator[Figure]:
    our_tape, peer_tape = context.folder / "ours.jsonl.zst", context.folder / "peer.yaml"
    with context.lab("fortisoar", "--tls=ca", "--alerts=500", f"--seed={context.seed}") as lab:
        our_answers = record(context.fortitape("mcp", "--record", our_tape, variables=lab | UNCAPPED), CALLS)
        peer_answers = record(pyfsr_under_vcr(context, lab, "record", peer_tape), CALLS)
    players = [
        context.fortitape("mcp", "--replay", our_tape, variables=UNCAPPED),
        pyfsr_under_vcr(context, lab, "replay", peer_tape),
    ]

    for tool in ("get_record", "query_records"):
        our_start, peer_start = start_times(players, tool, CALLS[tool], context.rounds)
        yield Figure(f"start to first answer, {tool}", "ms", our_start, peer_start, goal=100)

    with over_stdio(players[0]) as ours, over_stdio(players[1]) as peer:
        expect_answers(ours, CALLS, our_answers)
        expect_answers(peer, CALLS, peer_answers)
        our_times, peer_times = call_times([ours, peer], CALLS, context.rounds)
        yield from per_call("a replayed call", our_times, peer_times, goal=10)
        yield Figure("peak memory", "MB", ours.peak_megabytes(), peer.peak_megabytes())

    our_size, peer_size = (tape.stat().st_size / 1000 for tape in (our_tape, peer_tape))
    yield Figure(f"cassette of {len(CALLS)} calls", "kB", our_size, peer_size)
