"""Runs the fortitape tools in wasmtime-py, against one FortiGate.

    python host.py tools.wasm                  lists the tools
    python host.py tools.wasm TOOL [JSON]      calls one

It reads FORTIGATE_HOST (a URL), FORTIGATE_TOKEN and FORTIGATE_NAME.
"""

import json
import os
import ssl
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

from wasmtime import Engine, Store, WasiConfig
from wasmtime.component import Component, Linker, Record, Variant

TIMEOUT_SECONDS = 30
CONCURRENT_REQUESTS = 8


def record(**fields: object) -> Record:
    """A WIT record. Its field names have hyphens."""
    result = Record()
    vars(result).update({name.replace("_", "-"): value for name, value in fields.items()})
    return result


def failure(kind: str, message: str) -> Variant:
    return Variant("err", record(kind=kind, message=message))


class FortiGate:
    """The two imports that need real work. The token stays here, outside the component."""

    def __init__(self, alias: str, url: str, token: str) -> None:
        self.alias, self.url, self.token = alias, url.rstrip("/"), token
        self.is_accepted: bool | None = None

    def targets(self) -> list[Record]:
        return [
            record(
                alias=self.alias,
                product="fortigate",
                url=self.url,
                vdom="root",
                auth="token",
                verify_tls=True,
                timeout_seconds=TIMEOUT_SECONDS,
                is_default=False,
            )
        ]

    def send(self, batch: list[Any]) -> list[Variant]:
        # FortiOS locks an address out after three bad tokens, so go one at a time until this one has worked.
        with ThreadPoolExecutor(CONCURRENT_REQUESTS if self.is_accepted else 1) as pool:
            return list(pool.map(self.answer, batch))

    def answer(self, request: Any) -> Variant:
        if request.method != "GET":
            return failure("refused", "This host only reads.")
        if self.is_accepted is not False:
            try:
                status, headers, body = self.get(f"{request.path}?{urlencode(request.query)}")
            except ssl.SSLError as error:
                return failure("tls", str(error))
            except TimeoutError:
                return failure("timed-out", f"{self.url} did not answer in time.")
            except (OSError, HTTPException) as error:
                return failure("unreachable", f"{self.url}: {error}")
            self.is_accepted = status != 401
            if self.is_accepted:
                # A str becomes `text`, which wasmtime-py copies hundreds of times faster than bytes.
                return Variant("ok", record(status=status, headers=headers, body=body.decode(errors="replace")))
        return failure("auth", f"{self.url} rejected the token.")

    def get(self, path: str) -> tuple[int, list[tuple[str, str]], bytes]:
        url = urlsplit(self.url)
        connect = HTTPConnection if url.scheme == "http" else HTTPSConnection
        with closing(connect(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
            reply = connection.getresponse()
            return reply.status, [(name.lower(), value) for name, value in reply.getheaders()], reply.read()


class Tools:
    """Compiles the component once, and gives each call a fresh instance."""

    def __init__(self, path: str, firewall: FortiGate) -> None:
        imports: dict[str, Callable[..., object]] = {
            "targets": lambda _: firewall.targets(),
            "send": lambda _, batch: firewall.send(batch),
            "setting": lambda _, name: "read" if name == "allow" else None,
            "now": lambda _: time.time_ns() // 1_000_000,
            "sleep": lambda _, milliseconds: time.sleep(milliseconds / 1000),
            "random": lambda _, length: os.urandom(length),
            "progress": lambda _, message, done, total: None,
            "conceal": lambda _, pointers: None,
            "recall": lambda _, target, key: None,
            "remember": lambda _, target, key, note: record(kind="refused", message="This host keeps no notes."),
            "crashed": lambda _, message: print(message, file=sys.stderr),
        }
        self.engine = Engine()
        self.component = Component.from_file(self.engine, path)
        self.linker = Linker(self.engine)
        self.linker.add_wasip2()
        with self.linker.root() as root, root.add_instance("fortitape:tools/host@0.1.0") as host:
            for name, function in imports.items():
                host.add_func(name, function)

    def names(self) -> list[str]:
        return [tool["name"] for tool in json.loads(self.export("list-tools")) if tool["product"] == "fortigate"]

    def call(self, tool: str, arguments: str) -> tuple[bool, str]:
        """Whether the call succeeded, and its JSON."""
        outcome = self.export("call-tool", tool, arguments)
        return outcome.tag == "ok", outcome.payload

    def export(self, name: str, *arguments: str) -> Any:
        with Store(self.engine) as store:
            store.set_wasi(WasiConfig())  # No variables, files or streams.
            function = self.linker.instantiate(store, self.component).get_func(store, name)
            if function is None:
                raise ValueError(f"this is not fortitape's component: it has no {name}")
            return function(store, *arguments)


def from_environment() -> FortiGate:
    url, token = os.environ.get("FORTIGATE_HOST", ""), os.environ.get("FORTIGATE_TOKEN", "").strip()
    if not url.startswith(("https://", "http://")) or not token:
        sys.exit("Set FORTIGATE_HOST to a URL such as https://fw.example.com, and FORTIGATE_TOKEN.")
    return FortiGate(os.environ.get("FORTIGATE_NAME", "fortigate"), url, token)


def main(component: str, tool: str | None = None, arguments: str = "{}") -> int:
    tools = Tools(component, from_environment())
    succeeded, output = tools.call(tool, arguments) if tool else (True, "\n".join(tools.names()))
    sys.stdout.buffer.write(f"{output}\n".encode())
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 4 else __doc__)
