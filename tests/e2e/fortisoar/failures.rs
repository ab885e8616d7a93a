//! What callers are told when the appliance or the way to it fails.

use fortitape_lab::{Fault, Reply, fortisoar::CRITICAL_ALERT};
use serde_json::json;

use super::{Site, message};

#[test]
fn each_shape_of_error_body_gives_its_reason() {
    let site = Site::new();
    let violations = json!([{"propertyPath": "name", "title": "Too long"}]);
    for (status, body, kind, reason) in [
        (
            400,
            json!({"type": "App\\ValidationException", "message": "Bad name"}),
            "ValidationError",
            "Bad name",
        ),
        (400, json!({"title": "Failed", "violations": violations}), "APIError", "name: Too long"),
        (400, json!({"failure": ["Row 1"], "message": "Other"}), "APIError", "Row 1"),
        (409, json!({"hydra:title": "Oops", "hydra:description": "Taken"}), "APIError", "Taken"),
        (403, json!({"detail": "Denied"}), "PermissionError", "new module"),
        (404, json!({"title": "Absent"}), "ResourceNotFoundError", "Absent"),
    ] {
        site.fail("GET", CRITICAL_ALERT, Fault::Reply(Reply::json(status, &body)));
        let error = site.error("get_record", json!({"module": "alerts", "ref": CRITICAL_ALERT}));
        assert_eq!((&error["type"], &error["status_code"]), (&json!(kind), &json!(status)));
        assert!(message(&error).contains(reason), "{error}");
    }
}

#[test]
fn a_reply_that_is_no_list_is_never_an_empty_one() {
    let site = Site::new();
    for fault in [Fault::html_page(), Fault::error_envelope()] {
        site.lab.set_faults(move |_| Some(fault.clone()));
        for (tool, arguments) in [
            ("list_modules", json!({})),
            ("list_picklists", json!({})),
            ("list_connectors", json!({})),
            ("list_playbook_runs", json!({})),
            ("list_ai_config", json!({})),
            ("search_records", json!({"module": "alerts"})),
            ("get_record", json!({"module": "alerts", "ref": CRITICAL_ALERT})),
            ("get_playbook_run", json!({"run_pk": 1})),
            ("default_connector_config", json!({"connector": "smtp", "version": "2.6.0"})),
        ] {
            assert_eq!(site.error(tool, arguments)["type"], "ResponseParseError", "{tool}");
        }
    }
}

#[test]
fn one_half_made_draft_does_not_stop_the_other_modules() {
    let site = Site::new();
    site.soar
        .add_record("staging_model_metadatas", json!({"type": null, "descriptions": [], "attributes": []}));
    assert_eq!(site.ok("query_records", json!({"module": "alerts"}))["total"], 13);
}

#[test]
fn a_write_whose_outcome_is_unknown_says_so_and_is_sent_once() {
    let gateway = |status| Fault::ReplyAfter(Reply::error_page(status));
    for fault in [Fault::DropAfter, gateway(502), gateway(504)] {
        let site = Site::new();
        site.fail("POST", "/api/3/comments", fault);
        let error = site.error("create_record", json!({"module": "comments", "data": {"content": "x"}}));
        assert_eq!(error["type"], "OutcomeUnknown");
        assert_eq!(site.soar.writes().len(), 1);
    }
}

#[test]
fn an_unreadable_answer_to_a_write_warns_against_repeating_it() {
    let site = Site::new();
    site.fail("POST", "/api/3/comments", Fault::ReplyAfter(Reply::text(201, "created")));
    let error = site.error("create_record", json!({"module": "comments", "data": {"content": "x"}}));
    assert!(message(&error).contains("check before repeating"));
}

#[test]
fn a_route_that_refuses_api_keys_is_not_tried() {
    let site = Site::new();
    let error = site.refused("create_record", json!({"module": "people", "data": {"firstname": "x"}}));
    assert_eq!(error["type"], "UnsupportedAuthOperationError");
}

#[test]
fn nothing_is_written_without_the_schema() {
    let site = Site::new();
    site.lab.set_faults(|request| {
        (request.path.ends_with("/2.6.0/") || request.path.ends_with("_metadatas")).then(Fault::forbidden)
    });
    let unchecked =
        json!({"connector": "smtp", "name": "x", "config": {}, "validate": false, "autofill": false});
    for (tool, arguments) in [
        ("create_connector_configuration", unchecked),
        ("run_connector_operation", json!({"connector": "smtp", "operation": "send_email"})),
        ("create_record", json!({"module": "assets", "data": {"hostname": "x"}, "resolve_picklists": false})),
    ] {
        assert_eq!(site.refused(tool, arguments)["type"], "PermissionError");
    }
}

#[test]
fn absurd_waits_are_refused_before_any_request() {
    let site = Site::new();
    for (tool, arguments) in [
        ("publish", json!({"poll_interval": 0})),
        ("publish", json!({"timeout": -1})),
        ("delete_module", json!({"module": "tasks", "timeout": 1e300})),
        ("investigate_alert", json!({"ref": CRITICAL_ALERT, "wait": true, "timeout": 1e9})),
        ("wait_for_playbook_run", json!({"playbook": "Daily Report", "poll_interval": 1e6})),
    ] {
        assert_eq!(site.refused(tool, arguments)["type"], "ValueError");
    }
    assert_eq!(site.lab.requests().len(), 0);
}
