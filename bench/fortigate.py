"""The FortiGate workload, and its peer mcfortigate.

Both sides use a token over plain HTTP. That flatters the peer, which would otherwise pay for a TLS handshake in
every call.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Literal

from bench.clients import Json, over_stdio
from bench.context import Context, Program, Variables
from bench.measure import Calls, call_times
from bench.report import Figure, per_call

LISTINGS = [
    "list_address_objects",
    "list_address_groups",
    "list_services",
    "list_policies",
    "list_vips",
    "list_interfaces",
    "list_vlans",
    "list_static_routes",
    "get_routing_table",
    "list_wifi_clients",
    "list_dhcp_leases",
    "get_arp_table",
]


@dataclass(frozen=True)
class Firewall:
    variables: Variables
    calls: Calls
    """One call of each of the 17 tools."""

    @property
    def appliance_calls(self) -> Calls:
        """Without `list_targets`, which sends no request and would flatter us in a live figure."""
        return {tool: arguments for tool, arguments in self.calls.items() if tool != "list_targets"}


@contextmanager
def firewall(context: Context, addresses: int = 400, policies: int = 150, latency_ms: int = 0) -> Iterator[Firewall]:
    size = [f"--seed={context.seed}", f"--addresses={addresses}", f"--policies={policies}"]
    with context.lab("fortigate", *size, f"--latency={latency_ms}") as variables:
        members = (member["name"] for group in rows(variables, "cmdb/firewall/addrgrp") for member in group["member"])
        calls: Calls = {
            "list_targets": {},
            "get_system_status": {},
            **{tool: {} for tool in LISTINGS},
            "search_config": {"term": "finance"},
            "find_references": {"object_name": next(name for name in members if name != "none")},
            "find_device": {"query": rows(variables, "monitor/system/dhcp")[0]["hostname"]},
        }
        yield Firewall(variables, calls)


def rows(variables: Variables, table: str) -> list[Json]:
    with closing(HTTPConnection(variables["FORTIGATE_HOST"].removeprefix("http://"))) as connection:
        headers = {"Authorization": f"Bearer {variables['FORTIGATE_TOKEN']}"}
        connection.request("GET", f"/api/v2/{table}", headers=headers)
        return list(json.load(connection.getresponse())["results"])


def mcfortigate(context: Context, variables: Variables, *runner: str) -> Program:
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false"}
    return context.program([sys.executable, *(runner or ["-m"]), "mcfortigate"], variables | quiet)


def mcfortigate_under_vcr(
    context: Context, variables: Variables, mode: Literal["record", "replay"], cassette: Path
) -> Program:
    # -P keeps this folder, whose modules could shadow the peer's, off the import path.
    return mcfortigate(context, variables, "-P", str(Path(__file__).with_name("under_vcr.py")), mode, str(cassette))


def compare_live(context: Context, lab: Firewall, goal: float) -> Iterator[Figure]:
    with (
        over_stdio(context.fortitape("mcp", variables=lab.variables)) as ours,
        over_stdio(mcfortigate(context, lab.variables)) as peer,
    ):
        our_times, peer_times = call_times([ours, peer], lab.appliance_calls, context.rounds)
        yield from per_call("a live call", our_times, peer_times, goal)
        yield Figure("peak memory", "MB", ours.peak_megabytes(), peer.peak_megabytes())
