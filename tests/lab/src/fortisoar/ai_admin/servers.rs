//! Registered MCP servers, and the appliance's own. Of all their addresses, only the stub's is contacted.

use serde_json::{Value, json};

use super::{detail, string};
use crate::fortisoar::auth::Identity;
use crate::fortisoar::call::{Answer, Call, Object, Outcome, items, text};
use crate::fortisoar::{SECRET_PREFIX, State};

const TABLE: &str = "mcp_configurations";

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let rows = || state.store.table(TABLE).rows();
    Some(match (call.method, call.path) {
        // An appliance may list no more than id and name. The lab adds the rest to give masking its worst case.
        ("GET", ["api", "ai", "mcp"]) => {
            let entry = |server: &Object| {
                json!({
                    "id": server["uuid"], "name": server.get("name"),
                    "url": server.get("url"), "authentication": server.get("authentication"),
                })
            };
            Ok(Answer::ok(rows().map(entry).collect()))
        }
        ("GET", ["api", "ai", "mcp", "status"]) => {
            let registrations: Vec<Object> = rows().cloned().collect();
            registrations.iter().map(|row| status(state, call, row)).collect::<Result<_, _>>().map(Answer::ok)
        }
        ("POST", ["api", "ai", "mcp", "validate"]) => call.object().and_then(|server| {
            let authentication = server.get("authentication").filter(|it| it.is_object());
            let authentication =
                authentication.ok_or_else(|| detail(422, "authentication should be an object"))?;
            Ok(Answer::ok(match tools(state, call, text(&server, "url"), authentication) {
                Ok(tools) => json!({"valid": true, "tools": tools, "message": "Connected"}),
                Err(message) => json!({"valid": false, "tools": [], "message": message}),
            }))
        }),
        ("POST", ["api", "3", TABLE]) if text(&call.object().ok()?, "type").is_empty() => {
            Err(Answer::error(400, "ValidationException", "type: This value should not be blank."))
        }
        ("POST", ["mcp", "utility", ""]) => built_in(call),
        _ => return None,
    })
}

/// One record whose `authentication` is not JSON text fails the whole route.
fn status(state: &mut State, call: &Call, row: &Object) -> Result<Value, Answer> {
    let authentication: Value = serde_json::from_str(text(row, "authentication"))
        .map_err(|_| detail(500, "Internal Server Error"))?;
    let error = tools(state, call, text(row, "url"), &authentication).err();
    Ok(json!({"uuid": row["uuid"], "name": row.get("name"), "valid": error.is_none(), "error": error}))
}

fn tools(state: &mut State, call: &Call, url: &str, authentication: &Value) -> Result<Vec<Value>, String> {
    let mut secrets =
        ["value", "password", "client_secret"].into_iter().filter_map(|key| authentication[key].as_str());
    if let Some(wrong) = secrets.find(|secret| !secret.starts_with(SECRET_PREFIX)) {
        return Err(format!("401 Unauthorized for the credential {wrong}"));
    }
    if authentication["type"] == "FSR" && call.identity != Identity::User {
        return Err("401 Unauthorized".into());
    }
    if url.contains("down.example.com") {
        return Err("All connection attempts failed".into());
    }
    match state.ai_admin.stub.ask(url, "tools/list", json!({})) {
        Some(listing) => Ok(items(&listing?["tools"]).to_vec()),
        None => Ok(vec![json!({"name": "lookup_asset", "description": "Find an asset"})]),
    }
}

fn built_in(call: &Call) -> Outcome {
    if call.identity != Identity::User {
        return Err(detail(401, "Unauthorized"));
    }
    let message = Value::Object(call.object()?);
    let result = match string(&message["method"]) {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "utility", "version": "1.0.0"},
        }),
        "tools/list" => {
            json!({"tools": [{"name": "get_current_datetime", "inputSchema": {"type": "object"}}]})
        }
        "tools/call" => {
            let envelope = json!({"status": "success", "result": crate::fortisoar::START, "error": null});
            json!({"content": [{"type": "text", "text": envelope.to_string()}]})
        }
        _ => return Ok(Answer::new(202, Value::Null)),
    };
    Ok(Answer::ok(json!({"jsonrpc": "2.0", "id": message["id"], "result": result})))
}
