"""list_policies on 150 policies in each host, with no network. Loading runs up to the first answer."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.clients import over_stdio
from bench.context import BenchError, Context
from bench.fortigate import firewall
from bench.measure import call_times, record, start_times
from bench.report import Figure

TOOL = "list_policies"
ROOT = Path(__file__).resolve().parents[2]
INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fortitape-ci"


def run(context: Context) -> Iterator[Figure]:
    python = INSTALLED / "venv" / "bin" / "python"
    if not all(path.exists() for path in [python, ROOT / "dist", ROOT / "examples" / "hosts" / "node" / "build"]):
        print("  Skipped: run .ci/install-hosts and .ci/check-hosts first.")
        return

    tape = context.folder / "firewall.jsonl.zst"
    with firewall(context) as lab:
        expected = record(context.fortitape("mcp", "--record", tape, variables=lab.variables), {TOOL: {}})[TOOL]
        # The other hosts need the Python packages of their tests, so they are timed from there.
        command = [str(python), str(ROOT / "tests" / "hosts" / "timings.py"), str(tape), TOOL, str(context.rounds)]
        paths = {
            "PATH": f"{INSTALLED / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join([str(ROOT / "tests" / "peers"), str(ROOT / "examples" / "hosts" / "python")]),
        }
        timings = json.loads(context.run(context.program(command, lab.variables | paths)))

    server = context.fortitape("mcp", "--replay", tape)
    yield Figure("our host (precompiled): load", "ms", start_times([server], TOOL, {}, context.rounds)[0])
    with over_stdio(server) as client:
        yield Figure("  a call, over MCP", "ms", call_times([client], {TOOL: {}}, context.rounds)[0][TOOL])
    for host, timing in timings.items():
        if json.loads(timing["result"]) != expected:
            raise BenchError(f"{host} gave another answer than our host")
        yield Figure(f"{host}: load, once", "ms", timing["load"])
        yield Figure("  a call", "ms", median(timing["calls"]))
