//! The FortiSOAR's own rules, which the product's tests rely on.

use fortitape_lab::fortisoar::*;
use fortitape_lab::{Appliance, Request};
use serde_json::{Value, json};

fn send_as(soar: &FortiSoar, authorization: &str, method: &str, target: &str, body: Value) -> (u16, Value) {
    let request = Request::new(method, target)
        .with_header("authorization", authorization)
        .with_header("content-type", "application/json")
        .with_body(body.to_string());
    let reply = soar.answer(&request);
    (reply.status, serde_json::from_slice(&reply.body).unwrap_or_default())
}

fn send(soar: &FortiSoar, method: &str, target: &str, body: Value) -> (u16, Value) {
    send_as(soar, &format!("API-KEY {API_KEY}"), method, target, body)
}

fn get(soar: &FortiSoar, target: &str) -> (u16, Value) {
    send(soar, "GET", target, Value::Null)
}

fn column(page: &Value, key: &str) -> Vec<Value> {
    page["hydra:member"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn filters_follow_the_grammar() {
    let soar = FortiSoar::company();
    let critical = soar.record("alerts", CRITICAL_ALERT).unwrap();
    for (field, operator, value, expected) in [
        ("severity.itemValue", "eq", json!("Critical"), 1),
        ("severity", "eq", json!("Critical"), 0),
        ("severity", "eq", critical["severity"]["@id"].clone(), 1),
        ("severity__itemValue", "in", json!("high|CRITICAL"), 4),
        ("destinationIp", "neq", json!("x"), 1),
        ("destinationIp", "nin", json!(["203.0.113.66"]), 12),
        ("name", "like", json!("beaconing"), 0),
        ("name", "like", json!("%FIN-WS-0_%"), 2),
        ("name", "notlike", json!("%fin-ws%"), 11),
        ("priorityWeight", "gte", json!(4), 4),
        ("assignedTo", "isnull", json!(true), 7),
        ("assignedTo.lastname", "isnull", json!(true), 0),
        ("indicators.value", "eq", json!("203.0.113.66"), 1),
        ("businessUnits", "contains", critical["businessUnits"][1]["@id"].clone(), 1),
        ("metrics", "contains", json!({"connections": 212}), 1),
        ("metrics", "exists", json!("first_seen"), 1),
    ] {
        let filter = json!({"field": field, "operator": operator, "value": value});
        let (_, page) =
            send(&soar, "POST", "/api/query/alerts", json!({"logic": "AND", "filters": [filter]}));
        assert_eq!(page["hydra:totalItems"], expected, "{filter}");
    }
    for refused in ["nope=1", "name$isnotnull=true", "name=a&name=b"] {
        assert_eq!(get(&soar, &format!("/api/3/alerts?{refused}")).0, 400, "{refused}");
    }
}

#[test]
fn pages_are_sorted_searched_and_linked() {
    let soar = FortiSoar::company();
    soar.add_alerts(50_000, 1);
    let (_, page) = get(&soar, "/api/3/alerts?$orderby=-severity,-createDate&$limit=2");
    assert_eq!(column(&page, "sourceId"), ["EVT-4112", "EVT-4111"]);
    assert_eq!(page["hydra:totalItems"], 50_013);
    assert!(page["hydra:view"]["hydra:next"].as_str().unwrap().ends_with("%24limit=2&%24page=2"));
    assert!(page["hydra:member"][0].as_object().unwrap().len() >= 95);
    let (_, page) = get(&FortiSoar::company(), "/api/3/alerts?$search=BEACONING+10.20.30.84");
    assert_eq!(column(&page, "uuid"), [CRITICAL_ALERT]);
}

#[test]
fn only_some_modules_have_a_recycle_bin() {
    let soar = FortiSoar::company();
    let alert = format!("/api/3/alerts/{CRITICAL_ALERT}");
    let indicator = soar.records("indicators")[0]["@id"].as_str().unwrap().to_owned();
    for (iri, in_bin) in [(alert, 404), (indicator, 200)] {
        assert_eq!(send(&soar, "DELETE", &iri, Value::Null).0, 204);
        assert_eq!(get(&soar, &iri).0, 404);
        assert_eq!(get(&soar, &format!("{iri}?$showDeleted=true")).0, in_bin);
    }
    assert_eq!(send(&soar, "POST", "/api/3/indicators", json!({"value": "203.0.113.66"})).0, 409);
    assert_eq!(soar.writes().len(), 3);
}

#[test]
fn tokens_expire_in_both_ways() {
    let soar = FortiSoar::company();
    for (how, status) in [(Expiry::Unauthorized, 401), (Expiry::Hmac, 403)] {
        let login = json!({"credentials": {"loginid": USERNAME, "password": PASSWORD}});
        let (_, reply) = send_as(&soar, "", "POST", "/auth/authenticate", login);
        let bearer = format!("Bearer {}", reply["token"].as_str().unwrap());
        let read = || send_as(&soar, &bearer, "GET", "/api/3/people", Value::Null).0;
        assert_eq!(read(), 200);
        soar.expire_tokens(how);
        assert_eq!(read(), status);
    }
    assert_eq!(send(&soar, "POST", "/api/3/bulkupsert/alerts", json!({"__data": []})).0, 500);
}

#[test]
fn ciphertext_keeps_a_secret_and_other_text_destroys_it() {
    let soar = FortiSoar::company();
    let mut row = get(&soar, "/api/integration/configuration/?name=primary").1["data"][0].take();
    let path = format!("/api/integration/configuration/{}/", row["config_id"].as_str().unwrap());
    for (secret, health) in [(secrets::REPUTATION_API_KEY, "Available"), ("NULL", "Disconnected")] {
        row = send(&soar, "PUT", &path, row).1;
        assert_eq!(soar.configuration("reputation", "primary").unwrap()["config"]["api_key"], secret);
        let (_, report) = get(&soar, "/api/integration/connectors/healthcheck/reputation/2.10.0/");
        assert_eq!(report["status"], health);
    }
}

#[test]
fn a_run_advances_by_polls_and_then_moves_to_history() {
    let soar = FortiSoar::company();
    let pk = soar.start_run("Daily Report");
    let read = |list| get(&soar, &format!("/api/wf/api/{list}/{pk}/"));
    let statuses: Vec<Value> = (0..4).map(|_| read("workflows").1["status"].take()).collect();
    assert_eq!(statuses, ["incipient", "active", "finished", "finished"]);
    assert_eq!(read("historical-workflows").0, 404);
    soar.advance_clock(15 * 60);
    assert_eq!((read("workflows").0, read("historical-workflows").0), (404, 200));
}

#[test]
fn a_publish_has_downtime_and_grants_nothing() {
    for (release, down) in [(Release::V7_6, 503), (Release::V8_0, 404)] {
        let soar = FortiSoar::company();
        soar.configure(|settings| settings.release = release);
        soar.stage_module("vendors");
        send(&soar, "PUT", "/api/publish", json!({}));
        assert_eq!([(); 3].map(|()| get(&soar, "/api/3/alerts").0), [down, down, 200]);
        assert_eq!(get(&soar, "/api/publish/error").1["status"], "Success");
        assert_eq!(get(&soar, "/api/3/vendors").0, 403);
    }
}

#[test]
fn a_failed_publish_changes_nothing_and_stays_on_file() {
    let soar = FortiSoar::company();
    soar.configure(|settings| settings.publish_polls = 0);
    soar.stage_module("9lives");
    send(&soar, "PUT", "/api/publish", json!({}));
    let (status, body) = get(&soar, "/api/publish/error");
    assert_eq!((status, &body["status"]), (400, &json!("Fail")));
    assert_eq!(get(&soar, "/api/3/9lives").0, 404);
}

#[test]
fn an_investigation_ends_in_a_large_verdict() {
    let soar = FortiSoar::company();
    let (_, task) =
        send(&soar, "POST", "/api/ai/triage/alert", soar.record("alerts", CRITICAL_ALERT).unwrap());
    let read = |what| get(&soar, &format!("/api/ai/agents/{}/{what}", task["task_id"].as_str().unwrap())).1;
    assert_eq!([(); 3].map(|()| read("status")["status"].take()), ["pending", "inprogress", "completed"]);
    let result = read("result");
    assert_eq!(result["summary"]["classification"], "Malicious");
    assert!((28_000..34_000).contains(&result.to_string().len()), "{}", result.to_string().len());
}
