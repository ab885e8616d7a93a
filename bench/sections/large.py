"""5,000 addresses and 2,000 policies, live on loopback, beside mcfortigate."""

from collections.abc import Iterator

from bench.context import Context
from bench.fortigate import compare_live, firewall
from bench.report import Figure


def run(context: Context) -> Iterator[Figure]:
    with firewall(context, addresses=5000, policies=2000) as lab:
        yield from compare_live(context, lab, goal=4)
