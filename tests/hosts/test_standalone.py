"""The standalone component keeps the native host's promises."""

import json
import socket
import sys

import pytest
from hosts import DEMO, DIST, ROOT, native, run
from support import lab

REPLAY = {"FORTITAPE_REPLAY": str(DEMO)}
NEW_ALERT = ("create_record", {"module": "alerts", "data": {"name": "Synthetic"}})


def error(text: str) -> tuple[str, str]:
    found = json.loads(text)["error"]
    return found["type"], found["message"]


def requests(log) -> list[dict]:
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def test_a_miss_is_the_native_hosts_error(stock, tmp_path):
    call = ("list_policies", {"vdom": "nowhere"})
    assert error(stock.call(REPLAY, *call))[0] == "NotRecorded"
    assert [stock.call(REPLAY, *call)] == native([call], tmp_path, {}, "--replay", DEMO)


def test_a_write_needs_allowing(stock, tmp_path):
    log = tmp_path / "log"
    with lab("fortisoar", "--log", str(log)) as soar:
        assert "create_record" not in [tool["name"] for tool in json.loads(stock.invoke(soar.env, "list-tools"))]
        assert error(stock.call(soar.env, *NEW_ALERT))[0] == "NotAllowed"
        assert requests(log) == []
        assert "Synthetic" in stock.call(soar.env | {"FORTITAPE_ALLOW": "write"}, *NEW_ALERT)
    assert [it["path"] for it in requests(log) if it["method"] == "POST"] == ["/api/3/alerts"]


def test_a_password_argument_stops_the_tool_and_is_written_once(stock, tmp_path):
    """Only the appliance's schema says that this is a password, so the tool is started twice."""
    secret = "synthetic-console-secret"
    call = ("create_record", {"module": "assets", "data": {"hostname": "kiosk-01", "consoleCode": secret}})
    log = tmp_path / "log"
    with lab("fortisoar", "--log", str(log)) as soar:
        result = stock.call(soar.env | {"FORTITAPE_ALLOW": "write"}, *call)
    [write] = [it for it in requests(log) if it["method"] == "POST"]
    assert secret in json.dumps(write)
    assert "kiosk-01" in result and secret not in result
    with lab("fortisoar") as soar:
        assert [result] == native([call], tmp_path, soar.env, "--allow", "write")


def test_a_password_login_is_ended(stock, tmp_path):
    log = tmp_path / "log"
    with lab("fortigate", "--log", str(log)) as firewall:
        login = {"FORTIGATE_USERNAME": "labadmin", "FORTIGATE_PASSWORD": "synthetic p@ss w/rd"}
        result = stock.call({"FORTIGATE_HOST": firewall.url} | login, "list_policies", {})
    assert json.loads(result)["count"] > 0
    assert requests(log)[-1]["path"] == "/logout"


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("gzip", None), ("drop", "ConnectionError"), ("hang", "TimeoutError"), ("401", "AuthenticationError")],
)
def test_a_faulty_appliance(stock, fault, expected):
    with lab("fortigate", "--fault", f"/api={fault}") as firewall:
        result = json.loads(stock.call(firewall.env | {"FORTIGATE_TIMEOUT": "2"}, "list_vips", {}))
    assert result.get("error", {}).get("type") == expected


def test_a_write_without_a_reply_is_unknown_and_not_repeated(stock, tmp_path):
    log = tmp_path / "log"
    with lab("fortisoar", "--log", str(log), "--fault", "/api/3/alerts=drop-after") as soar:
        assert error(stock.call(soar.env | {"FORTITAPE_ALLOW": "write"}, *NEW_ALERT))[0] == "OutcomeUnknown"
    assert sum(it["method"] == "POST" for it in requests(log)) == 1


def test_a_closed_port(stock):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        variables = {"FORTIGATE_HOST": f"http://127.0.0.1:{closed.getsockname()[1]}", "FORTIGATE_TOKEN": "synthetic"}
        kind, message = error(stock.call(variables, "list_vips", {}))
    assert (kind, "Could not connect" in message) == ("ConnectionError", True)


def test_certificate_settings_are_refused_not_ignored(stock, tmp_path):
    log = tmp_path / "log"
    with lab("fortigate", "--tls", "ca", "--log", str(log)) as firewall:
        bare = {name: firewall.env[name] for name in ["FORTIGATE_HOST", "FORTIGATE_TOKEN"]}
        for name, value in [("CA_FILE", firewall.ca_file), ("PIN_SHA256", "ab" * 32), ("VERIFY_SSL", "false")]:
            kind, message = error(stock.call(bare | {f"FORTIGATE_{name}": value}, "list_vips", {}))
            assert (kind, "wasi:http leaves certificates" in message) == ("NotConfigured", True)
        assert error(stock.call(bare, "list_vips", {}))[0] == "SSLError"
    assert requests(log) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FORTITAPE_ALLOW", "all"),
        ("FORTITAPE_TOOLSET", "fortigat"),
        ("FORTITAPE_SIMULATE", "perhaps"),
        ("FORTITAPE_SIMULATE", "true"),
        ("FORTITAPE_REPLAY", ""),
        ("FORTITAPE_REPLAY", "none"),
    ],
)
def test_a_bad_setting_is_named(stock, name, value):
    kind, message = error(stock.invoke({name: value}, "list-tools"))
    assert (kind, name in message) == ("NotConfigured", True)


def test_a_replayed_write_is_used_up_until_a_seek(embedded):
    calls = json.loads(embedded("open-cassette", "demo", DEMO.read_bytes()))["calls"]
    outlines = json.loads(embedded("recorded-calls", 0, 2**32 - 1))
    assert len(outlines) == calls
    number = [call["tool"] for call in outlines].index("create_record")
    write = json.loads(embedded("recorded-call", number))
    for _ in range(2):
        embedded("seek", number)
        assert embedded("call-tool", write["tool"], write["arguments"]) == write["result"]
        assert error(embedded("call-tool", write["tool"], write["arguments"]))[0] == "NotRecorded"
    assert error(embedded("recorded-call", calls))[0] == "ValueError"
    assert error(embedded("call-tool", "list_vips", "{"))[0] == "TypeError"


def test_the_manuals_python(tmp_path):
    code = (ROOT / "docs" / "embedding.md").read_text().split("```python\n")[1].split("```")[0]
    done = run([sys.executable, "-c", f"import os; os.chdir({str(DIST.parent)!r})\n{code}"], tmp_path, {})
    assert "10.20.30.84" in done.stdout, done.stderr
