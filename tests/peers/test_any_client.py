"""Unchanged mcfortigate, pyfsr and curl, against `fortitape serve` and `fortitape proxy`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from mcfortigate_parity.calls import COMPANY, COMPANY_FILTERS
from mcfortigate_parity.test_parity import PEER_SETTINGS, answer
from pyfsr.agent.mcp import client_from_env
from pyfsr.agent.tools import dispatch
from support import connect, fortitape, isolated, lab, stdio

CASSETTE = "c.jsonl.zst"


@dataclass
class Server:
    url: str
    certificate: str | None


@contextmanager
def server(home: Path, variables: dict[str, str], *arguments: str, status: int = 0) -> Iterator[Server]:
    """Runs `serve` or `proxy`, which must end with `status`."""
    command, env = [fortitape(), *arguments], isolated(home, variables)
    with subprocess.Popen(command, env=env, cwd=home, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = {}
            while "listening" not in said:
                kind, _, text = process.stderr.readline().strip().partition(": ")
                assert kind, said
                said[kind] = text
            yield Server(said["listening"], said.get("certificate"))
        finally:
            process.terminate()
            remarks = process.stderr.read()
            print(remarks)
    assert process.returncode == status, remarks


def run(home: Path, variables: dict[str, str], *command: str) -> str:
    done = subprocess.run(command, env=isolated(home, variables), cwd=home, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def snapshot(home: Path, variables: dict[str, str]) -> None:
    run(home, variables, fortitape(), "snapshot", CASSETTE)


def mcfortigate_answers(home: Path, variables: dict[str, str], url: str, calls) -> list[dict]:
    settings = variables | PEER_SETTINGS | {"FORTIGATE_HOST": url}
    with connect(stdio([sys.executable, "-m", "mcfortigate"], home, settings)) as session:
        assert {tool for tool, _ in calls} == session.tools().keys()
        return [json.loads(json.dumps(answer(session, *call)).replace(url, "URL")) for call in calls]


def asks_about_nothing(arguments: dict) -> bool:
    """A snapshot cannot hold the answers about every name that does not exist."""
    return arguments.get("vdom") == "nowhere" or arguments.get("object_name") == "misspelt"


@pytest.mark.parametrize("login", ["token", "password"])
def test_mcfortigate_gets_the_same_answers_from_a_served_snapshot(tmp_path, login):
    calls = [call for call in COMPANY + COMPANY_FILTERS if not asks_about_nothing(call[1])]
    with lab("fortigate", *(["--login=logincheck"] if login == "password" else [])) as firewall:
        snapshot(tmp_path, firewall.env)
        live = mcfortigate_answers(tmp_path, firewall.env, firewall.url, calls)
    other = {name: "another" for name in ("FORTIGATE_TOKEN", "FORTIGATE_PASSWORD") if name in firewall.env}
    with server(tmp_path, {}, "serve", CASSETTE) as served:
        replayed = mcfortigate_answers(tmp_path, firewall.env | other, served.url, calls)
    assert [call for call, got in zip(calls, live, strict=True) if "failed" in got] == [
        ("get_system_status", {"target": "elsewhere"})
    ]
    for call, expected, got in zip(calls, live, replayed, strict=True):
        assert got == expected, call


@contextmanager
def pyfsr(home: Path, at: Server, credential: dict[str, str]):
    with patch.dict("os.environ", isolated(home, {"REQUESTS_CA_BUNDLE": at.certificate}), clear=True):
        client = client_from_env(credential | {"FSR_BASE_URL": at.url})

        def call(tool: str, **arguments):
            result = dispatch(client, tool, arguments)
            return json.loads(json.dumps(result, default=lambda model: model.model_dump(by_alias=True)))

        yield call


def triage(call, site_word: str) -> list[dict]:
    made = call("create_record", module="alerts", data={"name": "R&D + 100%", "severity": "high"})
    alert = {"module": "alerts", "ref": made["uuid"]}
    directory = {"connector": "directory", "name": "second", "config": {"host": "dc2", "site_word": site_word}}
    return [
        made,
        call("wait_for_playbook_run", playbook="Enrich New Alert", poll_interval=0.01),
        call("get_record", **alert),
        call("update_record", **alert, data={"status": "Investigating"}),
        call("get_record", **alert),
        call("create_record", module="comments", data={"content": "<p>Seen</p>", "alerts": [made["@id"]]}),
        call("query_records", module="alerts", filters=[{"field": "name", "operator": "like", "value": "R&D%"}]),
        call("create_connector_configuration", **directory),
        call("delete_record", **alert),
    ]


def test_pyfsr_records_a_workflow_through_the_proxy_and_replays_it(tmp_path):
    with lab("fortisoar", "--tls", "ca", "--login") as soar:
        login = {name: soar.env[name] for name in ("FSR_USERNAME", "FSR_PASSWORD")}
        appliance = {"FSR_BASE_URL": soar.url, "FSR_CA_FILE": soar.ca_file}
        proxy = ["proxy", "--record", CASSETTE, "--tls", "--allow", "destructive"]
        with server(tmp_path, appliance, *proxy) as at, pyfsr(tmp_path, at, login) as call:
            live = triage(call, "synthetic-first-word")
    assert not [result for result in live if "error" in result and result["error"]]
    assert live[2] != live[4]

    stored = run(tmp_path, {}, "zstdcat", CASSETTE)
    assert "R&D + 100%" in stored
    for secret in (login["FSR_PASSWORD"], "synthetic-first-word", "Bearer", "authenticate"):
        assert secret not in stored
    run(tmp_path, {}, fortitape(), "verify", CASSETTE)

    with server(tmp_path, {}, "serve", CASSETTE, "--tls") as at:
        for fault in ("", "fault=expired-login,after=3", "fault=503,path=/api/wf/"):
            reset = ["--fail", "--cacert", at.certificate, "-X", "POST", f"{at.url}/_fortitape/reset?{fault}"]
            run(tmp_path, {}, "curl", *reset)
            with pyfsr(tmp_path, at, login | {"FSR_PASSWORD": "another"}) as call:
                assert triage(call, "another-word") == live


def test_pyfsr_works_on_a_served_snapshot_and_takes_no_miss_for_absence(tmp_path):
    with lab("fortisoar") as soar:
        snapshot(tmp_path, soar.env)
    with (
        server(tmp_path, {}, "serve", CASSETTE, "--tls", "--simulate", status=3) as at,
        pyfsr(tmp_path, at, {"FSR_API_KEY": "any"}) as call,
    ):
        made = call("create_record", module="alerts", data={"name": "Invented", "severity": "high"})
        found = call("search_records", module="alerts", term="invented")
        assert made["uuid"] in json.dumps(found)
        assert call("healthcheck_connector", connector="reputation")["error"]["status_code"] == 418


def test_curl_records_and_replays_over_https(tmp_path):
    def curl(at: Server, token: str, *options: str) -> str:
        policies = f"{at.url}/api/v2/cmdb/firewall/policy"
        return run(tmp_path, {}, "curl", "--cacert", at.certificate, "--oauth2-bearer", token, *options, policies)

    with (
        lab("fortigate") as firewall,
        server(tmp_path, {"FORTIGATE_HOST": firewall.url}, "proxy", "--record", CASSETTE, "--tls") as at,
    ):
        live = curl(at, firewall.env["FORTIGATE_TOKEN"], "--fail")
    assert json.loads(live)["results"]
    with server(tmp_path, {}, "serve", CASSETTE, "--tls", "--cert", "ca.pem", status=3) as at:
        assert curl(at, "any", "--fail") == live
        miss = json.loads(curl(at, "any", "--get", "--data", "vdom=tenant", "--retry", "3"))
    assert miss["type"] == "NotRecorded"
    assert "The nearest recorded request is GET /api/v2/cmdb/firewall/policy" in miss["message"]
