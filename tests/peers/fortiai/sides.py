"""pyfsr and fortitape, each on a lab of its own that logs what it is asked."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyfsr import FortiSOAR
from support import fortitape, isolated, lab

SESSION_HEADER = "x-chat-session-id"
UUID4 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")


class Log:
    def __init__(self, path: Path):
        self.path = path
        self.read = 0
        self.sessions: list[str] = []

    def take(self) -> list[dict]:
        """The requests since the last call. Conversation ids are random, so they are numbered."""
        lines = self.path.read_text().splitlines()[self.read :]
        self.read += len(lines)
        return [self.plain(json.loads(line)) for line in lines]

    def plain(self, request: dict) -> dict:
        session = dict(request["headers"]).get(SESSION_HEADER)
        if session and session not in self.sessions:
            assert UUID4.fullmatch(session)
            self.sessions.append(session)
        return {
            "line": f"{request['method']} {self.numbered(request['path'])}",
            "query": {name: self.numbered(value) for name, value in request["query"]},
            "body": json.loads(request["body"] or "null"),
            "session": session and self.numbered(session),
        }

    def numbered(self, text: str) -> str:
        for number, session in enumerate(self.sessions):
            text = text.replace(session, f"session-{number}")
        return text


class Sides:
    def __init__(self, client: FortiSOAR, folder: Path, variables: dict[str, str]):
        self.client = client
        self.folder = folder
        self.variables = variables
        self.their_log, self.our_log = Log(folder / "theirs.jsonl"), Log(folder / "ours.jsonl")

    def call(self, tool: str, /, **arguments) -> dict:
        command = [fortitape(), "call", tool, "-", "--toolset", "all", "--allow", "appliance-wide"]
        env = isolated(self.folder, self.variables)
        ran = subprocess.run(command, input=json.dumps(arguments), env=env, capture_output=True, text=True)
        assert ran.returncode in (0, 1), ran.stderr
        return json.loads(ran.stdout)

    def requests(self) -> tuple[list[dict], list[dict]]:
        """Theirs and ours since the last call."""
        return self.their_log.take(), self.our_log.take()


@contextmanager
def sides(folder: Path, *flags: str) -> Iterator[Sides]:
    def logging(name):
        return lab("fortisoar", "--fortiai", *flags, "--tls", "ca", "--log", str(folder / name))

    with logging("theirs.jsonl") as theirs, logging("ours.jsonl") as ours:
        client = FortiSOAR(theirs.url, token=theirs.env["FSR_API_KEY"], verify_ssl=theirs.ca_file)
        pair = Sides(client, folder, ours.env)
        # pyfsr tries its key with a request of its own.
        assert [request["line"] for request in pair.their_log.take()] == ["GET /api/3/people"]
        yield pair
