"""What the plain component asks of a host, and what it does with a bad one."""

import json

import pytest
from hosts import DIST
from wasmtime.component import Variant

from host import FortiGate, Tools, failure, record

# The WASI ones come with Rust's standard library. None is a socket, a file, HTTP or a clock.
IMPORTS = {
    "fortitape:tools/host",
    "wasi:cli/environment",
    "wasi:cli/exit",
    "wasi:cli/stderr",
    "wasi:cli/stdin",
    "wasi:cli/stdout",
    "wasi:cli/terminal-input",
    "wasi:cli/terminal-output",
    "wasi:cli/terminal-stderr",
    "wasi:cli/terminal-stdin",
    "wasi:cli/terminal-stdout",
    "wasi:io/error",
    "wasi:io/poll",
    "wasi:io/streams",
    "wasi:random/insecure-seed",
}
CALLS = [
    ("get_system_status", {}),
    ("list_policies", {}),
    ("search_config", {"term": "x"}),
    ("find_device", {"query": "x"}),
    ("list_modules", {}),
    ("search_records", {"module": "alerts"}),
    ("create_record", {"module": "alerts", "data": {"name": "x"}}),
]


class BadHost(FortiGate):
    """Has one appliance of each product, and whatever `send` a test gives it."""

    def targets(self):
        [firewall] = super().targets()
        return [firewall, record(**vars(firewall) | {"alias": "soar", "product": "fortisoar"})]


@pytest.fixture(scope="module")
def host():
    return BadHost("firewall", "https://appliance.example.com", "")


@pytest.fixture(scope="module")
def tools(host):
    return Tools(str(DIST / "fortitape-tools.wasm"), host)


def reply(body, status=200):
    return Variant("ok", record(status=status, headers=[], body=body))


def errors(tools, host, send) -> list[dict]:
    host.send = send
    outcomes = [tools.call(tool, json.dumps(given)) for tool, given in CALLS]
    assert [text for succeeded, text in outcomes if succeeded] == []
    found = [json.loads(text)["error"] for _, text in outcomes]
    assert [error["tool"] for error in found] == [tool for tool, _ in CALLS]
    return found


def test_the_import_list(tools):
    assert {name.partition("@")[0] for name in tools.component.type.imports(tools.engine)} == IMPORTS


@pytest.mark.parametrize("extra", [-1, 1])
def test_a_batch_of_the_wrong_length(tools, host, extra):
    found = errors(tools, host, lambda batch: [reply("{}")] * (len(batch) + extra))
    assert {error["type"] for error in found} == {"HostError"}


@pytest.mark.parametrize(
    "body", ['{"results": [{"name": "a"', "<html>Sign in</html>", b"\xff\xfe\x00", "[" * 100_000], ids=range(4)
)
def test_a_body_that_is_not_json(tools, host, body):
    found = errors(tools, host, lambda batch: [reply(body)] * len(batch))
    assert {error["type"] for error in found} <= {"ResponseParseError", "APIError"}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("not-recorded", "NotRecorded"),
        ("refused", "NotAllowed"),
        ("auth", "AuthenticationError"),
        ("unreachable", "ConnectionError"),
        ("tls", "SSLError"),
        ("timed-out", "TimeoutError"),
        ("outcome-unknown", "OutcomeUnknown"),
        ("too-large", "LimitExceeded"),
    ],
)
def test_a_failure_keeps_its_kind_and_message(tools, host, kind, expected):
    for error in errors(tools, host, lambda batch: [failure(kind, "as the host says")] * len(batch)):
        assert (error["type"], "as the host says" in error["message"]) == (expected, True), error


@pytest.mark.parametrize("arguments", ["", "{", "[]", '"text"', "[" * 100_000], ids=range(5))
def test_arguments_that_are_not_a_json_object(tools, arguments):
    succeeded, text = tools.call("find_device", arguments)
    assert (succeeded, json.loads(text)["error"]["type"]) == (False, "TypeError")
