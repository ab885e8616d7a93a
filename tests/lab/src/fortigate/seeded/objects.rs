//! Addresses, groups, services, virtual IPs, pools and schedules.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::json;

use super::{Builder, INTERNET, ROLES, TEAMS};
use crate::fortigate::factory::{port_service, subnet, with};

const COMMON_SERVICES: &str =
    "HTTP HTTPS DNS SSH RDP SMB SMTP NTP LDAP MYSQL MS-SQL PING ALL_ICMP SNMP ALL_TCP GRE";

impl Builder {
    pub(super) fn objects(&mut self) {
        let (addresses, policies) = (self.size.addresses, self.size.policies);
        (2..addresses).for_each(|index| self.address(index));
        (0..addresses / 10).for_each(|index| self.group(index));
        (0..addresses / 20 + 2).for_each(|index| self.address6(index));
        self.services = COMMON_SERVICES.split(' ').map(String::from).collect();
        (0..policies / 6 + 1).for_each(|index| self.service(index));
        (0..policies / 15 + 2).for_each(|index| self.virtual_ip(index));
        (0..policies / 50 + 2).for_each(|index| self.schedule(index));
        for index in 0..(policies / 100 + 1).min(100) {
            let (name, address) = (format!("pool-{index}"), format!("198.51.100.{}", 100 + index));
            self.add("cmdb/firewall/ippool", json!({"name": name, "startip": address, "endip": address}));
            self.pools.push(name);
        }
    }

    fn any_segment(&mut self) -> usize {
        if self.percent(25) { INTERNET } else { self.vlan() }
    }

    fn address(&mut self, index: usize) {
        let segment = self.any_segment();
        let host = Ipv4Addr::from(self.host_in(segment));
        let (team, role) = (self.word(TEAMS), self.word(ROLES));
        let row = match (self.below(100), segment) {
            (..25, INTERNET) => {
                let fqdn = format!("{role}{index}.{team}.example.com");
                json!({"name": fqdn, "type": "fqdn", "fqdn": fqdn})
            }
            (25..28, INTERNET) => {
                let country = self.word(&["AQ", "BV", "HM", "TF"]);
                json!({"name": format!("geo-{country}-{index}"), "type": "geography", "country": country})
            }
            (..68, _) => subnet(&format!("{team}-{role}-{index}"), &format!("{host}/32")),
            (68..92, _) => {
                let network = Ipv4Net::new(host, self.random.u8(21..=28)).expect("a valid length").trunc();
                subnet(&format!("net-{team}-{index}_{network}"), &network.to_string())
            }
            _ => {
                let end = Ipv4Addr::from_bits(host.to_bits() + self.random.u32(1..60));
                let (start, end) = (host.to_string(), end.to_string());
                json!({"name": format!("range-{team}-{index}"), "type": "iprange", "start-ip": start, "end-ip": end})
            }
        };
        self.segments[segment].addresses.extend(row["name"].as_str().map(String::from));
        let comment = self.comment();
        self.add("cmdb/firewall/address", with(row, json!({"comment": comment})));
    }

    /// A group holds only earlier groups, so there is never a cycle.
    fn group(&mut self, index: usize) {
        let segment = self.any_segment();
        let most = if self.percent(10) { 30 } else { 8 };
        let mut members = self.some(most, |builder| &builder.segments[segment].addresses);
        if self.percent(25) {
            members.extend(self.some(2, |builder| &builder.segments[segment].groups));
        }
        if members.is_empty() {
            members.push("none".into());
        }
        let name = format!("grp-{}-{}-{index}", self.word(TEAMS), self.word(ROLES));
        let mut row = json!({"name": name, "member": members, "comment": self.comment()});
        let mut excluded = self.some(2, |builder| &builder.segments[segment].addresses);
        excluded.retain(|name| !members.contains(name));
        if self.percent(10) && !excluded.is_empty() {
            row = with(row, json!({"exclude": "enable", "exclude-member": excluded}));
        }
        self.add("cmdb/firewall/addrgrp", row);
        self.segments[segment].groups.push(name);
    }

