//! Writes a [`Wall`] into the lab, as FortiOS would hold it.

use std::{collections::BTreeMap, net::Ipv4Addr, ops::RangeInclusive};

use fortitape_lab::fortigate::FortiGate;
use serde_json::{Value, json};

use super::wall::*;

pub fn ip(family: usize, Host { site, number }: Host) -> String {
    match family {
        0 => format!("10.{site}.0.{number}"),
        _ => format!("2001:db8:{site}::{number:x}"),
    }
}

fn subnet(family: usize, host: Host, bits: u8) -> String {
    match family {
        0 => format!("{} {}", ip(0, host), Ipv4Addr::from_bits(u32::MAX << bits)),
        _ => format!("{}/{}", ip(1, host), 128 - bits),
    }
}

fn hosts(family: usize, first: Host, last: u8) -> String {
    format!("{}-{}", ip(family, first), ip(family, Host { number: last, ..first }))
}

pub fn time(minute: u32) -> (String, String) {
    (format!("2026-01-{:02}", 4 + minute / 1440), format!("{:02}:{:02}", minute % 1440 / 60, minute % 60))
}

fn names(prefix: &str, indices: &[usize]) -> Vec<String> {
    indices.iter().map(|index| format!("{prefix}{index}")).collect()
}

fn on(is_on: bool) -> &'static str {
    if is_on { "enable" } else { "disable" }
}

pub fn install(wall: &Wall, firewall: &FortiGate) {
    let mut tables: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    let mut add = |table: &str, name: String, mut row: Value| {
        row["name"] = name.into();
        tables.entry(format!("cmdb/{table}")).or_default().push(row);
    };
    for (family, suffix) in ["", "6"].into_iter().enumerate() {
        for (index, object) in wall.addresses[family].iter().enumerate() {
            let (table, row) = address(family, object, &wall.addresses[family]);
            add(&format!("firewall/{table}{suffix}"), format!("a{index}"), row);
        }
    }
    for (index, object) in wall.services.iter().enumerate() {
        let table = if matches!(object, Service::Group(_)) { "group" } else { "custom" };
        add(&format!("firewall.service/{table}"), format!("s{index}"), service(object));
    }
    for (index, object) in wall.schedules.iter().enumerate() {
        let (table, row) = schedule(object);
        add(&format!("firewall.schedule/{table}"), format!("t{index}"), row);
    }
    for rule in &wall.policies {
        add("firewall/policy", String::new(), policy(rule));
    }
    for (port, site) in [UPLINK_SITE, 1, 2, 3, 4, 6].into_iter().enumerate() {
        let [ipv4, ipv6] = [0, 1].map(|family| subnet(family, Host { site, number: 1 }, 8));
        add("system/interface", format!("port{port}"), json!({"ip": ipv4, "ipv6": {"ip6-address": ipv6}}));
    }
    let intrazone = if wall.zone_is_open { "allow" } else { "deny" };
    add("system/zone", "zone".into(), json!({"interface": ["port1", "port2"], "intrazone": intrazone}));
    tables.into_iter().for_each(|(table, rows)| firewall.set("root", &table, rows.into()));

    for (family, table) in ["cmdb/router/static", "cmdb/router/static6"].into_iter().enumerate() {
        let routes = json!([
            {"seq-num": 1, "device": "port0", "priority": 5},
            {"seq-num": 2, "device": "port5", "priority": 5, "distance": if wall.has_second_uplink { 10 } else { 20 }},
            {"seq-num": 3, "device": "port4", "dst": subnet(family, Host { site: 3, number: 40 }, 3)},
            {"seq-num": 4, "blackhole": "enable", "dst": subnet(family, Host { site: 0, number: 46 }, 1)},
        ]);
        firewall.set("root", table, routes);
    }
    firewall.set("root", "cmdb/system/settings", json!({"central-nat": on(wall.central_nat)}));
}

fn address(family: usize, address: &Address, all: &[Address]) -> (&'static str, Value) {
    let field = ["subnet", "ip6"][family];
    let row = match address {
        Address::All => json!({field: (["0.0.0.0 0.0.0.0", "::/0"][family])}),
        Address::Site(site) => json!({field: subnet(family, Host { site: *site, number: 0 }, 8)}),
        Address::Block { first, bits } => json!({field: subnet(family, *first, *bits)}),
        Address::Range { first, last } => {
            json!({"type": "iprange", "start-ip": ip(family, *first), "end-ip": ip(family, Host { number: *last, ..*first })})
        }
        Address::Domain(number) => json!({"type": "fqdn", "fqdn": format!("host{number}.example.com")}),
        Address::Group { members, excluded, excludes } => {
            let table = if matches!(all[members[0]], Address::Vip(_)) { "vipgrp" } else { "addrgrp" };
            let (members, excluded) = (names("a", members), names("a", excluded));
            return (table, json!({"member": members, "exclude": on(*excludes), "exclude-member": excluded}));
        }
        Address::Vip(vip) => return ("vip", virtual_ip(family, vip)),
    };
    ("address", row)
}

