"""A snapshot over a 40 ms link, beside its own requests sent one by one; then simulated queries over its alerts."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from bench.clients import Json, over_stdio
from bench.context import BenchError, Context, Variables
from bench.report import Figure

LATENCY_MS = 40
SHRINK = int(os.environ.get("BENCH_SHRINK", "1"))
"""Divides the sizes, to try the section on a debug build. The labels give the sizes used."""
ADDRESSES, POLICIES, ALERTS = 5000 // SHRINK, 2000 // SHRINK, 50_000 // SHRINK

QUERY: Json = {
    "module": "alerts",
    "filters": [
        {"field": "severity", "operator": "in", "value": ["High", "Medium"]},
        {"field": "name", "operator": "like", "value": "login"},
        {"field": "bytesTransferred", "operator": "gt", "value": 1_000_000},
    ],
    "sort": [{"field": "createDate", "direction": "DESC"}, {"field": "id"}],
}


def run(context: Context) -> Iterator[Figure]:
    yield from slow_link(context)
    small, large = (queries(context, alerts) for alerts in (ALERTS // 10, ALERTS))
    yield from small
    yield from large
    for tenth, whole in zip(small[1:3], large[1:3], strict=True):
        yield Figure(f"ten times the alerts: {whole.label.strip()}", "x", whole.ours / tenth.ours, goal=12)


def slow_link(context: Context) -> Iterator[Figure]:
    """Each side is timed once: one by one, the requests take minutes."""
    log, cassette = context.folder / "requests.jsonl", context.folder / "firewall.jsonl.zst"
    size = [f"--seed={context.seed}", f"--addresses={ADDRESSES}", f"--policies={POLICIES}"]
    with context.lab("fortigate", *size, f"--latency={LATENCY_MS}", f"--log={log}") as variables:
        ours = take(context, cassette, variables)
        requests = [json.loads(line) for line in log.read_text().splitlines()]
        serial = one_by_one(
            variables,
            [f"{request['path']}?{urlencode([tuple(pair) for pair in request['query']])}" for request in requests],
        )
    yield Figure(f"{ADDRESSES:,} addresses, {len(requests):,} requests", "s", ours, serial, goal=6)
    yield Figure("  its cassette", "MB", cassette.stat().st_size / 1e6)


def take(context: Context, cassette: Path, variables: Variables, *flags: str) -> float:
    started = time.perf_counter()
    context.run(context.fortitape("snapshot", cassette, *flags, variables=variables))
    return time.perf_counter() - started


def one_by_one(variables: Variables, targets: list[str]) -> float:
    """On one connection, and with nothing parsed or stored."""
    headers = {"Authorization": f"Bearer {variables['FORTIGATE_TOKEN']}"}
    with closing(HTTPConnection(variables["FORTIGATE_HOST"].removeprefix("http://"))) as connection:
        started = time.perf_counter()
        for target in targets:
            connection.request("GET", target, headers=headers)
            reply = connection.getresponse()
            if not reply.read() or reply.status not in (200, 404):
                raise BenchError(f"GET {target} answered {reply.status}")
        return time.perf_counter() - started


def queries(context: Context, alerts: int) -> list[Figure]:
    """The snapshot, the first query (which parses the alerts), a later one, and memory."""
    cassette = context.folder / f"alerts-{alerts}.jsonl.zst"
    with context.lab("fortisoar", f"--alerts={alerts}", f"--seed={context.seed}") as variables:
        taken = take(context, cassette, variables, "--module=alerts")
        with over_stdio(context.fortitape("mcp", variables=variables)) as live:
            expected = live.call("query_records", QUERY).result | {"simulated": True}
    first: list[float] = []
    later: list[float] = []
    peak = 0.0
    for _ in range(context.rounds):
        with over_stdio(context.fortitape("mcp", "--replay", cassette, "--simulate")) as client:
            answers = [client.call("query_records", QUERY) for _ in range(4)]
            peak = max(peak, client.peak_megabytes())
        if not expected["members"] or any(answer.result != expected for answer in answers):
            raise BenchError("the simulated query gave another answer than the lab")
        first.append(answers[0].milliseconds)
        later.extend(answer.milliseconds for answer in answers[1:])
    return [
        Figure(f"{alerts:,} alerts: the snapshot, on loopback", "s", taken),
        Figure("  the first query", "ms", median(first)),
        Figure("  a later query", "ms", median(later)),
        Figure("  peak memory", "MB", peak),
    ]
