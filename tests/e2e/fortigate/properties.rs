//! On random firewalls, against the lab's own tables.

use fortitape_lab::{
    Fault,
    fortigate::{FortiGate, Size},
};
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use super::session::*;
use crate::support::seeded;

fn firewall(seed: u64) -> FortiGate {
    FortiGate::seeded(seed, Size::new(60, 25))
}

/// Whether one of these member lists of a wire row has the name.
fn names(row: &Value, lists: &[&str], name: &Value) -> bool {
    lists.iter().any(|list| items(&row[list]).iter().any(|member| member["name"] == *name))
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn pages_hold_each_row_once_whatever_the_cap_on_the_wire(seed: u64, limit in 7..60, cap in 15..50_usize) {
        let firewall = firewall(seed);
        let mut session = Session::on(firewall.clone());
        let wholes = LISTINGS.map(|(tool, field)| session.ask(tool, json!({"limit": 1000}))[field].clone());
        firewall.configure(|behaviour| behaviour.row_cap = Some(cap));
        for ((tool, field), whole) in LISTINGS.into_iter().zip(wholes) {
            let (mut rows, mut offset) = (Vec::new(), json!(0));
            while !offset.is_null() {
                let page = session.ask(tool, json!({"limit": limit, "offset": offset}));
                let (count, total) = (items(&page[field]).len(), items(&whole).len());
                assert_has(&page, json!({"count": count, "total_available": total, "warning": null}));
                rows.extend_from_slice(items(&page[field]));
                offset = page["next_offset"].clone();
            }
            prop_assert_eq!(rows, items(&whole), "{}", tool);
        }
    }

    #[test]
    fn filters_keep_the_right_rows_and_account_for_the_rest(seed: u64, picks: [(Index, bool); 6]) {
        let firewall = firewall(seed);
        let table = firewall.get("root", "cmdb/firewall/policy");
        let mut session = Session::on(firewall);
        for (pick, enabled_only) in picks {
            let model = pick.get(items(&table));
            let (interface, service) = (&model["dstintf"][0]["name"], &model["service"][0]["name"]);
            let arguments = json!({"enabled_only": enabled_only, "interface": interface, "service": service});
            let found = session.ask("list_policies", arguments);

            let kept = items(&table).iter().filter(|policy| {
                (!enabled_only || policy["status"] == "enable")
                    && names(policy, &["srcintf", "dstintf"], interface)
                    && (service.is_null() || names(policy, &["service"], service))
            });
            let ids: Value = kept.map(|policy| policy["policyid"].clone()).collect();
            prop_assert_eq!(&column(&found["policies"], "id"), &ids);
            let counts = found["filtered_out"].as_object().unwrap();
            let removed: u64 = counts.values().flat_map(Value::as_u64).sum();
            prop_assert_eq!(removed as usize + items(&ids).len(), items(&table).len());
        }
    }

    #[test]
    fn references_agree_with_the_tables(seed: u64, picks: [Index; 8], lookup_works: bool) {
        let firewall = firewall(seed);
        let [addresses, groups, policies, routes] =
            ["firewall/address", "firewall/addrgrp", "firewall/policy", "router/static"]
                .map(|table| firewall.get("root", &format!("cmdb/{table}")));
        let mut session = Session::on(firewall);
        if !lookup_works {
            session.break_paths(&["object/usage"], Fault::forbidden());
        }
        for pick in picks {
            // The first two, `all` and `none`, are also IPv6 addresses.
            let name = &pick.get(&items(&addresses)[2..])["name"];
            let users = |rows: &Value, lists: &[&str], key: &str| -> Vec<Value> {
                items(rows).iter().filter(|row| names(row, lists, name)).map(|row| row[key].clone()).collect()
            };
            let policies = users(&policies, &["srcaddr", "dstaddr"], "policyid");
            let groups = users(&groups, &["member", "exclude-member"], "name");
            let is_routed = items(&routes).iter().any(|route| route["dstaddr"] == *name);
            let is_used = is_routed || !policies.is_empty() || !groups.is_empty();

            let found = session.references(name.as_str().unwrap());
            prop_assert_eq!(column(&found["policies"], "id"), json!(policies));
            prop_assert_eq!(column(&found["groups"], "name"), json!(groups));
            prop_assert_eq!(found["safe_to_delete"].as_bool(), (is_used || lookup_works).then_some(!is_used));
        }
    }
}
