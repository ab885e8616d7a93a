"""`serve` beside a warm WireMock, under wrk. Each request asks for a random one of the recorded alerts."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from bench.clients import peak_megabytes
from bench.context import BenchError, Context
from bench.fortisoar import alert_uuids
from bench.report import Figure
from bench.servers import Server, fetch, fortitape, started

SIZES = (1_000, 10_000)
SECONDS_A_ROUND = 1
WARMING_SECONDS = 20
"""The JVM needs them; both sides get them."""
WIREMOCK = "wiremock@3.13.2"
RANDOM_PATHS = """
local requests = {}
function init(args)
  math.randomseed(tonumber(args[2]))
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request() return requests[math.random(#requests)] end
"""


def run(context: Context) -> Iterator[Figure]:
    if missing := [name for name in ("wrk", "java", "npm") if not shutil.which(name)]:
        raise BenchError(f"the section `serve` needs {', '.join(missing)}")
    (context.folder / "paths.lua").write_text(RANDOM_PATHS)
    jar = wiremock_jar(context)
    for size in SIZES:
        tape = context.folder / f"{size}.jsonl.zst"
        replies = record(context, tape, size)
        (context.folder / "paths").write_text("\n".join(replies))
        with ExitStack() as stack:
            ours = stack.enter_context(fortitape(context.fortitape("serve", tape)))
            peer = stack.enter_context(wiremock(context, jar, replies))
            for side in (ours, peer):
                if fetch(side.address, list(replies), {}) != replies:
                    raise BenchError(f"{side.process.args!r} gave other replies than were recorded")
                rate(context, side, WARMING_SECONDS)
            rounds = [[rate(context, side, SECONDS_A_ROUND) for side in (ours, peer)] for _ in range(context.rounds)]
            our_rate, peer_rate = (median(rates) for rates in zip(*rounds, strict=True))
            average = sum(map(len, replies.values())) / size / 1000
            yield Figure(f"{size:,} exchanges of {average:.1f} kB", "req/s", our_rate, peer_rate, 5, is_rate=True)
            our_peak, peer_peak = (peak_megabytes(side.process.pid) for side in (ours, peer))
            yield Figure("  peak memory", "MB", our_peak, goal=64)
            yield Figure("  beside WireMock's", "MB", our_peak, peer_peak)


def record(context: Context, tape: Path, size: int) -> dict[str, bytes]:
    """Reads that many alerts, one by one, through the proxy. Gives the replies by path."""
    with (
        context.lab("fortisoar", f"--alerts={size}", f"--seed={context.seed}") as lab,
        fortitape(context.fortitape("proxy", "--record", tape, variables=lab)) as proxy,
    ):
        key = {"Authorization": f"API-KEY {lab['FSR_API_KEY']}"}
        replies = fetch(proxy.address, [f"/api/3/alerts/{uuid}" for uuid in alert_uuids(lab, size)], key)
    if len(replies) != size:
        raise BenchError(f"{len(replies)} exchanges were recorded, not {size}")
    return replies


def rate(context: Context, server: Server, seconds: int) -> float:
    load = ["wrk", "--threads=1", "--connections=16", f"--duration={seconds}s", "--timeout=30s", "--script=paths.lua"]
    command = [*load, f"http://{server.address}", "--", "paths", str(context.seed)]
    report = subprocess.run(command, cwd=context.folder, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise BenchError(f"wrk met errors:\n{report}")
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])


@contextmanager
def wiremock(context: Context, jar: Path, replies: dict[str, bytes]) -> Iterator[Server]:
    """With the settings that its manual gives for load tests, and the bodies in memory."""
    root = context.folder / f"wiremock-{len(replies)}"
    (root / "mappings").mkdir(parents=True)
    headers = {"Content-Type": "application/ld+json; charset=utf-8"}
    stubs = [
        {"request": {"method": "GET", "url": path}, "response": {"headers": headers, "body": body.decode()}}
        for path, body in replies.items()
    ]
    (root / "mappings" / "all.json").write_text(json.dumps({"mappings": stubs}))
    place = ["--bind-address=127.0.0.1", "--port=0", f"--root-dir={root}"]
    for_load = ["--no-request-journal", "--disable-request-logging", "--disable-gzip", "--disable-response-templating"]
    command = [str(shutil.which("java")), "-jar", str(jar), *place, *for_load, "--disable-banner"]
    with started(context.program(command, {}), r"port:\s+(\d+)\n") as server:
        yield server


def wiremock_jar(context: Context) -> Path:
    if given := os.environ.get("WIREMOCK_JAR"):
        return Path(given).resolve()
    install = ["npm", "install", "--silent", "--ignore-scripts", f"--prefix={context.folder}", WIREMOCK]
    subprocess.run(install, check=True)
    return next((context.folder / "node_modules" / "wiremock" / "build").glob("*.jar"))
