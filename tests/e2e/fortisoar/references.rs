use fortitape_lab::fortisoar::CRITICAL_ALERT;
use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};
use serde_json::json;

use super::Site;

const UUID: &str = "00000000-0000-4000-8000-000000000000";
const PIECES: &[&str] = &[
    "",
    "/",
    ":",
    ".",
    "..",
    "?",
    "#",
    "*",
    " ",
    "\n",
    "\\",
    "%2f",
    "%2e",
    "/api/",
    "/api/3/",
    "alerts",
    "alerts:",
    "/api/3/alerts/",
    "incidents",
    "delete",
    "integration/connectors/3/",
    "?$limit=1",
    UUID,
    UUID,
    UUID,
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..4).prop_map(|pieces| pieces.concat())
}

#[test]
fn no_reference_makes_a_delete_reach_past_one_record() {
    let site = Site::new();
    let mut runner = TestRunner::deterministic();
    let strategy = (prop_oneof![Just("alerts".to_owned()), text()], text());
    let reported =
        [("incidents", "incidents:"), ("alerts", "/api/integration/connectors/3/"), ("delete", "alerts")];
    let cases = (0..600)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .chain(reported.map(|(module, reference)| (module.to_owned(), reference.to_owned())));
    let calls: Vec<_> = cases
        .map(|(module, reference)| ("delete_record", json!({"module": module, "ref": reference})))
        .collect();

    let results = site.run(&calls);

    let deletes: Vec<_> =
        site.lab.requests().into_iter().filter(|request| request.method == "DELETE").collect();
    assert!(deletes.len() > 5, "too few of the cases were valid");
    for request in &deletes {
        let segments = request.segments();
        assert!(
            matches!(&segments[..], [api, three, _, id] if api == "api" && three == "3" && id == UUID),
            "{request:?}"
        );
        assert_eq!(request.raw_query, "");
    }
    // The tool itself refuses the rest, whatever a host's policy might have caught.
    let refused = results.iter().filter(|result| result["error"]["type"] == "ValueError").count();
    let denied_by_host = results.iter().filter(|result| result["error"]["type"] == "NotAllowed").count();
    assert_eq!((refused + deletes.len(), denied_by_host), (calls.len(), 0));
    assert!(site.soar.record("alerts", CRITICAL_ALERT).is_some());
}

#[test]
fn no_id_leaves_its_place_in_a_path() {
    let site = Site::new();
    for id in ["", "..", "1/retry", "../../../import/1"] {
        for (tool, arguments) in [
            ("get_playbook_run", json!({"run_pk": id})),
            ("get_investigation_result", json!({"task_id": id})),
            ("investigate_alert", json!({"ref": id})),
            ("set_step_timeout", json!({"step": id, "operation_timeout": 5})),
            ("default_connector_config", json!({"connector": id, "version": "1.0.0"})),
            ("search_records", json!({"module": id})),
        ] {
            assert_eq!(site.refused(tool, arguments)["type"], "ValueError", "{tool} {id}");
        }
    }
    assert_eq!(site.lab.requests().len(), 0);

    site.error("get_playbook_run", json!({"run_pk": "1?a=b#c"}));
    assert_eq!(site.lab.requests()[0].segments()[4], "1?a=b#c");
}
