//! What an alert's investigation asks and calls. 8.0.1 traces all of it; 8.0.0 logs the LLM's part.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::has_traces;
use super::recording::{Trace, message};
use crate::fortisoar::call::{Object, object, text};
use crate::fortisoar::records::table::{Field, Kind, Store};
use crate::fortisoar::{State, ids};

const LOG: &str = "llm_activity_logs";
/// The store cuts an agent's input to this many characters.
const PREVIEW: usize = 200;

#[derive(Clone)]
pub struct Question {
    /// The agent's label.
    pub agent: String,
    pub question: String,
    pub answer: String,
    pub evidence: String,
    pub calls: Vec<ToolUse>,
}

#[derive(Clone)]
pub struct ToolUse {
    pub by: Chooser,
    /// Without one, the call is refused.
    pub server: Option<String>,
    pub tool: String,
    pub args: Value,
    pub result: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Chooser {
    Code,
    Llm,
}

pub fn add_log(store: &mut Store) {
    let schema = &mut store.table_mut(LOG).schema;
    schema.type_name = "LlmActivityLog".into();
    schema.fields = vec![
        Field::new("correlationID", Kind::Plain),
        Field { searchable: true, ..Field::new("prompt", Kind::Plain) },
    ];
}

/// As many as the settings ask for; after the sixth they repeat.
pub fn questions(state: &State, alert: &Object) -> Vec<Question> {
    use Chooser::{Code, Llm};
    let or = |key, otherwise| Some(text(alert, key)).filter(|value| !value.is_empty()).unwrap_or(otherwise);
    let (host, peer) = (or("computerName", "the host"), or("destinationIp", "192.0.2.1"));
    let call = |by, server: &str, tool: &str, args, result| {
        let server = (!server.is_empty()).then(|| server.to_owned());
        ToolUse { by, server, tool: tool.into(), args, result }
    };
    let ask = |agent: &str, question, answer: &str, calls: Vec<ToolUse>| {
        let evidence = calls.last().map_or_else(String::new, |call| format!("See {}.", call.tool));
        Question { agent: agent.into(), question, answer: answer.into(), evidence, calls }
    };
    let (on_host, on_peer) = (json!({"host": host}), json!({"value": peer}));
    let listed = peer == "203.0.113.66";
    let script = [
        ask(
            "Threat Intelligence Provider",
            format!("Is {peer} known to be malicious?"),
            if listed { "Yes" } else { "No" },
            vec![
                call(Code, "SOC Framework", "get_indicators", on_peer.clone(), json!([{"value": peer}])),
                call(Llm, "Threat Intel", "lookup_ip", on_peer.clone(), json!({"listed": listed})),
            ],
        ),
        ask(
            "Query Endpoint",
            format!("Which process on {host} connects to {peer}?"),
            "updater.exe, unsigned",
            vec![
                call(Llm, "EDR", "list_connections", on_host.clone(), json!([{"process": "updater.exe"}])),
                call(Llm, "EDR", "get_process", json!({"name": "updater.exe"}), json!({"signed": false})),
            ],
        ),
        ask(
            "Query SIEM",
            format!("Has any other host contacted {peer}?"),
            "No",
            vec![
                call(Llm, "SIEM", "search_events", on_peer.clone(), json!({"hosts": [host]})),
                call(Code, "", "hunt_ioc_siem", on_peer, Value::Null),
            ],
        ),
        ask(
            "Asset Enrichment",
            format!("How critical is {host}?"),
            "High",
            vec![call(Llm, "Asset Inventory", "get_asset", on_host.clone(), json!({"criticality": "High"}))],
        ),
        ask(
            "Query ITSM",
            format!("Is there an approved change for {host}?"),
            "No information available",
            vec![call(Code, "SOC Framework", "search_changes", on_host, json!([]))],
        ),
        ask(
            "Organization Context",
            format!("Is \"{peer}\" an approved service?"),
            "No information available",
            vec![],
        ),
    ];
    script.into_iter().cycle().take(state.settings.investigation_questions).collect()
}

pub fn investigate(state: &mut State, task_id: &str, alert: &Object, questions: &[Question]) {
    let mut root = Trace::begin(task_id, "Alert Investigation", json!({"input_data": alert}), state.clock.0);
    root.llm(&[message("user", "Plan the investigation")], None, 6000);
    let planned = root.root().end;
    let mut finished = Vec::new();
    // Three agents work at a time.
    let mut lanes = [planned; 3];
    for (number, question) in questions.iter().enumerate() {
        let lane = &mut lanes[number % 3];
        let mut run = answer(&ids::uuid(&format!("{task_id} run {number}")), question, *lane);
        run.parent = Some(task_id.into());
        *lane = run.root().end;
        finished.push((run, question));
    }
    root.spans[0].end = lanes.into_iter().max().unwrap_or(planned);
    root.llm(&[message("user", "Give the verdict")], None, 9000);
    root.finish(state, json!({}));
    for (run, question) in finished {
        let output = json!({"answer": question.answer, "evidence": question.evidence, "confidence": "90%"});
        run.finish(state, output);
    }
    if !has_traces(state) {
        log(&mut state.store, task_id, text(alert, "uuid"), questions);
    }
}

fn answer(id: &str, question: &Question, start: Timestamp) -> Trace {
    // Long enough to be cut short, for the questions with several calls.
    let repeats = 4 * question.calls.len();
    let input =
        json!({"question": question.question, "background": "Synthetic background. ".repeat(repeats)});
    let length = PREVIEW.max(question.question.len() + 40);
    let preview: String = input.to_string().chars().take(length).collect();
    let mut run = Trace::begin(id, &question.agent, json!({"input_data": {"preview": preview}}), start);
    run.masking();
    let mut messages = vec![message("user", &question.question)];
    for call in &question.calls {
        if call.by == Chooser::Llm {
            run.llm(&messages, Some(&call.tool), 1000 * messages.len() as u64);
            messages.push(message("tool", &call.result.to_string()));
        }
        run.tool(call);
    }
    run.llm(&messages, None, 1000 * messages.len() as u64);
    run
}

fn log(store: &mut Store, task_id: &str, alert: &str, questions: &[Question]) {
    for question in questions {
        let picks = question.calls.iter().filter(|call| call.by == Chooser::Llm);
        let picks = picks.map(|call| json!({"tool_name": call.tool, "tool_args": call.args}));
        for (number, response) in picks.chain([json!({"content": question.answer})]).enumerate() {
            // The appliance stores both forms.
            let response = if number == 0 { response.to_string().into() } else { response };
            let record = json!({
                "correlationID": task_id, "title": question.agent, "modelName": "example-small", "latencyMs": 850,
                "prompt": format!("Alert {alert}: {}", question.question), "response": response,
            });
            store.insert(LOG, object(record));
        }
    }
}
