//! Addresses, services, virtual IPs, pools and schedules.

use serde_json::{Value, json};

use crate::fortigate::factory::{masked, port_service, subnet, with};
use crate::fortigate::tables::Tables;

pub fn add(tables: &mut Tables) {
    let mut add = |table, rows| tables.add("root", table, rows);
    add("cmdb/firewall/address", addresses());
    add(
        "cmdb/firewall/addrgrp",
        json!([
            {"name": "finance-hosts", "member": ["fin-ws-07", "fin-ws-12"], "comment": "Finance workstations"},
            {"name": "staff-nets", "member": ["office-net", "corp-wifi-net"]},
            {"name": "staff-except-printers", "member": ["staff-nets"], "exclude": "enable", "exclude-member": ["printers"],
             "comment": "Printers have no business on the internet"},
            {"name": "domain-controllers", "member": ["dc-01", "dc-02"]},
            {"name": "core-servers", "member": ["domain-controllers", "file-01"]},
            {"name": "all-servers", "member": ["core-servers", "erp-01", "db-01"]},
            {"name": "internal-nets", "member": ["staff-nets", "servers-net", "voice-net", "branch-net"]},
            {"name": "blocked-hosts", "member": ["blocked-203.0.113.13", "blocked-range"], "comment": "Kept by the SOC"},
            {"name": "research", "member": ["net 10.7.0.0/16", "R&D + 100%"]},
            {"name": "retired-servers", "member": ["old-crm"], "comment": "No policy uses this any more"},
        ]),
    );
    add(
        "cmdb/firewall/address6",
        json!([
            {"name": "office-net6", "ip6": "2001:db8:20:20::/64"},
            {"name": "servers-net6", "ip6": "2001:db8:20:10::/64"},
            {"name": "intranet", "ip6": "2001:db8:20:10::80/128", "comment": "In use, unlike its IPv4 namesake"},
            {"name": "test-range6", "type": "iprange", "start-ip": "2001:db8:20:99::10", "end-ip": "2001:db8:20:99::1f"},
        ]),
    );
    add(
        "cmdb/firewall/addrgrp6",
        json!({"name": "internal-nets6", "member": ["office-net6", "servers-net6"]}),
    );
    add(
        "cmdb/firewall.service/custom",
        json!([
            with(port_service("ERP", "8443 9000-9010", ""), json!({"comment": "Accounting front end"})),
            port_service("POSTGRES", "5432", ""),
            with(port_service("VOICE", "5060 5070-5072", "5060 10000-20000"), json!({"category": "VoIP"})),
            with(port_service("LEGACY-SYNC", "8730:1024-65535", ""), json!({"comment": "Unused"})),
        ]),
    );
    add(
        "cmdb/firewall.service/group",
        json!([
            {"name": "web", "member": ["HTTP", "HTTPS"]},
            {"name": "web-and-dns", "member": ["web", "DNS"]},
            {"name": "directory", "member": ["DNS", "KERBEROS", "LDAP", "SMB", "DCE-RPC"], "comment": "Domain logon and shares"},
            {"name": "remote-admin", "member": ["SSH", "RDP"]},
            {"name": "mail-clients", "member": ["IMAPS", "POP3S"], "comment": "Unused"},
        ]),
    );
    add("cmdb/firewall/vip", virtual_ips());
    add(
        "cmdb/firewall/vipgrp",
        json!({"name": "public-services", "interface": "wan1", "member": ["vip-www", "vip-mail"]}),
    );
    add(
        "cmdb/firewall/vip6",
        json!({"name": "vip6-intranet", "extip": "2001:db8:ffff::80", "mappedip": "2001:db8:20:10::80"}),
    );
    add(
        "cmdb/firewall/ippool",
        json!([
            {"name": "guest-pool", "startip": "198.51.100.20", "endip": "198.51.100.21", "comments": "Keeps visitors off the main address"},
            {"name": "spare-pool", "type": "one-to-one", "startip": "198.51.100.24", "endip": "198.51.100.27"},
        ]),
    );
    add(
        "cmdb/firewall.schedule/recurring",
        json!([
            {"name": "office-hours", "day": "monday tuesday wednesday thursday friday", "start": "07:00", "end": "19:00"},
            {"name": "backup-night", "day": "saturday sunday", "start": "22:00", "end": "04:00"},
        ]),
    );
    add(
        "cmdb/firewall.schedule/onetime",
        json!([
            {"name": "audit-week", "start": "08:00 2025/11/03", "end": "18:00 2025/11/07"},
            {"name": "migration", "start": "20:00 2026/03/14", "end": "06:00 2026/03/15"},
        ]),
    );
    add(
        "cmdb/firewall.schedule/group",
        json!({"name": "maintenance", "member": ["backup-night", "migration"]}),
    );
}

