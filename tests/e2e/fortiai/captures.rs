//! Both files hold replies, and what pyfsr 0.29.0 computed from them.

use super::*;
use crate::support::captures;

fn serve(file: &str) -> Option<(Lab, User, Value)> {
    let mut capture: Value =
        serde_json::from_slice(&std::fs::read(captures("fortiai")?.join(file)).unwrap()).unwrap();
    let responses = capture["responses"].take();
    let lab = Lab::start(move |request: &Request| {
        responses.get(&request.path).map_or_else(|| Reply::empty(501), |body| Reply::json(200, body))
    });
    let user = User::new().fortisoar(&lab).with(&["--toolset", "fortiai"]);
    Some((lab, user, capture["expected"].take()))
}

#[test]
fn investigations_and_metrics_are_those_of_pyfsr() {
    for file in ["worked-example.json", "trace-shapes-8.0.1.json"] {
        let Some((_lab, user, mut expected)) = serve(file) else { return };
        let arguments = json!({"task_id": expected["investigation"]["task_id"], "outputs": true});
        let mut rebuilt = user.call("investigation_trace", arguments).ok();
        let metrics = rebuilt.as_object_mut().unwrap().remove("metrics").unwrap();
        assert_eq!(rebuilt, expected["investigation"], "{file}");
        // JSON does not tell 5 from 5.0.
        let mean = &mut expected["metrics"]["mean_tools_per_question"];
        *mean = json!(mean.as_f64());
        assert_eq!(metrics.to_string(), expected["metrics"].to_string(), "{file}");
    }
}

#[test]
fn the_worked_example_is_priced() {
    let Some((_lab, user, expected)) = serve("worked-example.json") else { return };
    let blended = user.call("investigation_cost", json!({"task_ids": ["T"]})).ok();
    assert_eq!(blended["investigations"][0]["cost_usd"].as_f64(), expected["scores"][0]["cost_usd"].as_f64());
    assert_eq!(blended["investigations"][0]["tokens_by_agent"], expected["metrics"]["tokens_by_agent"]);
    assert_eq!(blended["budget"]["investigations_per_free_month"], 125);

    let rates = json!({"task_ids": ["T"], "input_usd_per_million": 2, "output_usd_per_million": 8});
    let split = user.call("investigation_cost", rates).ok();
    assert_eq!(split["investigations"][0]["cost_usd"], 0.11);
    assert_eq!(split["budget"]["usd_per_investigation"], 0.11);
}
