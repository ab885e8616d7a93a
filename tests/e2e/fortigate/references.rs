use fortitape_lab::{Fault, Reply, fortigate::FortiGate};
use serde_json::json;

use super::session::*;

#[test]
fn uses_are_followed_through_groups() {
    let found = Session::company().references("dc-01");
    let direct = json!({
        "table": "firewall.addrgrp", "object": "domain-controllers", "looked_up_as": "address",
        "attribute": "member", "depth": 0,
    });
    assert_has(
        &found,
        json!({
            "verdict": "referenced", "safe_to_delete": false, "resolved_as": ["address"],
            "references": [direct], "total_references": 1, "policies": [], "note": null, "warning": null,
            "groups": [{"name": "domain-controllers", "kind": "address_group"}],
            "expansion": {"max_depth": 3, "status": "complete", "deepest_depth": 3},
        }),
    );
    assert_eq!(
        column(&found["transitive_references"], "object"),
        json!(["core-servers", "all-servers", "3", "7"])
    );
    assert_has(
        &found["transitive_references"][3],
        json!({"depth": 3, "via": ["domain-controllers", "core-servers", "all-servers"]}),
    );
}

#[test]
fn uses_are_followed_through_zones_switches_and_other_groups() {
    let mut session = Session::company();
    for (name, user, via) in [
        ("office", "12", json!(["staff"])),
        ("internal1", "mgmt address", json!(["internal", "mgmt"])),
        ("vip-www", "5", json!(["public-services"])),
        ("servers-net6", "16", json!(["internal-nets6"])),
        ("backup-night", "8", json!(["maintenance"])),
        ("KERBEROS", "3", json!(["directory"])),
    ] {
        assert_eq!(
            row(&session.references(name)["transitive_references"], "object", user)["via"],
            via,
            "{name}"
        );
    }
}

#[test]
fn a_walk_ends_on_cycles_and_says_where_it_stopped() {
    let firewall = FortiGate::company();
    firewall.add(
        "root",
        "cmdb/firewall/addrgrp",
        json!([
            {"name": "outermost", "member": ["all-servers"]},
            {"name": "hen", "member": ["egg"]},
            {"name": "egg", "member": ["hen"]},
        ]),
    );
    let mut session = Session::on(firewall);
    assert_has(
        &session.references("dc-01")["expansion"],
        json!({"status": "depth_capped", "unexpanded": ["outermost"]}),
    );
    assert_has(&session.references("hen")["expansion"], json!({"status": "complete", "deepest_depth": 1}));

    session.lab.set_faults(|request| (request.param("mkey") == Some("core-servers")).then(Fault::forbidden));
    let found = session.references("dc-01");
    assert_has(&found["expansion"], json!({"status": "incomplete", "unexpanded": ["core-servers"]}));
    assert_eq!(found["sources_checked"]["object_usage"], "ok");
}

#[test]
fn every_kind_gets_a_verdict() {
    let mut session = Session::company();
    for (name, kind, is_safe) in [
        ("old-test-box", "address", true),
        ("old-crm", "address", false),
        ("vpn-local-net", "address", false),
        ("retired-servers", "address group", true),
        ("LEGACY-SYNC", "service", true),
        ("mail-clients", "service group", true),
        ("vip-shop", "virtual IP", true),
        ("public-services", "virtual IP group", false),
        ("internal5", "interface", true),
        ("lab-zone", "zone", true),
        ("staff", "zone", false),
        ("spare-pool", "IP pool", true),
        ("guest-pool", "IP pool", false),
        ("audit-week", "one-time schedule", false),
        ("test-range6", "IPv6 address", true),
        ("vip6-intranet", "IPv6 virtual IP", true),
    ] {
        let verdict = if is_safe { "no_references" } else { "referenced" };
        let expected = json!({"verdict": verdict, "safe_to_delete": is_safe, "resolved_as": [kind]});
        assert_has(&session.references(name), expected);
    }
    let exclusion = json!({"name": "staff-except-printers", "kind": "address_group", "excluded": true});
    assert_eq!(session.references("printers")["groups"], json!([exclusion]));
    let binding = json!({"name": "public-services", "kind": "vip_group", "bound_interface": true});
    assert_eq!(session.references("wan1")["groups"], json!([binding]));
    assert_eq!(session.references("office")["groups"], json!([{"name": "staff", "kind": "zone"}]));
    let route = json!({"seq_num": 4, "referenced_as": "destination_address"});
    assert_eq!(session.references("branch-net")["routes"], json!([route]));
}

