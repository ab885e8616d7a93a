"""An investigation of 60 traces, rebuilt over a 40 ms link beside pyfsr 0.29.0, then replayed."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.clients import over_stdio
from bench.context import BenchError, Context, Variables
from bench.fortisoar import CRITICAL_ALERT, UNCAPPED
from bench.measure import record, start_times
from bench.report import Figure

TRACES = 60
TOOL = "investigation_trace"
NOISE = 1.1
"""How far two timings of the same start may differ."""


def run(context: Context) -> Iterator[Figure]:
    flags = ["--fortiai", "--questions", str(TRACES - 1), "--tls", "ca", "--latency", "40"]
    with context.lab("fortisoar", *flags) as lab:
        start = context.fortitape("mcp", "--allow", "write", variables=lab)
        task_id = record(start, {"investigate_alert": {"ref": CRITICAL_ALERT}})["investigate_alert"]["task_id"]
        yield rebuild(context, lab, task_id)
        for toolset in ("fortisoar", "all"):
            recorder = context.fortitape("mcp", "--toolset", toolset, "--record", f"{toolset}.jsonl.zst", variables=lab)
            record(recorder, {"list_modules": {}})
        recorder = context.fortitape(
            "mcp", "--toolset", "fortiai", "--record", "ai.jsonl.zst", variables=lab | UNCAPPED
        )
        record(recorder, {TOOL: {"task_id": task_id}})

    (first,) = start_times(
        [context.fortitape("mcp", "--replay", "ai.jsonl.zst")], TOOL, {"task_id": task_id}, context.rounds
    )
    yield Figure("start to the replayed investigation", "ms", first)
    sides = [context.fortitape("mcp", "--replay", f"{toolset}.jsonl.zst") for toolset in ("fortisoar", "all")]
    sides.append(context.fortitape("mcp", "--replay", "all.jsonl.zst", "--toolset", "fortisoar"))
    few, every, named = start_times(sides, "list_modules", {}, context.rounds)
    yield Figure("start to first replayed answer, one toolset", "ms", few)
    yield Figure("start to first replayed answer, every toolset", "ms", every, goal=round(few * NOISE, 1))
    yield Figure("  with --toolset NAME, which reads the catalogue", "ms", named)


def rebuild(context: Context, lab: Variables, task_id: str) -> Figure:
    """Both sides keep their connections between rounds, and must agree on the metrics."""
    script = Path(__file__).parents[1] / "pyfsr_rebuild.py"
    peer = context.program([os.path.abspath(os.environ["BENCH_FORTIAI_PYTHON"]), "-P", str(script)], lab)
    samples = []
    with (
        over_stdio(context.fortitape("mcp", "--toolset", "fortiai", variables=lab | UNCAPPED)) as client,
        subprocess.Popen(peer.command, env=peer.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as pyfsr,
    ):
        assert pyfsr.stdin and pyfsr.stdout
        for _ in range(1 + context.rounds):
            ours = client.call(TOOL, {"task_id": task_id, "outputs": True})
            print(task_id, file=pyfsr.stdin, flush=True)
            theirs = json.loads(pyfsr.stdout.readline() or "{}")
            if ours.result["metrics"] != theirs.get("metrics") or len(ours.result["runs"]) != TRACES:
                raise BenchError(f"pyfsr and fortitape did not rebuild the same {TRACES} runs")
            samples.append((ours.milliseconds, theirs["milliseconds"]))
    our_time, their_time = (median(times) for times in zip(*samples[1:], strict=True))
    return Figure(f"rebuild {TRACES} traces, live", "ms", our_time, their_time, goal=4)
