//! `snapshot` when things go wrong, and what `describe_recording` then says.

use std::sync::atomic::{AtomicBool, Ordering};

use fortitape_lab::{
    Fault,
    fortigate::{CIPHERTEXT_PREFIX, FortiGate, Size, TOKEN},
    fortisoar::{FortiSoar, secrets},
};
use serde_json::json;

use super::{CASSETTE, coverage, firewall, results, snapshot, soar, status_of};
use crate::support::User;

fn is_lookup(request: &fortitape_lab::Request) -> bool {
    request.path.ends_with("/object/usage")
}

#[test]
fn both_products_go_into_one_file_that_only_reads_holds_no_secret_and_verifies() {
    let (appliance, (firewall_lab, user)) = (FortiSoar::company(), firewall(&FortiGate::company()));
    let (soar_lab, _) = soar(&appliance);
    let user = user.fortisoar(&soar_lab);
    let summary = snapshot(&user, &["--json"]).ok();
    assert_eq!([0, 1].map(|at| &summary["snapshots"][at]["state"]), ["finished"; 2]);
    assert!(appliance.writes().is_empty());
    assert!(firewall_lab.peak_concurrency() <= 8 && soar_lab.peak_concurrency() <= 8);
    let stored = user.decompressed(CASSETTE);
    for secret in secrets::ALL.iter().chain(&[TOKEN, CIPHERTEXT_PREFIX]) {
        assert!(!stored.contains(secret), "{secret}");
    }
    assert!(user.run(&["verify", CASSETTE]).exits(0).stdout.contains("0 different, 0 skipped, 0 unused"));

    let offered = user.run(&["tools", "--replay", CASSETTE]).exits(0).stdout;
    assert!(
        offered.contains("list_policies")
            && offered.contains("query_records")
            && !offered.contains("snapshot_")
    );
    let questions = [
        ("list_modules", json!({})),
        ("describe_module", json!({"module": "incidents"})),
        ("get_picklist_values", json!({"name": "Severity"})),
        ("list_connectors", json!({})),
        ("default_connector_config", json!({"connector": "smtp"})),
        ("list_playbook_runs", json!({})),
        ("list_playbook_runs", json!({"playbook": "Quarterly Access Review"})),
        ("last_playbook_run", json!({"playbook": "Daily Report"})),
        ("why_playbook_failed", json!({"playbook": "Block Indicator"})),
        ("get_playbook_run", json!({"run_pk": "7006"})),
        ("list_ai_config", json!({})),
    ];
    assert_eq!(results(&user.replaying(CASSETTE), &questions), results(&user, &questions));
}

#[test]
fn a_snapshot_cut_short_says_so_and_resumes_without_reading_anything_twice() {
    let appliance = FortiGate::seeded(1, Size::new(300, 10));
    let last = appliance.get("root", "cmdb/firewall/address")[290]["name"].as_str().unwrap().to_owned();
    let (lab, user) = firewall(&appliance);
    let broken = last.clone();
    lab.set_faults(move |request| (request.param("mkey") == Some(&broken)).then_some(Fault::DropBefore));
    assert!(snapshot(&user, &[]).exits(1).says("resumes it").stdout.contains("CUT SHORT"));
    let said = user.replaying(CASSETTE).call("describe_recording", json!({})).ok();
    assert!(said["note"].as_str().unwrap().contains("cut short"));
    assert_eq!(status_of(&said["snapshots"][0], "root/object_usage"), "partial");

    lab.clear_faults();
    let first = lab.take_requests().iter().filter(|it| is_lookup(it)).count();
    snapshot(&user, &[]).exits(0);
    let again = lab.take_requests();
    assert!((1..=first - 256).contains(&again.iter().filter(|it| is_lookup(it)).count()));
    assert!(again.iter().all(|it| is_lookup(it) || it.path.contains("/cmdb/")));
    assert_eq!(coverage(&user)["state"], "finished");
    let question = [("find_references", json!({"object_name": last}))];
    assert_eq!(results(&user.replaying(CASSETTE), &question), results(&user, &question));
}

#[test]
fn a_file_that_lost_its_end_is_cut_short_and_resumes() {
    let (_lab, user) = firewall(&FortiGate::company());
    snapshot(&user, &[]).exits(0);
    let whole = user.read(CASSETTE);
    user.write(CASSETTE, &whole[..whole.len() / 2]);
    assert_eq!(coverage(&user)["state"], "cut_short");
    snapshot(&user, &[]).exits(0).says("was not sealed");
    assert_eq!(coverage(&user)["state"], "finished");
}

#[test]
fn a_read_that_failed_is_stated_and_tried_again() {
    let (lab, user) = firewall(&FortiGate::company());
    lab.set_faults(|request| request.path.ends_with("/network/arp").then(Fault::html_page));
    snapshot(&user, &[]).exits(1).says("tries them again");
    assert_eq!(status_of(&coverage(&user), "root/arp"), "failed");
    lab.clear_faults();
    snapshot(&user, &[]).exits(0);
    assert!(user.replaying(CASSETTE).call("get_arp_table", json!({})).ok()["count"].as_u64() > Some(0));
}

