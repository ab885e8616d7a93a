"""The scenarios of the official MCP conformance suite that apply to a server of tools. docs/mcp.md lists them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import fortitape, isolated

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fortitape-ci" / "conformance"
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "mcp.md"
ALWAYS = ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*ALWAYS, "server-initialize", "server-session-lifecycle", "ping", "tools-call-error"],
    "2026-07-28": [*ALWAYS, "server-stateless", "http-header-validation", "caching", "tools-call-error"],
}
DO_NOT_APPLY = {
    # These call a tool of the suite's own, which needs sampling.
    "server-stateless": {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
    # We declare neither prompts nor resources.
    "caching": {f"sep-2549-{kind}-list-caching-hints" for kind in ("prompts", "resources", "resources-templates")},
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    command, env = [fortitape(), "mcp", "--demo", "--http", "0"], isolated(tmp_path_factory.mktemp("home"), {})
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


@pytest.mark.parametrize(("revision", "scenario"), [(it, name) for it, names in SCENARIOS.items() for name in names])
def test_scenario(url, revision, scenario, tmp_path):
    suite = [INSTALLED / "bin" / "node", INSTALLED / "node_modules" / ".bin" / "conformance", "server"]
    flags = ["--url", url, "--scenario", scenario, "--spec-version", revision, "--output-dir", tmp_path]
    ran = subprocess.run([*suite, *flags], capture_output=True, text=True, cwd=tmp_path, check=False)
    checks = [check for report in tmp_path.rglob("checks.json") for check in json.loads(report.read_text())]
    assert any(check["status"] == "SUCCESS" for check in checks), ran.stdout + ran.stderr
    faulted = {check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert faulted == DO_NOT_APPLY.get(scenario, set()), ran.stdout
    assert f"`{scenario}`" in MANUAL.read_text()
