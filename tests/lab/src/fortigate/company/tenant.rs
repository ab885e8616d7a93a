//! The VDOM `tenant`. It has a `printers` of its own, with another value than root's.

use serde_json::json;

use super::policies::rule;
use crate::fortigate::factory::{furnish, masked, subnet};
use crate::fortigate::tables::{INTERFACES, Tables};

pub fn add(tables: &mut Tables) {
    tables.add_vdom("tenant");
    furnish(tables, "tenant");
    let mut add = |table, rows| tables.add("tenant", table, rows);
    add(
        INTERFACES,
        json!([
            {"name": "tenant-wan", "ip": masked("198.51.100.66/29"), "role": "wan", "macaddr": "00:00:5e:00:53:fa"},
            {"name": "tenant-lan", "type": "vlan", "interface": "core", "vlanid": 100, "ip": masked("10.50.0.1/24"),
             "allowaccess": "ping https", "role": "lan", "description": "Second floor"},
        ]),
    );
    add(
        "cmdb/firewall/address",
        json!([
            subnet("tenant-net", "10.50.0.0/24"),
            subnet("tenant-nas", "10.50.0.10/32"),
            subnet("printers", "10.50.0.240/28"),
        ]),
    );
    add("cmdb/firewall/addrgrp", json!({"name": "tenant-devices", "member": ["tenant-nas", "printers"]}));
    add(
        "cmdb/firewall/policy",
        json!([
            rule(
                2,
                "devices-stay-in",
                "tenant-lan | tenant-wan | tenant-devices | all | ALL",
                json!({"action": "deny"})
            ),
            rule(
                1,
                "tenant-to-internet",
                "tenant-lan | tenant-wan | tenant-net | all | ALL",
                json!({"nat": "enable"})
            ),
        ]),
    );
    add("cmdb/router/static", json!({"seq-num": 1, "gateway": "198.51.100.65", "device": "tenant-wan"}));
    let laptop = ("00:00:5e:00:53:e1", "10.50.0.101");
    add(
        "monitor/system/dhcp",
        json!({"mac": laptop.0, "ip": laptop.1, "interface": "tenant-lan", "hostname": "studio-lt-01"}),
    );
    add(
        "monitor/network/arp",
        json!([
            {"mac": laptop.0, "ip": laptop.1, "interface": "tenant-lan"},
            {"mac": "00:00:5e:00:53:e2", "ip": "10.50.0.10", "interface": "tenant-lan"},
        ]),
    );
}
