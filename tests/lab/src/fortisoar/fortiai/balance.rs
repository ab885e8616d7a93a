//! The FortiAI proxy connector, and the balance that it reports.

use serde_json::{Value, json};

use crate::fortisoar::call::{Answer, Call, Outcome, text};
use crate::fortisoar::{SELF_AGENT, State, ids};

const PROXY: &str = "fortinet-fortiai-proxy";
const VERSION: &str = "2.0.0";
const OPERATION: &str = "get_token_balance_info";
const ENTITLED: u64 = 5_000_000;
const TOP_UP: u64 = 500_000;

pub fn install_proxy(state: &mut State) {
    let info = json!({
        "name": PROXY, "label": "FortiAI Proxy", "version": VERSION, "configuration": {"fields": []},
        "operations": [{"operation": OPERATION, "title": "Get token balance", "parameters": []}],
    });
    let install = state.connectors.install(SELF_AGENT, info);
    let configuration = json!({"connector": install, "name": "default", "default": true, "config": {}});
    state.connectors.save(&configuration, None).expect("a valid configuration");
    let config = json!({"connector_name": PROXY, "connector_config_id": configuration_id(state)});
    let profile = |(number, name, model): (u32, &str, &str)| {
        json!({
            "uuid": ids::uuid(&format!("llm {number}")), "name": name, "isdefault": number == 1, "active": true,
            "provider": "fortisoar", "modelname": model, "apikey": null, "baseurl": null, "config": config,
        })
    };
    state.llm_profiles =
        [(1, "Low Reasoning", "example-small"), (2, "High Reasoning", "example-large")].map(profile).into();
}

fn configuration_id(state: &State) -> Value {
    state.connectors.revealed(PROXY, "default").unwrap_or_default()["config_id"].clone()
}

pub fn is_balance_request(path: &[&str], body: &[u8]) -> bool {
    path == ["api", "integration", "execute", ""]
        && serde_json::from_slice::<Value>(body)
            .is_ok_and(|body| body["connector"] == PROXY && body["operation"] == OPERATION)
}

pub fn serve(state: &State, call: &Call) -> Outcome {
    let body = call.object()?;
    if text(&body, "version") != VERSION || configuration_id(state) != text(&body, "config") {
        return Err(Answer::message(400, "Could not find a configuration matching the request"));
    }
    let spent = state.fortiai.tokens_spent;
    let data = json!({
        "entitled_tokens": ENTITLED, "remain_tokens": ENTITLED.saturating_sub(spent),
        "entitled_topup_tokens": TOP_UP, "remain_topup_tokens": TOP_UP.saturating_sub(spent.saturating_sub(ENTITLED)),
        "account_id": 1_000_001, "sn": "SYNTHETIC0000001", "type": "DEVICE_LEVEL",
    });
    Ok(Answer::ok(json!({"operation": OPERATION, "status": "Success", "message": "", "data": data})))
}
