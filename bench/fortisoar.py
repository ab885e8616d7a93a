"""The FortiSOAR workload, and its peer pyfsr."""

import json
import sys
from pathlib import Path
from typing import Literal

from bench.context import Context, Program, Variables
from bench.measure import Calls
from bench.servers import fetch

CRITICAL_ALERT = "c2beac07-0f1a-4d84-a066-000000000001"

# Reads only, since a recorded write replays once. pyfsr answers several of these from its own memory.
CALLS: Calls = {
    "list_modules": {},
    "describe_module": {"module": "alerts"},
    "get_record": {"module": "alerts", "ref": CRITICAL_ALERT},
    "search_records": {"module": "alerts", "term": "login"},
    "query_records": {
        "module": "alerts",
        "filters": [{"field": "severity.itemValue", "operator": "in", "value": ["High", "Critical"]}],
        "sort": [{"field": "createDate", "direction": "DESC"}],
    },
    "list_picklists": {},
    "get_picklist_values": {"name": "Severity"},
    "resolve_picklist": {"value": "High", "picklist": "Severity"},
    "list_connectors": {},
    "healthcheck_connector": {"connector": "reputation"},
    "default_connector_config": {"connector": "smtp"},
    "validate_connector_config": {"connector": "smtp", "config": {"host": "mail.example.com"}},
    "list_playbook_runs": {},
    "get_playbook_run": {"run_pk": "7006"},
    "last_playbook_run": {"playbook": "Daily Report"},
    "why_playbook_failed": {"playbook": "Block Indicator"},
    "list_ai_config": {},
}

UNCAPPED = {"FSR_MCP_OUTPUT_CAP": "0"}
"""We send whole answers. pyfsr's server still cuts its own at 4,000 characters, which spares it some work."""


def pyfsr_under_vcr(
    context: Context, variables: Variables, mode: Literal["record", "replay"], cassette: Path
) -> Program:
    runner = [sys.executable, "-P", str(Path(__file__).with_name("under_vcr.py")), mode, str(cassette)]
    trust = {"REQUESTS_CA_BUNDLE": variables["FSR_CA_FILE"]} if mode == "record" else {}
    return context.program([*runner, "pyfsr.agent.mcp"], variables | trust | UNCAPPED)


def alert_uuids(lab: Variables, count: int) -> list[str]:
    limit = min(count, 5_000)  # The lab caps a page there.
    pages = [f"/api/3/alerts?$fields=uuid&$limit={limit}&$page={page + 1}" for page in range(count // limit)]
    key = {"Authorization": f"API-KEY {lab['FSR_API_KEY']}"}
    lists = fetch(lab["FSR_BASE_URL"].removeprefix("http://"), pages, key).values()
    return [row["uuid"] for page in lists for row in json.loads(page)["hydra:member"]]