    fn address6(&mut self, index: usize) {
        let segment = self.any_segment();
        let site =
            if segment == INTERNET { "eeee".into() } else { self.segments[segment].number.to_string() };
        let (network, host) = (self.random.u8(1..5), self.random.u8(1..100));
        let prefix = if self.percent(50) { "/64".into() } else { format!("{host}/128") };
        let name = format!("v6-{}-{index}", self.word(TEAMS));
        self.add(
            "cmdb/firewall/address6",
            json!({"name": name, "ip6": format!("2001:db8:{site}:{network}::{prefix}")}),
        );
        self.segments[segment].addresses6.push(name);
        if self.percent(20) {
            let members = self.some(3, |builder| &builder.segments[segment].addresses6);
            let name = format!("grp6-{index}");
            self.add("cmdb/firewall/addrgrp6", json!({"name": name, "member": members}));
            self.segments[segment].addresses6.push(name);
        }
    }

    fn service(&mut self, index: usize) {
        let port = self.random.u16(1024..20_000);
        let ports = match self.below(10) {
            ..7 => port.to_string(),
            7..9 => format!("{port}-{}", port + self.random.u16(1..200)),
            _ => format!("{port} {}", port + 1000),
        };
        let name = format!("{}-{port}-{index}", self.word(ROLES).to_uppercase());
        let row =
            if self.percent(80) { port_service(&name, &ports, "") } else { port_service(&name, "", &ports) };
        let comment = self.comment();
        self.add("cmdb/firewall.service/custom", with(row, json!({"comment": comment})));
        self.services.push(name);
        if self.percent(30) {
            let (name, members) =
                (format!("svc-{}-{index}", self.word(TEAMS)), self.some(6, |builder| &builder.services));
            self.add("cmdb/firewall.service/group", json!({"name": name, "member": members}));
            self.services.push(name);
        }
    }

    /// No two overlap: the first hundred even ones take a whole address, and the rest a port of their own.
    fn virtual_ip(&mut self, index: usize) {
        let segment = self.vlan();
        let mapped = Ipv4Addr::from(self.host_in(segment)).to_string();
        let name = format!("vip-{}-{index}", self.word(ROLES));
        let outside = if index.is_multiple_of(2) && index < 200 {
            json!({"extip": format!("203.0.113.{}", 1 + index / 2)})
        } else {
            json!({
                "extip": format!("203.0.113.{}", 150 + index % 100), "portforward": "enable",
                "extport": (8000 + index / 100).to_string(), "mappedport": self.word(&["22", "80", "443", "3389"]),
            })
        };
        let row = json!({"name": name, "mappedip": [mapped], "extintf": self.word(&["wan1", "any"]), "comment": self.comment()});
        self.add("cmdb/firewall/vip", with(row, outside));
        self.segments[segment].virtual_ips.push(name);
        if self.percent(20) {
            let mut members = self.some(3, |builder| &builder.segments[segment].virtual_ips);
            members.retain(|member| member.starts_with("vip-"));
            if !members.is_empty() {
                let name = format!("vipgrp-{index}");
                self.add(
                    "cmdb/firewall/vipgrp",
                    json!({"name": name, "interface": "wan1", "member": members}),
                );
                self.segments[segment].virtual_ips.push(name);
            }
        }
    }

    fn schedule(&mut self, index: usize) {
        let name = format!("schedule-{index}");
        let (start, end) = (self.below(24), self.below(24));
        match index % 4 {
            2 => {
                let (first, last) = (1 + self.below(6), 7 + self.below(20));
                let (start, end) =
                    (format!("{start:02}:00 2026/01/{first:02}"), format!("{end:02}:00 2026/01/{last:02}"));
                self.add("cmdb/firewall.schedule/onetime", json!({"name": name, "start": start, "end": end}));
            }
            3 => {
                let members = [index - 2, index - 1].map(|member| format!("schedule-{member}"));
                self.add("cmdb/firewall.schedule/group", json!({"name": name, "member": members}));
            }
            _ => {
                let day =
                    self.word(&["monday tuesday wednesday thursday friday", "sunday saturday", "wednesday"]);
                let (start, end) = (format!("{start:02}:00"), format!("{end:02}:00"));
                self.add(
                    "cmdb/firewall.schedule/recurring",
                    json!({"name": name, "day": day, "start": start, "end": end}),
                );
            }
        }
        self.schedules.push(name);
    }
}