#[test]
fn odd_names_are_encoded_once() {
    let mut session = Session::company();
    for name in ["net 10.7.0.0/16", "R&D + 100%"] {
        assert_eq!(column(&session.references(name)["references"], "object"), json!(["research"]));
        assert!(session.lab.requests().iter().any(|request| request.param("mkey") == Some(name)));
    }
}

#[test]
fn a_name_of_both_families_has_a_verdict_for_each() {
    let mut session = Session::company();
    let unused = json!({"kind": "address", "verdict": "no_references", "safe_to_delete": true});
    let used = json!({"kind": "IPv6 address", "verdict": "referenced", "safe_to_delete": false});
    assert_has(
        &session.references("intranet"),
        json!({"safe_to_delete": false, "verdict_by_kind": [unused, used]}),
    );

    session.break_paths(&["firewall/address6", "firewall/policy"], Fault::forbidden());
    let blind = session.references("intranet");
    assert_has(&blind, json!({"safe_to_delete": null, "verdict_by_kind": [unused]}));
    assert_says(&blind["note"], "IPv6 address table was not read");
    assert_eq!(session.references("LEGACY-SYNC")["safe_to_delete"], true);

    session.break_paths(&["firewall/address6"], Fault::status(404));
    assert_eq!(session.references("old-test-box")["safe_to_delete"], true);
}

#[test]
fn a_misspelt_name_is_never_safe_to_delete() {
    let mut session = Session::company();
    let found = session.references("old-test-bx");
    assert_has(&found, json!({"verdict": "object_not_found", "safe_to_delete": null, "resolved_as": []}));
    assert_says(&found["note"], "Did you mean 'old-test-box'?");
    assert!(session.lab.requests().iter().all(|request| request.param("mkey").is_none()));

    for table in [&["firewall/address"], &["system/zone"]] {
        session.break_paths(table, Fault::forbidden());
        assert_has(
            &session.references("old-test-bx"),
            json!({"verdict": "indeterminate", "safe_to_delete": null}),
        );
    }
    assert_says(session.refusal("find_references", json!({"object_name": " "}), "ValueError"), "blank");
}

#[test]
fn the_lookup_finds_uses_of_an_object_whose_table_is_denied() {
    let mut session = Session::company();
    session.break_paths(&["firewall/address"], Fault::forbidden());
    assert_has(&session.references("vpn-local-net"), json!({"verdict": "referenced", "resolved_as": []}));
}

#[test]
fn without_the_lookup_nothing_is_safe_to_delete() {
    let mut session = Session::company();
    let silent = |results| Fault::Reply(Reply::json(200, &json!({"status": "success", "results": results})));
    for fault in [
        Fault::forbidden(),
        Fault::status(404),
        Fault::html_page(),
        silent(json!({"can_use": []})),
        silent(json!({"currently_using": null})),
        silent(json!({"currently_using": ["surprise"]})),
    ] {
        session.break_paths(&["object/usage"], fault);
        let expected = json!({"verdict": "no_references_in_checked_scopes", "safe_to_delete": null});
        assert_has(&session.references("vpn-local-net"), expected);
    }
    assert_has(&session.references("erp-01"), json!({"verdict": "referenced", "total_references": 3}));

    session.break_paths(&["object/usage", "firewall/policy"], Fault::forbidden());
    assert_has(&session.references("guest-net"), json!({"verdict": "indeterminate", "safe_to_delete": null}));
}
