//! Listing agents and running them.

use serde_json::{Value, json};

use super::recording::{Trace, message};
use super::{Task, conversations, detail, has_traces};
use crate::fortisoar::call::{Answer, Call, Object, Outcome, text};
use crate::fortisoar::{State, ids};

/// What a run comes to.
pub struct Ending {
    pub status: &'static str,
    pub result: Value,
    pub prompt_tokens: u64,
}

impl Ending {
    pub fn failed(error: impl Into<Value>) -> Self {
        Self { status: "failed", result: json!({"error": error.into()}), prompt_tokens: 0 }
    }
}

pub fn route(state: &mut State, call: &Call, path: &[&str]) -> Option<Outcome> {
    let ai = &mut state.fortiai;
    let missing = || detail(404, "Task not found");
    Some(match (call.method, path) {
        ("GET", ["agent", ""]) => {
            let spelt = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            let passes = |agent: &&Value| {
                call.query.iter().all(|(key, wanted)| spelt(&agent[key]).eq_ignore_ascii_case(wanted))
            };
            Ok(Answer::ok(ai.agents.iter().filter(passes).cloned().collect()))
        }
        ("GET", ["agent", name, version]) if *name != "config" => {
            let found = ai.agents.iter().find(|agent| agent["name"] == *name && agent["version"] == *version);
            found.cloned().map(Answer::ok).ok_or_else(|| detail(404, "Agent not found"))
        }
        ("POST", ["agents", name, "trigger"]) => trigger(state, call, name),
        ("GET", ["agents", id, "status"]) => {
            ai.tasks.get_mut(*id).map(|task| task.poll(id)).ok_or_else(missing)
        }
        ("GET", ["agents", id, "result"]) => ai.tasks.get(*id).map(Task::result).ok_or_else(missing),
        _ => return None,
    })
}

fn trigger(state: &mut State, call: &Call, name: &str) -> Outcome {
    let input = call.object()?;
    let agent = state.fortiai.agents.iter().find(|agent| agent["name"] == name && agent["active"] == true);
    let is_assistant = |agent: &Value| agent["category"] == "Assistant";
    let agent = agent.filter(|agent| has_traces(state) || !is_assistant(agent) || name == "conversation");
    let agent = agent.ok_or_else(|| detail(404, "Agent not found"))?.clone();

    let task_id = ids::uuid(&format!("task {}", state.fortiai.tasks.len()));
    let ending = match fault(state, &agent, &input) {
        Some(fault) => Ending::failed(fault),
        None if is_assistant(&agent) => conversations::turn(state, name, call.chat_session, &task_id, &input),
        None => answer(&agent),
    };
    let label = agent["label"].as_str().unwrap_or(name);
    let mut trace = Trace::begin(&task_id, label, json!({"input_data": input}), state.clock.0);
    trace.session = call.chat_session.map(String::from);
    if ending.prompt_tokens > 0 {
        trace.llm(&[message("user", text(&input, "question"))], None, ending.prompt_tokens);
    }
    trace.spans[0].error = (ending.status == "failed").then(|| ending.result["error"].to_string());
    trace.finish(state, ending.result.clone());
    let task = Task::new(state, ending.status, ending.result);
    state.fortiai.tasks.insert(task_id.clone(), task);
    Ok(Answer::ok(json!({"task_id": task_id, "status": "pending"})))
}

/// A bad input is accepted, and then fails the task. Two agents need a key that they do not publish.
fn fault(state: &State, agent: &Value, input: &Object) -> Option<String> {
    let published = agent["inputformat"].as_object().into_iter().flatten();
    let required = published.filter(|(_, entry)| entry["required"] == true).map(|(key, _)| key.as_str());
    let unpublished = match agent["name"].as_str() {
        Some("task-planner") => Some("chain_of_thought"),
        Some("conversation") if !has_traces(state) => Some("user_id"),
        _ => None,
    };
    required.chain(unpublished).find_map(|key| match input.get(key) {
        None => Some(format!("{key}: Field required")),
        Some(value) => (value.is_null() || value == "").then(|| format!("{key} should not be empty")),
    })
}

fn answer(agent: &Value) -> Ending {
    let result = match agent["category"].as_str() {
        Some("Insight") => json!({"data": {"value": 13}}),
        _ => json!({
            "answer": "Yes", "evidence": "One synthetic source agrees.", "confidence": "95%", "logs": [], "phases": [],
        }),
    };
    Ending { status: "completed", result, prompt_tokens: 2000 }
}
