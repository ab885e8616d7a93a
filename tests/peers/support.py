"""Starts the lab, fortitape and MCP servers for the tests in this folder."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

DEBUG_BUILD = Path(__file__).resolve().parents[2] / "target" / "debug"


def program(variable: str, default: Path, build: str) -> str:
    path = Path(os.environ.get(variable, default)).resolve()
    assert path.is_file(), f"{path} is missing: run `{build}`, or set {variable}"
    return str(path)


def fortitape() -> str:
    return program("FORTITAPE_BIN", DEBUG_BUILD / "fortitape", "cargo build")


@dataclass
class Lab:
    url: str
    ca_file: str | None
    sha256: str | None
    env: dict[str, str]


@contextmanager
def lab(*arguments: str) -> Iterator[Lab]:
    """Runs the lab command with these arguments."""
    build = "cargo build -p fortitape-lab --example lab"
    command = [program("FORTITAPE_LAB", DEBUG_BUILD / "examples" / "lab", build), *arguments, "--stop-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Lab(**json.loads(process.stdout.readline()))


def isolated(home: Path, variables: dict[str, str]) -> dict[str, str]:
    """An environment in which no settings of the person running the tests, and so no real appliance, can be found."""
    return {"HOME": str(home), **variables}


def stdio(command: list[str], home: Path, variables: dict[str, str]) -> StdioServerParameters:
    return StdioServerParameters(command=command[0], args=command[1:], env=isolated(home, variables), cwd=home)


class Session:
    """The official MCP client, made blocking. It checks every result against the tool's output schema."""

    def __init__(self, portal, client: Client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool: str, arguments: dict | None = None):
        return self.portal.call(partial(self.client.call_tool, tool, arguments or {}))


@contextmanager
def connect(server, **options) -> Iterator[Session]:
    """`server` is what `mcp.Client` takes: stdio parameters, a URL or a transport."""
    client = Client(server, read_timeout_seconds=120, **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(portal, client)
