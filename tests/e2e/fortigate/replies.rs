//! Replies that are capped, garbled, oddly spelt or missing.

use fortitape_lab::{
    Fault, Reply,
    fortigate::{FortiGate, Size},
};
use serde_json::{Value, json};

use super::session::*;

fn answering(body: &'static str) -> Fault {
    Fault::Reply(Reply::new(200, "application/json", body))
}

#[test]
fn a_false_success_is_an_error_in_every_tool() {
    let mut session = Session::company();
    for (fault, kind, words) in [
        (Fault::html_page(), "ResponseParseError", "HTML"),
        (Fault::error_envelope(), "APIError", "error envelope"),
        (answering(r#"{"status":"success"}"#), "ResponseParseError", "`results`"),
        (answering(r#"{"results":[{"name":"cut"#), "ResponseParseError", "not JSON"),
        (answering(r#"{"results":[null]}"#), "ResponseParseError", "not shaped like"),
        (answering("[]"), "ResponseParseError", "empty"),
    ] {
        session.break_paths(&[""], fault);
        for (tool, arguments) in every_read() {
            assert_says(session.refusal(tool, arguments, kind), words);
        }
    }
}

#[test]
fn an_object_is_not_an_empty_table() {
    let mut session = Session::company();
    session
        .break_paths(&["firewall/policy", "wifi/client"], answering(r#"{"status":"success","results":{}}"#));
    for tool in ["list_policies", "list_wifi_clients"] {
        assert_says(session.refusal(tool, json!({}), "ResponseParseError"), "`results`");
    }
}

#[test]
fn a_denied_main_table_fails_and_a_denied_ipv6_table_is_stated() {
    let mut session = Session::company();
    session.break_paths(&["firewall/vip"], Fault::forbidden());
    assert_says(session.refusal("list_vips", json!({}), "PermissionError"), "cmdb/firewall/vip");
    session.break_paths(&["firewall/vip6"], Fault::forbidden());
    let found = session.ask("list_vips", json!({}));
    assert_eq!(found["count"], 4);
    assert_says(&found["warning"], "vips_v6 (denied: http=403)");
    session.break_paths(&["firewall/vip6"], Fault::status(404));
    assert_has(&session.ask("list_vips", json!({})), json!({"count": 4, "warning": null}));
}

#[test]
fn a_lost_connection_or_credential_is_never_a_partial_result() {
    let mut session = Session::company();
    session.break_paths(&["firewall/vip6"], Fault::DropBefore);
    session.refusal("search_config", json!({"term": "vip"}), "ConnectionError");
    let mut stranger =
        Session::as_user(FortiGate::company(), |user| user.env("FORTIGATE_TOKEN", "wrong-token"));
    stranger.refusal("find_device", json!({"query": "fin"}), "AuthenticationError");
}

#[test]
fn bytes_that_are_not_utf8_lose_no_row() {
    let firewall = FortiGate::company();
    let mut session = Session::on(firewall.clone());
    let before = session.ask("list_address_objects", json!({}));
    firewall.configure(|behaviour| behaviour.latin1 = true);
    let after = session.ask("list_address_objects", json!({}));
    assert_eq!(column(&after["addresses"], "name"), column(&before["addresses"], "name"));
    assert_eq!(row(&after["addresses"], "name", "printers")["comment"], "B\u{fffd}ro printers");
}

#[test]
fn values_are_read_however_they_are_spelt() {
    let mut session = Session::company();
    let body = r#"[{"vdom": "root", "results": [{
        "policyid": "7", "n\u0061me": "half \ud800", "srcintf": "port1", "dstintf": "", "nat": true,
        "srcaddr": ["a", {"name": "b\/c"}], "dstaddr": [
        ], "service": null, "comments": 5, "novel": {
        }
    }]}]"#;
    session.break_paths(&["firewall/policy"], answering(body));
    let policy = json!({
        "id": 7, "name": r"half \ud800", "enabled": true, "action": "deny", "from": ["port1"], "to": [],
        "source": ["a", "b/c"], "destination": [], "service": [], "order": 0, "nat": true, "comment": "5",
    });
    assert_eq!(session.ask("list_policies", json!({}))["policies"], json!([policy]));
}

/// 1,200 addresses and 2,100 neighbours, behind a cap of 1,000 rows.
fn capped_firewall() -> FortiGate {
    let firewall = FortiGate::seeded(1, Size::new(1200, 5));
    firewall.remove_table("cmdb/firewall/address6");
    firewall.set("root", "monitor/network/arp", neighbours(2100));
    firewall.configure(|behaviour| behaviour.row_cap = Some(1000));
    firewall
}

fn neighbours(count: usize) -> Value {
    (0..count).map(|n| json!({"ip": format!("10.0.{}.{}", n / 256, n % 256), "interface": "lan"})).collect()
}

#[test]
fn a_capped_table_is_read_to_its_end() {
    let firewall = capped_firewall();
    let mut session = Session::on(firewall.clone());
    let found = session.ask("list_address_objects", json!({"offset": 1000}));
    assert_has(&found, json!({"total_available": 1200, "warning": null}));
    let names = column(&firewall.get("root", "cmdb/firewall/address"), "name");
    assert_eq!(items(&column(&found["addresses"], "name")), &items(&names)[1000..]);
    assert_has(
        &session.ask("get_arp_table", json!({})),
        json!({"total_available": 2100, "source_status": "ok"}),
    );
}

#[test]
fn a_cap_that_is_not_announced_is_noticed() {
    let mut session = Session::company();
    session.lab.set_faults(|request| {
        let all = neighbours(1200);
        let start = request.param("start").map_or(0, |start| start.parse().unwrap());
        let page: Vec<_> = items(&all).iter().skip(start).take(1000).collect();
        Some(Fault::Reply(Reply::json(200, &json!({"results": page}))))
    });
    assert_eq!(session.ask("get_arp_table", json!({}))["total_available"], 1200);
}

#[test]
fn a_table_that_cannot_be_continued_is_called_partial() {
    let firewall = capped_firewall();
    let mut session = Session::on(firewall.clone());
    session.lab.set_faults(|request| request.param("start").map(|_| Fault::forbidden()));
    assert_says(&session.ask("get_arp_table", json!({}))["source_status"], "partial: 1000 rows");

    session.lab.clear_faults();
    session.lab.take_requests();
    firewall.configure(|behaviour| behaviour.ignore_start = true);
    let found = session.ask("list_address_objects", json!({}));
    assert_eq!(found["total_available"], 1000);
    assert_says(&found["warning"], "ignores `start`");
    assert_eq!(session.lab.requests().iter().filter(|request| request.param("start").is_some()).count(), 1);
    assert_eq!(session.references("not-in-the-first-page")["verdict"], "indeterminate");
}
