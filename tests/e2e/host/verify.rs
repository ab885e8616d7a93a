use fortitape_lab::fortisoar::CRITICAL_ALERT;

use super::*;

fn edit(user: &User, change: impl Fn(String) -> String) {
    user.write(CASSETTE, zstd::encode_all(change(user.decompressed(CASSETTE)).as_bytes(), 1).unwrap());
}

#[test]
fn a_changed_result_fails_and_is_named_in_the_junit_report() {
    let (_, _lab, user) = firewall();
    user.with(RECORD).script(&[arp(), ("list_vips", json!({}))]).exits(0);
    assert!(user.run(&["verify", CASSETTE]).exits(0).stdout.contains("2 same, 0 different"));

    edit(&user, |lines| lines.replace(r#""name":"vip-www""#, r#""name":"<old> & \u0001""#));
    let report = user.run(&["verify", CASSETTE, "--junit", "report.xml"]).exits(1).stdout;
    assert!(report.contains(r#"call 2 list_vips: vips.0.name is "vip-www""#), "{report}");
    let xml = String::from_utf8(user.read("report.xml")).unwrap();
    assert!(
        xml.contains(r#"tests="2" failures="1""#)
            && xml.contains("&lt;old&gt; &amp;")
            && !xml.contains('\u{1}'),
        "{xml}"
    );
}

#[test]
fn an_exchange_that_is_no_longer_asked_for_is_reported() {
    let (_, _lab, user) = firewall();
    user.with(RECORD).script(&[arp()]).exits(0);
    let spare =
        r#"{"request":{"target":"lab","method":"GET","path":"/spare"},"response":{"status":200},"ms":0},"#;
    edit(&user, |lines| lines.replace(r#""exchanges":["#, &format!(r#""exchanges":[{spare}"#)));
    assert!(user.run(&["verify", CASSETTE]).exits(0).stdout.contains("GET /spare was not asked for"));
}

#[test]
fn a_replay_that_left_out_a_write_fails() {
    let (_, _lab, user) = soar();
    let update =
        ("update_record", json!({"module": "alerts", "ref": CRITICAL_ALERT, "data": {"description": "x"}}));
    let (modules, connectors) = (("list_modules", json!({})), ("list_connectors", json!({})));
    user.with(RECORD)
        .with(&["--allow", "write"])
        .script(&[modules.clone(), connectors, update.clone()])
        .exits(0);
    let agent = user.replaying(CASSETTE).with(&["--state", "state.json"]);
    let verify = || user.run(&["verify", CASSETTE, "--state", "state.json"]);
    verify().exits(2).says("does not exist");

    agent.script(&[modules]).exits(0);
    assert!(verify().exits(1).stdout.contains("3 update_record: the replay did not make this write"));
    agent.script(&[update]).exits(0);
    assert!(verify().exits(0).stdout.contains("2 list_connectors: the replay did not use this call"));
}

#[test]
fn live_reports_drift_but_not_what_changes_by_itself() {
    let (firewall, _lab, user) = firewall();
    user.with(RECORD).script(&[("list_policies", json!({})), ("list_wifi_clients", json!({}))]).exits(0);
    let mut clients = firewall.get("root", "monitor/wifi/client");
    clients[0]["signal"] = json!(-1);
    firewall.set("root", "monitor/wifi/client", clients);
    assert!(user.run(&["verify", "--live", CASSETTE]).exits(0).stdout.contains("2 same"));

    firewall.update("root", "cmdb/firewall/policy", "12", json!({"action": "deny"}));
    assert!(
        user.run(&["verify", "--live", CASSETTE])
            .exits(1)
            .stdout
            .contains(r#".action is "deny", recorded "accept""#)
    );
    user.run(&["verify", "--live", CASSETTE, "--ignore", "action"]).exits(0);
    User::new().run(&["verify", "--live", user.path(CASSETTE).to_str().unwrap()]).exits(1);
}

#[test]
fn live_writes_nothing_and_compares_only_the_reads_after_the_last_write() {
    let (soar, _lab, user) = soar();
    let get = ("get_record", json!({"module": "alerts", "ref": CRITICAL_ALERT}));
    let update =
        ("update_record", json!({"module": "alerts", "ref": CRITICAL_ALERT, "data": {"description": "x"}}));
    let search = ("search_records", json!({"module": "alerts"}));
    user.with(RECORD).with(&["--allow", "write"]).script(&[search, get.clone(), update, get]).exits(0);
    assert!(
        user.run(&["verify", "--live", CASSETTE]).exits(0).stdout.contains("1 same, 0 different, 3 skipped")
    );
    assert_eq!(soar.writes().len(), 1);
}
