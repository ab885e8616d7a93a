"""The labs on which the two servers are compared, and the calls made on each."""

from dataclasses import dataclass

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
PAGES = [{}, {"limit": 2}, {"limit": 3, "offset": 2}, {"limit": 0}, {"limit": 5000}, {"offset": -1}, {"offset": 9000}]


@dataclass(frozen=True)
class Scenario:
    name: str
    lab_arguments: list[str]
    calls: list[tuple[str, dict]]


def each(tool: str, argument: str, *values, **others) -> list[tuple[str, dict]]:
    return [(tool, {argument: value, **others}) for value in values]


def listings(*pages: dict) -> list[tuple[str, dict]]:
    return [(tool, page) for tool in LISTINGS for page in pages]


COMPANY = [
    ("list_targets", {}),
    *each("get_system_status", "target", "lab", "elsewhere"),
    *listings({}, {"vdom": "tenant"}, {"vdom": ""}),
    ("list_policies", {"vdom": "nowhere"}),
    ("list_policies", {"enabled_only": True}),
    *each("list_policies", "interface", "wan1", "staff", "office", "any"),
    *each("list_policies", "address", "finance-hosts", "fin-ws-07", "all", "intranet"),
    *each("list_policies", "service", "ERP", "HTTPS", "ALL"),
    ("list_policies", {"enabled_only": True, "interface": "servers", "service": "ALL", "limit": 1}),
    ("list_interfaces", {"include_internal": True}),
    ("list_interfaces", {"with_ip_only": True}),
    *each("list_interfaces", "interface_type", "physical", "vlan", "tunnel", "vap-switch"),
    *each("list_wifi_clients", "ssid", "example-corp", "example-guest", "nothing"),
    *each("list_dhcp_leases", "interface", "corp-wifi", "office"),
    *each("list_dhcp_leases", "hostname_contains", "FIN-", "hr-ws", "android"),
    *each("get_arp_table", "interface", "servers", "wan2"),
    *each("search_config", "term", "finance", " ERP ", "10.20.10.", "wan1", "branch", "8443", "nothing", " "),
    *each("search_config", "term", "10.20.30.84", "Büro", "vip-www", "SOC"),
    ("search_config", {"term": "printers", "include_policies": False}),
    *each("find_device", "query", "fin-ws-07", "FIN", "10.20.30.84", "10.20.30.8", "10.20.10.20", "nothing", ""),
    *each(
        "find_device", "query", "00:00:5E:00:53:84", "0000.5e00.5370", "53-2a", "android", "meeting", "10.20.30.0/24"
    ),
    ("find_device", {"query": "studio", "vdom": "tenant"}),
    *each("find_references", "object_name", "fin-ws-07", "dc-01", "all", "old-test-box", "old-crm", "vpn-local-net"),
    *each("find_references", "object_name", "net 10.7.0.0/16", "R&D + 100%", "branch-net", "printers", "intranet"),
    *each("find_references", "object_name", "finance-hosts", "retired-servers", "HTTPS", "web", "LEGACY-SYNC"),
    *each("find_references", "object_name", "vip-www", "vip-shop", "vip-partner-sftp", "misspelt"),
    *each("find_references", "object_name", "wan1", "office", "internal1", "internal5", "tenant-lan"),
    *each("find_references", "object_name", "staff", "public-services", "guest-pool", "office-hours", "office-net6"),
    *each("find_references", "object_name", "printers", "tenant-lan", vdom="tenant"),
]

# IPv6 rows shift pages and filter counts, so those are compared on appliances without IPv6, where they must be equal.
WITHOUT_IPV6 = [f"--fault={table}=404" for table in ("address6", "addrgrp6", "vip6", "static6", "router/ipv6")]

COMPANY_FILTERS = [
    *each("list_address_objects", "name_contains", "FIN", "R&D", "10.7.0.0/16", "nothing", ""),
    *each("list_address_objects", "address_type", "ipmask", "fqdn", "iprange", "geography", "mac", "dynamic"),
    ("list_address_objects", {"name_contains": "blocked", "address_type": "iprange"}),
    *each("list_address_groups", "name_contains", "servers", "STAFF", "nothing"),
    *each("list_services", "name_contains", "voice", "ALL", "sync"),
    *each("get_routing_table", "protocol", "static", "connect", "bgp"),
]

SEEDED_PAGES = [
    *listings(*PAGES),
    *each("list_address_objects", "name_contains", "finance", "net-", limit=10, offset=4),
    *each("list_interfaces", "interface_type", "physical", "vlan", "tunnel", with_ip_only=True),
    ("list_interfaces", {"include_internal": True}),
]

SEEDED = [
    ("get_system_status", {}),
    *listings({"limit": 1000}),
    *each("list_policies", "interface", "wan1", "zone-1", enabled_only=True),
    *each("list_policies", "service", "SSH", "ALL"),
    *each("search_config", "term", "legal", "CHG01", "10.3."),
    *each("find_device", "query", "sales", "10.2.", "02:"),
    *each("find_references", "object_name", "all", "HTTPS", "wan1", "core", "port1", "port8"),
]

DEGRADED = [
    ("get_system_status", {}),
    *listings({}),
    ("search_config", {"term": "finance"}),
    ("find_device", {"query": "fin-ws-07"}),
    *each("find_references", "object_name", "fin-ws-07", "old-test-box", "misspelt"),
]


def faults(*rules: str) -> list[str]:
    return ["fortigate", *(f"--fault={rule}" for rule in rules)]


SCENARIOS = [
    Scenario("company", ["fortigate"], COMPANY),
    Scenario("seeded", ["fortigate", "--seed=11"], SEEDED),
    Scenario("company-ipv4", ["fortigate", *WITHOUT_IPV6], COMPANY_FILTERS),
    Scenario("seeded-ipv4", ["fortigate", "--seed=12", *WITHOUT_IPV6], SEEDED_PAGES),
    Scenario("password", ["fortigate", "--login=logincheck"], [("list_targets", {}), ("list_vips", {})]),
    Scenario("no-wifi", faults("wifi/client=404", "resource/usage=404"), DEGRADED),
    Scenario(
        "denied",
        faults("firewall/vip=403", "system/dhcp=403", "available-interfaces=403", "resource/usage=403"),
        DEGRADED,
    ),
    Scenario("no-lookup", faults("object/usage=500", "network/arp=500"), DEGRADED),
]