fn addresses() -> Value {
    let noted = |name, cidr, comment: &str| with(subnet(name, cidr), json!({"comment": comment}));
    let range = |name: &str, start: &str, end: &str| json!({"name": name, "type": "iprange", "start-ip": start, "end-ip": end});
    json!([
        subnet("office-net", "10.20.20.0/24"),
        subnet("corp-wifi-net", "10.20.30.0/24"),
        with(subnet("servers-net", "10.20.10.0/24"), json!({"associated-interface": "servers"})),
        subnet("voice-net", "10.20.40.0/24"),
        subnet("guest-net", "192.168.50.0/24"),
        subnet("dmz-net", "172.16.10.0/24"),
        with(subnet("branch-net", "10.40.0.0/16"), json!({"allow-routing": "enable"})),
        noted("vpn-local-net", "10.20.0.0/16", "Only the branch tunnel uses this"),
        {"name": "mgmt address", "type": "interface-subnet", "subnet": masked("10.20.0.1/24"), "interface": "mgmt"},
        noted("fin-ws-07", "10.20.30.84/32", "Finance workstation, accounts payable"),
        noted("fin-ws-12", "10.20.20.112/32", "Finance workstation, payroll"),
        noted("printers", "10.20.20.192/26", "Büro printers"),
        subnet("dc-01", "10.20.10.11/32"),
        subnet("dc-02", "10.20.10.12/32"),
        subnet("file-01", "10.20.10.20/32"),
        noted("erp-01", "10.20.10.30/32", "Accounting"),
        subnet("db-01", "10.20.10.40/32"),
        noted("database-server", "10.20.10.40/32", "Duplicate of db-01"),
        subnet("www-01", "172.16.10.10/32"),
        subnet("mail-01", "172.16.10.25/32"),
        noted("intranet", "10.20.10.80/32", "Unused, unlike its IPv6 namesake"),
        noted("old-crm", "10.20.10.90/32", "Held only by an unused group"),
        noted("old-test-box", "10.20.10.99/32", "Unused"),
        subnet("net 10.7.0.0/16", "10.7.0.0/16"),
        noted("R&D + 100%", "10.7.4.0/26", "Research lab"),
        subnet("blocked-203.0.113.13", "203.0.113.13/32"),
        range("blocked-range", "203.0.113.200", "203.0.113.220"),
        range("sslvpn-clients", "10.212.134.200", "10.212.134.250"),
        {"name": "updates.example.com", "type": "fqdn", "fqdn": "updates.example.com"},
        {"name": "backup-cloud", "type": "fqdn", "fqdn": "*.backup.example.net"},
        {"name": "geo-antarctica", "type": "geography", "country": "AQ"},
        {"name": "lobby-kiosk", "type": "mac", "macaddr": ["00:00:5e:00:53:60", "00:00:5e:00:53:61"]},
        {"name": "gateways", "type": "wildcard", "wildcard": "10.20.0.1 255.255.0.255"},
        {"name": "ems-compliant", "type": "dynamic", "sub-type": "ems-tag", "obj-tag": "compliant", "dirty": "clean"},
    ])
}

fn virtual_ips() -> Value {
    json!([
        {"name": "vip-www", "extip": "198.51.100.10", "mappedip": ["172.16.10.10"], "extintf": "wan1",
         "portforward": "enable", "extport": "443", "mappedport": "8443", "comment": "Public web site"},
        {"name": "vip-mail", "extip": "198.51.100.11", "mappedip": ["172.16.10.25"], "extintf": "wan1"},
        {"name": "vip-partner-sftp", "extip": "198.51.100.10", "mappedip": ["10.20.10.20"], "extintf": "wan1",
         "portforward": "enable", "extport": "2222", "mappedport": "22", "src-filter": ["192.0.2.0/28"]},
        {"name": "vip-shop", "type": "server-load-balance", "extip": "198.51.100.12", "extintf": "wan1",
         "server-type": "tcp", "extport": "443", "ldb-method": "round-robin", "comment": "Not yet in use",
         "realservers": [
            {"id": 1, "q_origin_key": 1, "type": "ip", "ip": "172.16.10.31", "port": 443, "status": "active"},
            {"id": 2, "q_origin_key": 2, "type": "ip", "ip": "172.16.10.32", "port": 443, "status": "standby"},
         ]},
    ])
}
