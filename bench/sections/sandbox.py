"""What the sandbox costs: 5,000 addresses and 2,000 policies replayed by the component and by native code."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.context import BenchError, Context
from bench.fortigate import firewall
from bench.measure import record
from bench.report import Figure

TOOLS = ["list_address_objects", "list_policies", "search_config"]


def run(context: Context) -> Iterator[Figure]:
    tape, component = context.folder / "large.jsonl.zst", context.folder / "tools.wasm"
    with firewall(context, addresses=5000, policies=2000) as lab:
        calls = {tool: lab.calls[tool] for tool in TOOLS}
        record(context.fortitape("mcp", "--record", tape, variables=lab.variables), calls)

    timer = Path(os.environ["FORTITAPE_SANDBOX_COST"]).resolve()
    for tool, arguments in calls.items():
        command = [str(timer), str(tape), tool, json.dumps(arguments), str(1 + context.rounds)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise BenchError(done.stderr)
        native, sandboxed = (median(json.loads(done.stdout)[side][1:]) for side in ("native", "component"))
        yield Figure(f"{tool}, native", "ms", native)
        yield Figure("  in the component", "ms", sandboxed)
        yield Figure("  component over native", "x", sandboxed / native, goal=2)

    subprocess.run([context.binary, "component", component], check=True)
    yield Figure("size of the plain component", "MB", component.stat().st_size / 1e6, goal=4)
