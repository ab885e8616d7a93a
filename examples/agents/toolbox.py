"""What both agents share: their command line, and the fortitape commands behind their tools."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MAX_TURNS = 30
EXIT_NOT_RECORDED = 3


@dataclass(frozen=True)
class Toolbox:
    options: list[str]
    call_options: list[str]
    """The options that `fortitape tools` has no use for."""

    def tools(self, provider: str) -> Any:
        return json.loads(_fortitape("tools", "--format", provider, *self.options).stdout)

    def call(self, name: str, arguments: str) -> tuple[str, bool]:
        """Returns the tool's JSON result, and whether it is an error for the model to act on."""
        print(f"-> {name}", file=sys.stderr)
        # After `--`, nothing that the model wrote can be read as an option such as --allow.
        done = _fortitape("call", *self.options, *self.call_options, "--", name, "-", stdin=arguments)
        return done.stdout, done.returncode != 0


def _fortitape(*arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    command = [os.environ.get("FORTITAPE_BIN", "fortitape"), *arguments]
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode == EXIT_NOT_RECORDED:
        sys.exit(f"The agent left the recording: {done.stdout}")
    if not done.stdout:
        sys.exit(f"fortitape {arguments[0]} failed with status {done.returncode}")
    return done


@contextmanager
def command_line() -> Iterator[tuple[str, str, Toolbox]]:
    """Yields the model, the task and the tools."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s --model MODEL --task TASK [fortitape options]",
        epilog="Other options, such as --demo, --replay CASSETTE and --allow write, go to fortitape.",
        allow_abbrev=False,
    )
    parser.add_argument("--model", required=True)
    parser.add_argument("--task", required=True)
    parser.add_argument("--record", metavar="CASSETTE")
    parser.add_argument("--vary", metavar="REGEX", action="append", default=[])
    own, options = parser.parse_known_args()
    replaying = any(option.split("=")[0] in ("--replay", "--demo") for option in options)
    with tempfile.TemporaryDirectory() as folder:
        call_options = [f"--vary={pattern}" for pattern in own.vary]
        if own.record:
            call_options.append(f"--record={own.record}")
        if replaying:
            # Each call is a new process. The state file tells it which writes were replayed before it.
            call_options.append(f"--state={Path(folder, 'state.json')}")
        yield own.model, own.task, Toolbox(options, call_options)
