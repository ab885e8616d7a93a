"""400 addresses and 150 policies, live, with 40 ms added to each request, beside mcfortigate."""

from collections.abc import Iterator

from bench.context import Context
from bench.fortigate import compare_live, firewall
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    with firewall(context, latency_ms=40) as lab:
        yield from compare_live(context, lab, goal=2)
