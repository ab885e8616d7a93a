"""The 201 polls of a ten-minute wait, recorded 0.01 s apart in place of 3 s. A replay sleeps for neither."""

from collections.abc import Iterator
from statistics import median

from bench.clients import Answer, over_stdio
from bench.context import BenchError, Context, Program
from bench.report import Figure

UNFINISHED_POLLS = 200
# The replay must repeat these arguments. With others it would be given the last poll's answer at once.
WAIT = {"playbook": "Enrich New Alert", "poll_interval": 0.01, "timeout": 40}


def wait(program: Program) -> Answer:
    with over_stdio(program) as client:
        client.call("create_record", {"module": "alerts", "data": {"name": "Starts the playbook"}})
        return client.call("wait_for_playbook_run", WAIT)


def run(context: Context) -> Iterator[Figure]:
    tape, log = context.folder / "ours.jsonl.zst", context.folder / "lab.log"
    with context.lab("fortisoar", f"--polls={UNFINISHED_POLLS}", f"--log={log}") as lab:
        live = wait(context.fortitape("mcp", "--allow=write", "--record", tape, variables=lab))
    polls = log.read_text().count('"/api/wf/api/workflows/"')
    if polls <= UNFINISHED_POLLS:
        raise BenchError(f"the live wait ended after {polls} polls")

    replays = [wait(context.fortitape("mcp", "--replay", tape)) for _ in range(context.rounds)]
    if any(replay.result != live.result for replay in replays):
        raise BenchError("the wait replayed to another answer than it gave live")
    yield Figure(f"a wait of {polls} polls, replayed", "ms", median(replay.milliseconds for replay in replays), goal=50)