fn virtual_ip(family: usize, vip: &Vip) -> Value {
    let external =
        hosts(family, Host { site: UPLINK_SITE, number: vip.external }, vip.external + vip.count - 1);
    let mapped = hosts(family, vip.mapped, vip.mapped.number + vip.count - 1);
    let sources =
        vip.sources.iter().map(|it| hosts(family, Host { site: 0, number: *it.start() }, *it.end()));
    let mut row = json!({
        "extip": external, "mappedip": if family == 0 { json!([mapped]) } else { json!(mapped) },
        "extintf": if vip.only_on_uplink { "port0" } else { "any" }, "src-filter": Vec::from_iter(sources),
    });
    if let Some((protocol, external, mapped)) = vip.forward {
        row["portforward"] = "enable".into();
        row["protocol"] = if protocol == 6 { "tcp" } else { "udp" }.into();
        row["extport"] = ports(&(external..=external + 1)).into();
        row["mappedport"] = ports(&(mapped..=mapped + 1)).into();
    }
    row
}

fn ports(range: &RangeInclusive<u16>) -> String {
    if range.start() == range.end() {
        range.start().to_string()
    } else {
        format!("{}-{}", range.start(), range.end())
    }
}

fn service(service: &Service) -> Value {
    match service {
        Service::All => json!({"protocol": "IP", "protocol-number": 0}),
        Service::Protocol(number) => json!({"protocol": "IP", "protocol-number": number}),
        Service::Icmp { protocol, only_type } => {
            json!({"protocol": if *protocol == 1 { "ICMP" } else { "ICMP6" }, "icmptype": only_type})
        }
        Service::Ports { protocol, ports: range, sources } => {
            let field = if *protocol == 6 { "tcp-portrange" } else { "udp-portrange" };
            json!({field: Vec::from_iter([range].into_iter().chain(sources).map(ports)).join(":")})
        }
        Service::Group(members) => json!({"member": names("s", members)}),
    }
}

fn schedule(schedule: &Schedule) -> (&'static str, Value) {
    match schedule {
        Schedule::Weekly { days, start, end } => {
            let all = "sunday monday tuesday wednesday thursday friday saturday".split(' ');
            let days = Vec::from_iter(all.zip(days).filter(|day| *day.1).map(|day| day.0)).join(" ");
            let days = if days.is_empty() { "none" } else { &days };
            ("recurring", json!({"day": days, "start": time(*start).1, "end": time(*end).1}))
        }
        Schedule::Once { start, end } => {
            let [start, end] =
                [*start, *end].map(time).map(|(date, time)| format!("{time} {}", date.replace('-', "/")));
            ("onetime", json!({"start": start, "end": end}))
        }
        Schedule::Group(members) => ("group", json!({"member": names("t", members)})),
    }
}

fn policy(policy: &Policy) -> Value {
    let name = |end: &End| match end {
        End::Any => "any".to_owned(),
        End::Zone => "zone".to_owned(),
        End::Port(port) => format!("port{port}"),
    };
    let [from, to] = [&policy.from, &policy.to].map(|ends| Vec::from_iter(ends.iter().map(name)));
    let mut row = json!({
        "policyid": policy.id, "status": on(policy.enabled), "action": if policy.accepts { "accept" } else { "deny" },
        "srcintf": from, "dstintf": to, "schedule": format!("t{}", policy.schedule), "match-vip": on(policy.match_vip),
        "groups": Vec::from_iter(policy.needs_login.then_some("staff")),
    });
    let (sources, destinations) = (&policy.sources, &policy.destinations);
    for (field, prefix, list) in [
        ("srcaddr", "a", &sources[0]),
        ("srcaddr6", "a", &sources[1]),
        ("dstaddr", "a", &destinations[0]),
        ("dstaddr6", "a", &destinations[1]),
        ("service", "s", &policy.services),
    ] {
        row[field] = names(prefix, &list.items).into();
        row[format!("{field}-negate")] = on(list.negated).into();
    }
    row
}
