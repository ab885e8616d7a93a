use fortitape_lab::{Fault, fortigate::FortiGate};
use serde_json::{Map, Value, json};

use super::session::*;

/// The names, or sequence numbers, that match in each category.
fn hits(session: &mut Session, arguments: Value) -> Value {
    let found = session.ask("search_config", arguments);
    let key = |category: &str| if category == "routes" { "seq_num" } else { "name" };
    let matches = found["matches"].as_object().unwrap();
    let hits: Map<_, _> =
        matches.iter().map(|(name, rows)| (name.clone(), column(rows, key(name)))).collect();
    assert_eq!(found["total_matches"], hits.values().map(|names| items(names).len()).sum::<usize>());
    hits.into()
}

#[test]
fn text_is_found_in_names_members_and_comments() {
    let mut session = Session::company();
    assert_eq!(
        hits(&mut session, json!({"term": " FINANCE "})),
        json!({
            "addresses": ["fin-ws-07", "fin-ws-12"], "address_groups": ["finance-hosts"],
            "policies": ["finance-to-internet", "finance-to-erp"],
        })
    );
    assert_eq!(hits(&mut session, json!({"term": "BÜRO"})), json!({"addresses": ["printers"]}));
    assert_eq!(hits(&mut session, json!({"term": "domain logon"})), json!({"service_groups": ["directory"]}));
    assert_eq!(
        hits(&mut session, json!({"term": "the SOC", "include_policies": false})),
        json!({"address_groups": ["blocked-hosts"]})
    );
    assert_eq!(hits(&mut session, json!({"term": "tenant-lan"})), json!({}));
    assert_says(&session.ask("search_config", json!({"term": ""}))["error"], "blank");
}

#[test]
fn an_ip_finds_what_holds_it() {
    let mut session = Session::company();
    for (term, expected) in [
        ("10.7.4.9", json!({"addresses": ["net 10.7.0.0/16", "R&D + 100%"], "routes": [3]})),
        ("203.0.113.210", json!({"addresses": ["blocked-range"]})),
        ("172.16.10.32", json!({"addresses": ["dmz-net"], "vips": ["vip-shop"], "interfaces": ["dmz"]})),
        ("10.20.77.1", json!({"addresses": ["vpn-local-net", "gateways"]})),
        ("2001:db8:20:20::57", json!({"addresses": ["office-net6"], "interfaces": ["office"]})),
    ] {
        assert_eq!(hits(&mut session, json!({"term": term})), expected, "{term}");
    }
}

#[test]
fn a_port_finds_what_covers_it() {
    let firewall = FortiGate::company();
    let mut session = Session::on(firewall.clone());
    assert_eq!(
        hits(&mut session, json!({"term": "9005"})),
        json!({"services": ["ALL_TCP", "ALL_UDP", "ERP"]})
    );
    firewall.update("root", "cmdb/firewall/vip", "vip-www", json!({"extport": "2200-2299"}));
    assert_eq!(hits(&mut session, json!({"term": "2222"}))["vips"], json!(["vip-www", "vip-partner-sftp"]));
}

#[test]
fn an_address_of_an_unknown_type_is_searched_raw() {
    let firewall = FortiGate::company();
    let novel = json!([
        {"name": "one", "type": "quantum", "qubit": "needle"},
        {"name": "two", "type": "quantum", "fqdn": "needle.example.com"},
    ]);
    firewall.add("root", "cmdb/firewall/address", novel);
    assert_eq!(
        hits(&mut Session::on(firewall), json!({"term": "needle"})),
        json!({"addresses": ["one", "two"]})
    );
}

#[test]
fn each_category_is_paged() {
    let found = Session::company().ask("search_config", json!({"term": "finance", "limit": 1}));
    let totals = json!({"addresses": 2, "address_groups": 1, "policies": 2});
    assert_has(&found, json!({"total_matches": 5, "total_by_category": totals, "next_offset": 1}));
    assert_has(&found["matches"]["policies"][0], json!({"id": 12, "order": null}));
}

#[test]
fn a_denied_table_is_named_and_the_rest_searched() {
    let mut session = Session::company();
    session.break_paths(&["firewall/address"], Fault::forbidden());
    let found = session.ask("search_config", json!({"term": "finance"}));
    assert_eq!(found["total_matches"], 3);
    assert_says(&found["warning"], "addresses (denied: http=403)");
}