#[test]
fn a_rule_that_changes_meanwhile_is_noticed() {
    let appliance = FortiGate::company();
    let (lab, user) = firewall(&appliance);
    lab.set_faults(move |request| {
        if request.param("mkey") == Some("dc-01") {
            appliance.update("root", "cmdb/firewall/policy", "12", json!({"status": "disable"}));
        }
        None
    });
    assert!(snapshot(&user, &[]).exits(1).says("--replace").stdout.contains("root/policies"));
    let coverage = coverage(&user);
    assert_eq!(coverage["state"], "changed");
    assert_eq!(
        ["root/policies", "root/addresses"].map(|part| status_of(&coverage, part)),
        ["changed", "complete"]
    );
}

#[test]
fn a_record_that_is_created_meanwhile_disturbs_nothing() {
    let appliance = FortiSoar::company();
    appliance.configure(|settings| settings.page_cap = 50);
    appliance.add_alerts(120, 1);
    let (lab, user) = soar(&appliance);
    let is_added = AtomicBool::new(false);
    lab.set_faults(move |request| {
        let is_later_page = request.path == "/api/query/alerts" && request.param("$page") == Some("2");
        if is_later_page && !is_added.swap(true, Ordering::SeqCst) {
            appliance.add_record("alerts", json!({"name": "Arrived meanwhile"}));
        }
        None
    });
    snapshot(&user, &["--module", "alerts"]).exits(0);
    assert_eq!(
        super::simulating(&user).call("search_records", json!({"module": "alerts"})).ok()["total"],
        133
    );
}

#[test]
fn a_module_that_is_staged_meanwhile_is_noticed() {
    let appliance = FortiSoar::company();
    let (lab, user) = soar(&appliance);
    lab.set_faults(move |request| {
        if request.path == "/api/ai/mcp" {
            appliance.stage_module("drafts");
        }
        None
    });
    snapshot(&user, &["--module", "tasks"]).exits(1);
    assert_eq!(
        ["schema", "picklists"].map(|part| status_of(&coverage(&user), part).to_owned()),
        ["changed", "complete"]
    );
}

#[test]
fn a_finished_snapshot_is_never_kept_in_silence_nor_lost_to_a_failed_one() {
    let appliance = FortiGate::company();
    let (lab, user) = firewall(&appliance);
    snapshot(&user, &[]).exits(0);
    let old = user.read(CASSETTE);
    appliance.add(
        "root",
        "cmdb/firewall/address",
        json!({"name": "brand-new", "subnet": "10.9.9.9 255.255.255.255"}),
    );
    lab.take_requests();
    snapshot(&user, &[]).exits(2).says("--replace");
    assert!(lab.requests().is_empty());

    lab.set_faults(|request| is_lookup(request).then_some(Fault::DropBefore));
    snapshot(&user, &["--replace"]).exits(1).says("is unchanged");
    assert_eq!(user.read(CASSETTE), old);
    lab.set_faults(|_| Some(Fault::forbidden()));
    snapshot(&user, &["--replace"]).exits(1);
    assert_eq!(user.read(CASSETTE), old);
    lab.clear_faults();
    snapshot(&user, &["--replace"]).exits(0);
    let found = user.replaying(CASSETTE).call("find_references", json!({"object_name": "brand-new"})).ok();
    assert_eq!(found["verdict"], "no_references");
}

#[test]
fn bad_choices_are_named_and_leave_no_snapshot() {
    let (_lab, user) = soar(&FortiSoar::company());
    snapshot(&user, &["defualt"]).exits(2).says("Did you mean 'default'");
    snapshot(&user, &["--module", "alert"]).exits(2).says("Did you mean 'alerts'");
    snapshot(&user, &["--since", "last tuesday"]).exits(2).says("such as 30d");
    snapshot(&user, &["--since", "2026-02-01", "--until", "2026-01-01"]).exits(2).says("later than");
    snapshot(&User::new(), &[]).exits(2).says("no appliance is configured");
    snapshot(&user, &["--module", "tasks"]).exits(0);
    snapshot(&user, &["--module", "alerts"]).exits(2).says("other choices");

    user.write("notes.txt", "not a cassette");
    user.run(&["snapshot", "notes.txt"]).exits(2);
    user.run(&["snapshot", "notes.txt", "--replace"]).exits(2);
    assert_eq!(user.read("notes.txt"), b"not a cassette");
}

#[test]
fn a_wrong_token_is_tried_once() {
    let (lab, user) = firewall(&FortiGate::company());
    snapshot(&user.env("FORTIGATE_TOKEN", "synthetic-wrong-token"), &[]).exits(1);
    assert_eq!(lab.requests().len(), 1);
}

#[test]
fn describe_recording_says_live_when_live_and_describes_any_cassette() {
    let (_lab, user) = soar(&FortiSoar::company());
    let calls = [("describe_recording", json!({})), ("list_modules", json!({}))];
    let live = results(&user.with(&["--record", CASSETTE]), &calls);
    assert_eq!(live[0]["source"], "live");
    let replayed = &results(&user.replaying(CASSETTE), &calls)[0];
    assert_eq!(
        (&replayed["source"], &replayed["recorded_calls"]),
        (&json!("recorded"), &json!({"list_modules": 1}))
    );
    assert!(replayed["note"].as_str().unwrap().contains("'default' has no snapshot"));
    assert!(user.run(&["tools"]).exits(0).stdout.contains("describe_recording"));
    user.run(&["verify", CASSETTE]).exits(0);
}
