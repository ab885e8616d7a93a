//! Whole jobs, each call fed by the results before it.

use fortitape_lab::fortisoar::{CRITICAL_ALERT, FULL_ROLE};
use serde_json::json;

use super::{Site, column};

#[test]
fn triage() {
    let site = Site::new().allowing(Some("write"));
    site.soar.configure(|settings| settings.investigation_polls = 0);
    let query = json!({
        "module": "alerts",
        "filters": [{"field": "severity", "operator": "eq", "value": "Critical"}],
        "sort": [{"field": "createDate", "direction": "DESC"}],
    });
    let iri = site.ok("query_records", query)["members"][0]["@id"].clone();
    let alert = site.ok("get_record", json!({"module": "alerts", "ref": iri, "fields": ["sourceIp"]}));
    assert_eq!(alert["sourceIp"], "10.20.30.84");

    let investigation = site.ok("investigate_alert", json!({"ref": iri, "wait": true}));
    assert_eq!(investigation["status"], "completed");
    let content = format!("<p>{}</p>", investigation["summary"]["classification"].as_str().unwrap());
    site.ok("create_record", json!({"module": "comments", "data": {"content": content, "alerts": [iri]}}));

    let stored = site.soar.record("alerts", CRITICAL_ALERT).unwrap();
    assert_eq!(stored["triagetaskid"], investigation["task_id"]);
    assert_eq!(column(&stored["comments"], "content"), [content]);
}

#[test]
fn discovery() {
    let site = Site::new().allowing(None);
    let modules = site.ok("list_modules", json!({}));
    assert_eq!(modules["modules"][0], json!({"type": "alerts", "label": "Alert"}));
    let described = site.ok("describe_module", json!({"module": modules["modules"][0]["type"]}));
    let field = |name: &str| {
        described["fields"].as_array().unwrap().iter().find(|field| field["name"] == name).unwrap()
    };
    assert_eq!(
        (&field("name")["required"], &field("closureReason")["required"]),
        (&json!(true), &json!(false))
    );

    let picklist = &field("status")["picklist_name"];
    assert!(site.ok("list_picklists", json!({}))["picklists"].as_array().unwrap().contains(picklist));
    let open = site.ok("get_picklist_values", json!({"name": picklist}))["values"][0].clone();
    let resolved =
        site.ok("resolve_picklist", json!({"value": "OPEN", "module": "alerts", "field": "status"}));
    assert_eq!(resolved["iri"], open["iri"]);

    let connectors = site.ok("list_connectors", json!({}));
    assert_eq!(connectors["connectors"][0], "directory -- Directory v1.4.2 (1 config)");
    assert_eq!(site.ok("healthcheck_connector", json!({"connector": "directory"}))["status"], "Available");
    assert_eq!(site.ok("list_ai_config", json!({}))["features_enabled"], true);
    assert!(site.soar.writes().is_empty());
}

#[test]
fn provisioning() {
    let site = Site::new();
    site.ok("create_module", json!({"module": "leases", "grant_to": FULL_ROLE}));
    site.ok("publish", json!({"poll_interval": 0.01}));
    assert_eq!(
        site.ok("create_record", json!({"module": "leases", "data": {"name": "first"}}))["name"],
        "first"
    );

    let mut config = site.ok("default_connector_config", json!({"connector": "reputation"}));
    let validate = |config: &_| {
        site.ok("validate_connector_config", json!({"connector": "reputation", "config": config}))
    };
    assert_eq!(validate(&config)["missing"], json!(["api_key"]));
    config["api_key"] = json!("synthetic-second-key");
    assert_eq!(validate(&config)["valid"], true);
    site.ok(
        "upsert_connector_configuration",
        json!({"connector": "reputation", "name": "second", "config": config}),
    );
    assert_eq!(site.soar.configuration("reputation", "second").unwrap()["config"], config);

    let since = site.soar.now();
    site.ok("create_record", json!({"module": "indicators", "data": {"value": "192.0.2.200"}}));
    let run = site.ok(
        "wait_for_playbook_run",
        json!({"playbook": "Block Indicator", "since": since, "poll_interval": 0.01}),
    );
    let expected = json!({
        "status": "failed",
        "failing_step": "Block on Firewall",
        "error_message": "The address group Blocked-IPs does not exist on the firewall",
        "pk": run["pk"],
    });
    assert_eq!(site.ok("why_playbook_failed", json!({"playbook": "Block Indicator"})), expected);
}
