"""400 addresses and 150 policies, replayed with the lab gone, beside mcfortigate under vcrpy."""

from collections.abc import Iterator

from bench.context import Context
from bench.fortigate import firewall, mcfortigate_under_vcr
from bench.measure import record
from bench.replaying import Side, compare
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    our_tape, peer_tape = context.folder / "ours.jsonl.zst", context.folder / "peer.yaml"
    with firewall(context) as lab:
        our_answers = record(context.fortitape("mcp", "--record", our_tape, variables=lab.variables), lab.calls)
        peer_answers = record(mcfortigate_under_vcr(context, lab.variables, "record", peer_tape), lab.calls)
    ours = Side(our_tape, our_answers, context.fortitape("mcp", "--replay", our_tape))
    peer = Side(peer_tape, peer_answers, mcfortigate_under_vcr(context, lab.variables, "replay", peer_tape))
    yield from compare(context, ours, peer, lab.calls, ["get_system_status", "list_policies"])
