"""400 addresses and 150 policies, replayed with the lab gone, beside mcfortigate under vcrpy."""

from collections.abc import Iterator

from bench.clients import over_stdio
from bench.context import Context
from bench.fortigate import firewall, mcfortigate_under_vcr
from bench.measure import call_times, expect_answers, record, start_times
from bench.report import Figure, per_call


def run(context: Context) -> Iterator[Figure]:
    our_tape, peer_tape = context.folder / "ours.jsonl.zst", context.folder / "peer.yaml"
    with firewall(context) as lab:
        our_answers = record(context.fortitape("mcp", "--record", our_tape, variables=lab.variables), lab.calls)
        peer_answers = record(mcfortigate_under_vcr(context, lab.variables, "record", peer_tape), lab.calls)
    players = [
        context.fortitape("mcp", "--replay", our_tape),
        mcfortigate_under_vcr(context, lab.variables, "replay", peer_tape),
    ]

    for tool in ("get_system_status", "list_policies"):
        our_start, peer_start = start_times(players, tool, lab.calls[tool], context.rounds)
        yield Figure(f"start to first answer, {tool}", "ms", our_start, peer_start, goal=100)

    with over_stdio(players[0]) as ours, over_stdio(players[1]) as peer:
        expect_answers(ours, lab.calls, our_answers)
        expect_answers(peer, lab.calls, peer_answers)
        our_times, peer_times = call_times([ours, peer], lab.calls, context.rounds)
        yield from per_call("a replayed call", our_times, peer_times, goal=10)
        yield Figure("peak memory", "MB", ours.peak_megabytes(), peer.peak_megabytes(), goal=4)

    our_size, peer_size = (tape.stat().st_size / 1000 for tape in (our_tape, peer_tape))
    yield Figure(f"cassette of {len(lab.calls)} calls", "kB", our_size, peer_size, goal=30)
