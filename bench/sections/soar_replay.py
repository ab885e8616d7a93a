"""FortiSOAR's reading tools, replayed with the lab gone, beside pyfsr's MCP server under vcrpy."""

from collections.abc import Iterator

from bench.context import Context
from bench.fortisoar import CALLS, UNCAPPED, pyfsr_under_vcr
from bench.measure import record
from bench.replaying import Side, compare
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    our_tape, peer_tape = context.folder / "ours.jsonl.zst", context.folder / "peer.yaml"
    with context.lab("fortisoar", "--tls=ca", "--alerts=500", f"--seed={context.seed}") as lab:
        our_answers = record(context.fortitape("mcp", "--record", our_tape, variables=lab | UNCAPPED), CALLS)
        peer_answers = record(pyfsr_under_vcr(context, lab, "record", peer_tape), CALLS)
    ours = Side(our_tape, our_answers, context.fortitape("mcp", "--replay", our_tape))
    peer = Side(peer_tape, peer_answers, pyfsr_under_vcr(context, lab, "replay", peer_tape))
    yield from compare(context, ours, peer, CALLS, ["get_record", "query_records"])
