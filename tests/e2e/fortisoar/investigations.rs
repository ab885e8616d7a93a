use fortitape_lab::{Fault, fortisoar::CRITICAL_ALERT};
use serde_json::json;

use super::{Site, message};

#[test]
fn an_investigation_keeps_its_task_id_through_any_later_failure() {
    let site = Site::new();
    site.fail("PUT", CRITICAL_ALERT, Fault::forbidden());
    let started = site.ok("investigate_alert", json!({"ref": CRITICAL_ALERT}));
    assert!(started["warning"].as_str().unwrap().contains("403"));
    assert_eq!(
        site.ok("get_investigation_result", json!({"task_id": started["task_id"]}))["status"],
        "pending"
    );

    site.fail("GET", "/status", Fault::forbidden());
    let error = site.error("investigate_alert", json!({"ref": CRITICAL_ALERT, "wait": true}));
    assert_eq!(error["task_id"], site.soar.record("alerts", CRITICAL_ALERT).unwrap()["triagetaskid"]);
    assert!(message(&error).contains("ai_agents"));
}

#[test]
fn an_investigation_that_outlasts_the_wait_gives_its_partial_result() {
    let partial =
        Site::new().ok("investigate_alert", json!({"ref": CRITICAL_ALERT, "wait": true, "timeout": 0}));
    assert_eq!((&partial["status"], &partial["timed_out"]), (&json!("pending"), &json!(true)));
    assert_eq!(partial["phases"][0]["state"], "normalization");
}

#[test]
fn an_alert_that_holds_a_secret_is_investigated_without_it() {
    let site = Site::new();
    let evidence = json!({"user": "svc-backup", "password": "synthetic-leaked"}).to_string();
    let uuid =
        site.soar.add_record("alerts", json!({"name": "x", "severity": "High", "sourcedata": evidence}));
    site.ok("investigate_alert", json!({"ref": uuid}));
    let sent = site.soar.writes().remove(0).body;
    assert_eq!(sent["severity"], "High");
    assert_eq!(sent["sourcedata"], r#"{"user":"svc-backup","password":"[redacted]"}"#);
}
