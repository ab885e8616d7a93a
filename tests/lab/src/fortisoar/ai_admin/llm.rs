//! LLM profiles.

use serde_json::{Value, json};

use super::{detail, string};
use crate::fortisoar::call::{Answer, Call, Outcome};
use crate::fortisoar::{SECRET_PREFIX, State, ids};

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let ["api", "ai", "llm", path @ ..] = call.path else { return None };
    let profiles = &mut state.llm_profiles;
    let find =
        |uuid: &str| profiles.iter().find(|it| it["uuid"] == uuid).ok_or_else(|| detail(404, "Not found"));
    Some(match (call.method, path) {
        ("GET", ["config"]) => Ok(Answer::ok(json!(profiles))),
        ("GET", ["config", uuid]) => find(uuid).cloned().map(Answer::ok),
        ("GET", ["config", uuid, "verify"]) => find(uuid).and_then(|profile| verify(profile, call)),
        ("POST", ["config"]) => save(profiles, call),
        ("GET", ["allowed-providers"]) => Ok(Answer::ok(json!([{
            "uuid": ids::uuid("proxy"), "name": "fortinet-fortiai-proxy", "label": "FortiAI Proxy", "version": "2.0.0",
        }]))),
        _ => Err(Answer::denied()),
    })
}

fn verify(profile: &Value, call: &Call) -> Outcome {
    if call.param("model_id").is_none() {
        return Err(Answer::new(
            422,
            json!({"detail": [{"loc": ["query", "model_id"], "msg": "Field required"}]}),
        ));
    }
    match string(&profile["apikey"]) {
        _ if profile["provider"] != "openai" => Err(detail(500, "Internal Server Error")),
        key if key.starts_with(SECRET_PREFIX) => Ok(Answer::ok(json!({"status": "success"}))),
        _ => Err(detail(400, "Incorrect API key provided")),
    }
}

/// Each profile replaces the stored one whole.
fn save(profiles: &mut Vec<Value>, call: &Call) -> Outcome {
    let given: Vec<Value> =
        serde_json::from_slice(call.bytes).map_err(|_| detail(422, "Input should be a valid list"))?;
    for profile in &given {
        if !profile["uuid"].is_string()
            || profiles.iter().any(|it| it["name"] == profile["name"] && it["uuid"] != profile["uuid"])
        {
            return Err(detail(500, "Internal Server Error"));
        }
        for other in profiles.iter_mut().filter(|_| profile["isdefault"] == true) {
            other["isdefault"] = false.into();
        }
        match profiles.iter_mut().find(|it| it["uuid"] == profile["uuid"]) {
            Some(stored) => *stored = profile.clone(),
            None => profiles.push(profile.clone()),
        }
    }
    Ok(Answer::ok(given.into()))
}
