"""The example agents, on the providers' real SDKs, against a scripted model."""

import subprocess
import sys
from pathlib import Path

import pytest
from scripted_model import Anthropic, OpenAI, scripted_model
from support import fortitape, isolated, lab

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "agents"
PROVIDERS = {"anthropic": Anthropic, "openai": OpenAI}

pytestmark = pytest.mark.parametrize("name", PROVIDERS)


def triage(new_status="Investigating"):
    critical = [{"field": "severity.itemValue", "operator": "eq", "value": "Critical"}]
    page = yield "query_records", {"module": "alerts", "filters": critical}
    alert = {"module": "alerts", "ref": page["members"][0]["uuid"]}
    before = yield "get_record", alert
    refusal = yield "update_record", alert | {"data": {"status": "Looking"}}
    yield "update_record", alert | {"data": {"status": new_status}}
    after = yield "get_record", alert
    yield f"{before['name']}: {before['status']}, {refusal['error']['type']}, {after['status']}"


def run_agent(name, script, home, options, variables=None):
    with scripted_model(PROVIDERS[name], script) as (model_variables, requests):
        command = [sys.executable, EXAMPLES / f"{name}_agent.py", "--model", "scripted", "--task", "Triage", *options]
        env = isolated(home, {"FORTITAPE_BIN": fortitape(), **model_variables, **(variables or {})})
        done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=120)
    return done, requests


def test_a_recorded_agent_replays_and_fails_when_it_strays(name, tmp_path):
    with lab("fortisoar") as soar:
        live, asked = run_agent(name, triage(), tmp_path, ["--allow", "write", "--record", "t.jsonl.zst"], soar.env)
    expected = "fin-ws-07 is beaconing to 203.0.113.66: Open, PicklistResolutionError, Investigating\n"
    assert live.stdout == expected, live.stderr
    assert {"query_records", "update_record"} <= PROVIDERS[name].tool_names(asked[0])

    replayed, asked_again = run_agent(name, triage(), tmp_path, ["--replay", "t.jsonl.zst"])
    assert replayed.stdout == expected, replayed.stderr
    assert asked_again == asked

    strayed, _ = run_agent(name, triage("Closed"), tmp_path, ["--replay", "t.jsonl.zst"])
    assert strayed.returncode == 1
    assert "NotRecorded" in strayed.stderr


def test_the_model_cannot_write_without_allow(name, tmp_path):
    def script():
        refused = yield "create_record", {"module": "alerts", "data": {"name": "x"}}
        as_option = yield "--allow=write", {}
        yield f"{'--allow' in refused['error']['message']} {as_option['error']['type']}"

    with lab("fortisoar") as soar:
        done, asked = run_agent(name, script(), tmp_path, [], soar.env)
    assert done.stdout == "True UnknownTool\n", done.stderr
    assert "create_record" not in PROVIDERS[name].tool_names(asked[0])
