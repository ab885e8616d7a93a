use std::fs;

use fortitape_lab::fortigate::FortiGate;
use fortitape_lab::{Appliance, Captures, NOT_CAPTURED, Reply, Request};
use serde_json::{Value, json};

use crate::{captured, get, json_of};

fn serving(routes: &[(&str, Value, u16)]) -> Captures {
    let folder = tempfile::tempdir().unwrap();
    let route = |(path, query, status): &(&str, Value, u16)| json!({"method": "GET", "path": path, "query": query, "status": status, "file": null});
    fs::write(
        folder.path().join("index.json"),
        json!({"routes": Value::from_iter(routes.iter().map(route))}).to_string(),
    )
    .unwrap();
    Captures::open(folder.path()).unwrap()
}

#[test]
fn a_fortigate_route_needs_the_same_query_and_root_is_implied() {
    let captures = serving(&[("/api/v2/cmdb/a", json!({"vdom": "root"}), 200)]);
    let statuses = ["", "?vdom=root", "?vdom=other", "?count=5"]
        .map(|query| get(&captures, &format!("cmdb/a{query}")).status);
    assert_eq!(statuses, [200, 200, NOT_CAPTURED, NOT_CAPTURED]);
}

#[test]
fn the_most_specific_fortisoar_route_wins_and_the_rest_fall_back() {
    let captures = serving(&[("/api/3/a", json!({}), 200), ("/api/3/a", json!({"$type": "x"}), 201)])
        .or_else(|_: &Request| Reply::empty(202));
    let targets = ["/api/3/a?b=1", "/api/3/a?b=1&%24type=x", "/api/3/b"];
    assert_eq!(targets.map(|target| captures.answer(&Request::new("GET", target)).status), [200, 201, 202]);
}

#[test]
fn synthetic_replies_have_the_fields_of_captured_ones_in_the_same_order() {
    let Some(folder) = captured("fortigate/fwf61e-7.0.14") else { return };
    let (real, synthetic) = (Captures::open(folder).unwrap(), FortiGate::company());
    let usage = "monitor/system/object/usage?q_path=firewall&q_name=address&mkey=all";
    for (target, row) in [
        ("cmdb/firewall/policy", "/results/0"),
        ("cmdb/firewall/address", "/results/0"),
        ("cmdb/firewall/addrgrp", "/results/0"),
        ("cmdb/firewall/addrgrp", "/results/0/member/0"),
        ("cmdb/firewall.service/group", "/results/0"),
        ("cmdb/router/static", "/results/0"),
        ("cmdb/system/global", ""),
        ("monitor/system/status", "/results"),
        ("monitor/network/arp", "/results/0"),
        ("monitor/router/ipv4", "/results/0"),
        (usage, "/results/can_use/0"),
        (usage, "/results/currently_using/0"),
    ] {
        let shape = |reply| {
            let reply = json_of(reply);
            ["", row].map(|pointer| {
                let fields = reply.pointer(pointer).and_then(Value::as_object).unwrap();
                Vec::from_iter(
                    fields.iter().map(|(name, value)| (name.clone(), std::mem::discriminant(value))),
                )
            })
        };
        assert_eq!(shape(get(&synthetic, target)), shape(get(&real, target)), "{target}");
    }
}
