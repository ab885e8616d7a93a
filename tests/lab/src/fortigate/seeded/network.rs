//! Interfaces, zones and routes.

use serde_json::json;

use super::{Builder, Segment, TEAMS};
use crate::fortigate::factory::{masked, secret};
use crate::fortigate::tables::INTERFACES;

impl Builder {
    pub(super) fn network(&mut self) {
        self.add(INTERFACES, json!([
            {"name": "wan1", "ip": masked("198.51.100.2/24"), "role": "wan", "ipv6": {"ip6-address": "2001:db8:ffff::2/64"}},
            {"name": "wan2", "mode": "pppoe", "username": "dsl@example.com", "password": secret("RHNs"), "role": "wan"},
            {"name": "core", "type": "aggregate", "member": ["port1", "port2"]},
        ]));
        self.add(INTERFACES, (1..=8).map(|number| json!({"name": format!("port{number}")})).collect());
        self.add("cmdb/router/static", json!({"seq-num": 1, "gateway": "198.51.100.1", "device": "wan1"}));
        self.add(
            "cmdb/router/static6",
            json!({"seq-num": 1, "gateway": "2001:db8:ffff::1", "device": "wan1"}),
        );
        self.segments.push(Segment {
            interface: "wan1".into(),
            policy_name: "wan1".into(),
            ..Segment::default()
        });

        let vlans = (4 + self.size.addresses / 50).min(120) as u8;
        for number in 1..=vlans {
            self.add_vlan(number);
        }
        self.zones();
    }

    fn add_vlan(&mut self, number: u8) {
        let name = format!("v{number}-{}", self.word(TEAMS));
        let description = self.comment();
        self.add(INTERFACES, json!({
            "name": name, "type": "vlan", "interface": "core", "vlanid": 100 + u32::from(number), "role": "lan",
            "ip": masked(&format!("10.{number}.0.1/16")), "allowaccess": "ping", "description": description,
            "ipv6": {"ip6-address": format!("2001:db8:{number}::1/48")},
        }));
        if self.percent(50) {
            let (network, gateway) = (masked(&format!("172.20.{number}.0/24")), format!("10.{number}.0.254"));
            let comment = self.comment();
            self.add("cmdb/router/static", json!({
                "seq-num": 1 + u32::from(number), "dst": network, "gateway": gateway, "device": name, "comment": comment,
            }));
        }
        self.segments.push(Segment {
            number,
            interface: name.clone(),
            policy_name: name,
            ..Segment::default()
        });
    }

    /// Two of every four VLANs share a zone.
    fn zones(&mut self) {
        for first in (1..self.segments.len() - 1).step_by(4) {
            let name = format!("zone-{first}");
            let intrazone = self.word(&["allow", "deny"]);
            let mut members = Vec::new();
            for segment in &mut self.segments[first..first + 2] {
                segment.policy_name.clone_from(&name);
                members.push(segment.interface.clone());
            }
            self.add("cmdb/system/zone", json!({"name": name, "interface": members, "intrazone": intrazone}));
        }
    }
}
