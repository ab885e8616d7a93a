"""Programs that listen on loopback, and plain requests to them."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from bench.context import BenchError, Program, Variables


@dataclass(frozen=True)
class Server:
    address: str
    process: subprocess.Popen[bytes]


@contextmanager
def started(program: Program, announcement: str) -> Iterator[Server]:
    """Runs a server until the block ends. `announcement` finds its port in what it prints."""
    log = program.folder / f"{time.monotonic_ns()}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(program.command, env=program.env, cwd=program.folder, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 300
            while not (port := re.search(announcement, log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"{program.command[0]} did not start: {log.read_text()}")
                time.sleep(0.05)
            yield Server(f"127.0.0.1:{port[1]}", process)
        finally:
            process.terminate()


@contextmanager
def fortitape(program: Program) -> Iterator[Server]:
    with started(program, r"listening: http://127\.0\.0\.1:(\d+)\n") as server:
        yield server
    if server.process.returncode != 0:
        raise BenchError(f"{' '.join(program.command)} ended with status {server.process.returncode}")


def fetch(address: str, paths: list[str], headers: Variables) -> dict[str, bytes]:
    replies = {}
    with closing(HTTPConnection(address)) as connection:
        for path in paths:
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            replies[path] = reply.read()
            if reply.status != 200:
                raise BenchError(f"{address}{path} gave status {reply.status}")
    return replies
