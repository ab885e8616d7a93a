//! The four assistants. Each insists on the ids of its last answer, so that a client that drops one fails.

use serde_json::{Value, json};

use super::agents::Ending;
use crate::fortisoar::call::{Object, merged, text};
use crate::fortisoar::clock::Clock;
use crate::fortisoar::{Settings, State, ids};

const DAY: i64 = 86_400;
const FILES: &str = r#"Here are the files.

**info.json**
```json
{"name": "example-lookup", "label": "Example Lookup", "version": "1.0.0", "configuration": {"fields": []},
 "operations": [{"operation": "lookup", "title": "Look up", "parameters": []}]}
```

**connector.py**
```python
from connectors.core.connector import Connector

from .operations import lookup


class ExampleLookup(Connector):
    def execute(self, config, operation, params, **kwargs):
        return lookup(params)
```

**operations.py**
```python
def lookup(params):
    return {"found": False}
```
"#;

#[derive(Default)]
pub struct Conversation {
    turns: u32,
    last_response: String,
    paused: Option<Pause>,
}

struct Pause {
    request_id: String,
    /// The host that awaits approval. Without one, the question was which host.
    host: Option<String>,
}

struct Turn<'a> {
    task_id: &'a str,
    question: &'a str,
    input: &'a Object,
    clock: Clock,
}

pub fn turn(state: &mut State, agent: &str, session: Option<&str>, task_id: &str, input: &Object) -> Ending {
    let conversation = state.fortiai.conversations.entry(session.unwrap_or(task_id).into()).or_default();
    if text(input, "previous_response_id") != conversation.last_response {
        return Ending::failed("previous_response_id is not that of the last answer in this session");
    }
    let turn = Turn { task_id, question: text(input, "question"), input, clock: state.clock };
    let mut ending = match agent {
        "orchestrator" => orchestrate(conversation, &turn, &state.settings),
        "playbook-generator" => design(conversation, &turn, &state.settings),
        "connector-generation" if turn.question.to_lowercase().contains("show") => said(FILES, 5500),
        "connector-generation" => said("I have drafted the connector. Ask me to show the files.", 5500),
        _ => said(
            &format!("This is answer {} of our chat. One alert is Critical.", conversation.turns + 1),
            1500,
        ),
    };
    if ending.status != "failed" {
        conversation.turns += 1;
        conversation.last_response = format!("resp_{}", &ids::digest(task_id)[..12]);
        ending.result["response_id"] = json!(conversation.last_response);
    }
    ending
}

fn said(answer: &str, prompt_tokens: u64) -> Ending {
    Ending { status: "completed", result: json!({"answer": answer}), prompt_tokens }
}

/// It can isolate a host: it asks which, unless the request names one, and then for approval.
fn orchestrate(conversation: &mut Conversation, turn: &Turn, settings: &Settings) -> Ending {
    if settings.orchestrator_reads_raw_query && !turn.input.contains_key("raw_query") {
        return Ending::failed("raw_query: Field required");
    }
    let resumed = text(turn.input, "request_id");
    let paused = conversation.paused.take_if(|pause| pause.request_id == resumed);
    if paused.is_none() && !resumed.is_empty() {
        return Ending::failed(json!({"code": "already_resumed", "detail": "That request is not paused"}));
    }
    let request_id = if paused.is_some() { resumed.into() } else { ids::uuid(turn.task_id) };
    let wants_isolation = paused.is_some() || turn.question.to_lowercase().contains("isolate");
    let named = turn.question.split([' ', '.', ',']).find(|word| word.contains("-ws-")).map(String::from);
    let (status, details) = match (paused.and_then(|pause| pause.host), turn.question) {
        (Some(host), "approve") => {
            let actions = json!([{"action": "isolate_host", "target": host, "status": "success"}]);
            ("success", json!({"answer": format!("{host} is isolated."), "actions_taken": actions}))
        }
        (Some(_), "deny") => ("denied", json!({"answer": "Nothing was done.", "actions_taken": []})),
        _ if !wants_isolation => ("success_no_action", json!({"answer": "That needs no action."})),
        (awaited, _) => {
            let host = awaited.or(named);
            let pause = pause(host.as_deref(), turn);
            conversation.paused = Some(Pause { request_id: request_id.clone(), host });
            pause
        }
    };
    let result =
        merged(json!({"status": status, "request_id": request_id, "created_at": turn.clock.iso()}), details);
    // The task itself knows only some of the outcomes.
    let status = if matches!(status, "success" | "awaiting_approval") { status } else { "completed" };
    Ending { status, result, prompt_tokens: 4000 }
}

fn pause(host: Option<&str>, turn: &Turn) -> (&'static str, Value) {
    let (status, kind, expected, question, options) = match host {
        Some(host) => {
            let question = format!("Isolate {host} from the network?");
            ("awaiting_approval", "approval", "decision", question, ["approve", "deny"])
        }
        None => {
            let question = "Which host do you mean?".to_owned();
            ("needs_clarification", "clarification", "entity", question, ["fin-ws-07", "fin-ws-08"])
        }
    };
    let pending = json!({
        "pause_id": ids::uuid(&format!("pause {}", turn.task_id)), "type": kind, "question": question,
        "expected_type": expected, "expires_at": turn.clock.plus(DAY).iso(), "round": 1,
        "options": options.map(|value| json!({"label": value, "value": value, "kind": expected})),
    });
    (status, json!({"answer": null, "pending": pending}))
}

/// It asks one question, then gives an outline, from which it generates steps.
fn design(conversation: &Conversation, turn: &Turn, settings: &Settings) -> Ending {
    let context = turn.input.get("context").unwrap_or(&Value::Null);
    let outline = json!({"outline": ["Start", "Look up the address", "Block it"], "revision": 1});
    if context["pageName"] != "main.playbookDetail" {
        return Ending::failed("pageName should not be empty");
    }
    let (result, prompt_tokens) = match turn.question {
        "generate steps" if context["playbook_context"] != outline => {
            return Ending::failed("playbook_context: Field required");
        }
        "generate steps" if settings.step_generation_fails => {
            return Ending {
                prompt_tokens: 100_000,
                ..Ending::failed("The model's output is not valid JSON")
            };
        }
        "generate steps" => {
            let steps = ["Start", "Look up the address", "Block it"].map(|name| json!({"stepName": name}));
            (json!({"answer": "Three steps are ready.", "playbook_steps": steps}), 300_000)
        }
        _ if conversation.turns == 0 => {
            (json!({"answer": "Which module should start it?", "is_user_input_needed": true}), 3000)
        }
        _ => {
            let answer = "1. Start\n2. Look up the address\n3. Block it";
            (json!({"answer": answer, "is_user_input_needed": false, "playbook_context": outline}), 3000)
        }
    };
    Ending { status: "completed", result, prompt_tokens }
}
