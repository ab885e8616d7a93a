"""What every section is given."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Variables = dict[str, str]


class BenchError(Exception):
    """A side failed or answered wrongly, so its timing would mean nothing."""


@dataclass(frozen=True)
class Program:
    command: list[str]
    env: Variables
    folder: Path


@dataclass(frozen=True)
class Context:
    binary: Path
    lab_binary: Path
    folder: Path
    """Empty at the start of each section."""
    seed: int
    rounds: int

    def program(self, command: list[str], variables: Variables) -> Program:
        """Runs with these variables alone, so that it can find no settings for a real appliance."""
        return Program(command, {"HOME": str(self.folder), **variables}, self.folder)

    def fortitape(self, *arguments: str | Path, variables: Variables | None = None) -> Program:
        return self.program([str(self.binary), *map(str, arguments)], variables or {})

    def run(self, program: Program) -> bytes:
        """Gives what it printed."""
        done = subprocess.run(program.command, env=program.env, cwd=program.folder, capture_output=True, check=False)
        if done.returncode:
            raise BenchError(f"{' '.join(program.command)} exited {done.returncode}: {done.stderr[-2000:]!r}")
        return done.stdout

    def script(self, calls: Iterable[tuple[str, object]]) -> Path:
        path = self.folder / "calls.jsonl"
        path.write_text("".join(json.dumps({"tool": tool, "arguments": it}) + "\n" for tool, it in calls))
        return path

    @contextmanager
    def lab(self, *arguments: str) -> Iterator[Variables]:
        """Runs the lab, and gives the variables that point a client at it."""
        command = [str(self.lab_binary), *arguments, "--stop-with-stdin"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise BenchError(f"the lab did not start: {' '.join(command)}")
            yield json.loads(line)["env"]
