//! The Content Hub, which offers one connector: a made-up `openai`.

use serde_json::{Value, json};

use super::string;
use crate::fortisoar::call::{Answer, Call, Outcome, items};
use crate::fortisoar::{SELF_AGENT, State, ids};

const NAME: &str = "openai";
const VERSION: &str = "3.1.0";

#[derive(Default)]
pub struct Hub {
    is_installed: bool,
    polls: u32,
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let hub = &mut state.ai_admin.hub;
    let job_id = ids::uuid("hub import");
    let job = |status| json!({"@id": ids::iri("import_jobs", &job_id), "uuid": job_id, "status": status});
    let body = || call.object().ok().map(Value::Object);
    Some(Ok(Answer::ok(match (call.method, call.path) {
        ("POST", ["api", "query", "solutionpacks"]) => {
            let installed_only =
                items(&body()?["filters"]).iter().any(|filter| filter["field"] == "installed");
            let is_found = NAME.contains(call.param("$search").unwrap_or_default())
                && (hub.is_installed || !installed_only);
            let row =
                json!({"name": NAME, "version": VERSION, "type": "connector", "installed": hub.is_installed});
            json!({"hydra:member": Vec::from_iter(is_found.then_some(row)), "hydra:totalItems": u8::from(is_found)})
        }
        ("POST", ["api", "3", "solutionpacks", "install"])
            if body()? == json!({"name": NAME, "version": VERSION}) =>
        {
            if !std::mem::replace(&mut hub.is_installed, true) {
                state.connectors.install(SELF_AGENT, info());
            }
            json!({"name": NAME, "version": VERSION, "importJob": job("import in progress")})
        }
        ("GET", ["api", "3", "import_jobs", id]) if *id == job_id => {
            hub.polls += 1;
            job(if hub.polls > state.settings.import_polls {
                "Import Complete"
            } else {
                "import in progress"
            })
        }
        ("POST", ["api", "integration", "execute", ""]) if state.settings.llm_has_no_credit => {
            let operation = body().filter(|body| body["connector"] == NAME)?["operation"].clone();
            json!({"operation": string(&operation), "status": "Failed", "message": "insufficient_quota", "data": null})
        }
        _ => return None,
    })))
}

fn info() -> Value {
    let text = |name: &str| json!({"name": name, "title": name, "type": "text", "required": true});
    let azure = ["api_base", "deployment_id", "api_version"].map(text);
    let fields = json!([
        {"name": "apiKey", "title": "API key", "type": "password", "required": true},
        {"name": "model", "title": "Model", "type": "select", "required": true, "options": ["GPT-4.1", "GPT-5"]},
        {"name": "api_type", "title": "Use Azure", "type": "checkbox", "value": false, "onchange": {"true": azure}},
    ]);
    let complete =
        json!({"operation": "agent_chat_completions", "title": "Chat", "parameters": [text("messages")]});
    json!({
        "name": NAME, "label": "OpenAI (synthetic)", "version": VERSION, "configuration": {"fields": fields},
        "operations": [complete],
    })
}
