//! FortiAI's LLM profiles and registered MCP servers.

use serde_json::{Value, json};

use super::State;
use super::call::{Answer, Call, Object, Outcome};

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let body = match (call.method, call.path) {
        ("GET", ["api", "ai", "llm", "config"]) => json!(state.llm_profiles),
        // An appliance may list no more than id and name. The lab adds the rest to give masking its worst case.
        ("GET", ["api", "ai", "mcp"]) => {
            let entry = |server: &Object| {
                json!({
                    "id": server["uuid"], "name": server.get("name"),
                    "url": server.get("url"), "authentication": server.get("authentication"),
                })
            };
            state.store.table("mcp_configurations").rows().map(entry).collect::<Value>()
        }
        _ => return None,
    };
    Some(Ok(Answer::ok(body)))
}
