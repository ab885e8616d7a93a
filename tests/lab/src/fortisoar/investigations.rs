//! FortiAI's alert investigations. One moves on with each status request.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::ai_admin::investigator;
use super::call::{Answer, Call, Object, Outcome, merged};
use super::company::verdict;
use super::fortiai::story;
use super::{State, ids};

const PHASES: [&str; 9] = [
    "normalization",
    "context_enrichment",
    "hypothesis",
    "investigation_plan",
    "investigation_execution",
    "key_finding",
    "hypothesis_evaluation",
    "verdict",
    "next_action",
];

struct Investigation {
    alert: Object,
    /// In place of the usual one.
    summary: Option<Value>,
    polls: u32,
    status: &'static str,
}

#[derive(Default)]
pub struct Investigations(BTreeMap<String, Investigation>);

/// Leaves task ids that it does not know to later routes.
pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let tasks = &mut state.investigations.0;
    match (call.method, call.path) {
        ("POST", ["api", "ai", "triage", "alert"]) => Some(call.object().map(|alert| start(state, alert))),
        ("GET", ["api", "ai", "agents", task_id, "status"]) => {
            let task = tasks.get_mut(*task_id)?;
            task.polls += 1;
            task.status = match task.status {
                ended @ ("completed" | "failed") => ended,
                _ if task.polls <= state.settings.investigation_polls.min(1) => "pending",
                _ if task.polls <= state.settings.investigation_polls => "inprogress",
                _ if state.settings.investigations_fail => "failed",
                _ => "completed",
            };
            Some(Ok(Answer::ok(json!({"task_id": task_id, "status": task.status}))))
        }
        ("GET", ["api", "ai", "agents", task_id, "result"]) => {
            Some(Ok(Answer::ok(tasks.get(*task_id)?.result())))
        }
        _ => None,
    }
}

fn start(state: &mut State, alert: Object) -> Answer {
    let task_id = ids::uuid(&format!("investigation {}", state.investigations.0.len()));
    let (questions, summary) = investigator::investigate(state, &alert, state.investigations.0.len()).unzip();
    let questions = questions.unwrap_or_else(|| story::questions(state, &alert));
    story::investigate(state, &task_id, &alert, &questions);
    state
        .investigations
        .0
        .insert(task_id.clone(), Investigation { alert, summary, polls: 0, status: "pending" });
    Answer::ok(json!({"task_id": task_id, "status": "pending"}))
}

impl Investigation {
    fn result(&self) -> Value {
        let done = match self.status {
            "pending" => 0,
            "completed" => PHASES.len(),
            _ => PHASES.len() / 2,
        };
        let phase = |(index, name): (usize, &&str)| {
            let status = match index.cmp(&done) {
                std::cmp::Ordering::Less => "completed",
                std::cmp::Ordering::Equal => self.status,
                std::cmp::Ordering::Greater => "pending",
            };
            json!({"data": {"message": name.replace('_', " ")}, "state": name, "status": status})
        };
        let findings = match self.status {
            "completed" if self.summary.is_some() => json!({"summary": self.summary}),
            "completed" => verdict::of(&self.alert),
            _ => json!({"data": {}, "summary": null, "hypotheses": [], "playbook": {}, "logs": []}),
        };
        merged(findings, json!({"phases": PHASES.iter().enumerate().map(phase).collect::<Value>()}))
    }
}
