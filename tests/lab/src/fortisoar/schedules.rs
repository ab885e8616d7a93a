//! Schedules, whose `id` is another token in every reply.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::call::{Answer, Call, Outcome, merged};
use super::company::playbooks::PLAYBOOKS;
use super::{State, ids, runs};

const CRON_PARTS: [&str; 5] = ["minute", "hour", "day_of_month", "month_of_year", "day_of_week"];

#[derive(Default)]
pub struct Schedules {
    /// A deleted schedule leaves a gap, so that old tokens never name another one.
    rows: Vec<Option<Value>>,
    tokens: HashMap<String, usize>,
}

impl Schedules {
    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.rows.iter().flatten()
    }

    pub fn add(&mut self, schedule: Value) -> Result<usize, Answer> {
        let refuse = |field: &str, why: &str| Err(Answer::new(400, json!({field: [why]})));
        if schedule["name"].as_str().is_none_or(str::is_empty) {
            return refuse("name", "This field is required.");
        }
        if self.all().any(|other| other["name"] == schedule["name"]) {
            return refuse("name", "periodic task with this name already exists.");
        }
        if !CRON_PARTS.iter().all(|part| schedule["crontab"][part].is_string()) {
            return refuse("crontab", "Every part must be given as text.");
        }
        let stock =
            json!({"task": "workflow.tasks.periodic_task", "last_run_at": null, "total_run_count": 0});
        self.rows.push(Some(merged(schedule, stock)));
        Ok(self.rows.len() - 1)
    }

    fn show(&mut self, index: usize) -> Option<Value> {
        let row = self.rows[index].clone()?;
        let token = format!("gAAAAAB{}-_==", &ids::digest(&format!("schedule {}", self.tokens.len()))[..41]);
        self.tokens.insert(token.clone(), index);
        Some(merged(json!({"id": token}), row))
    }

    fn named_by(&self, token: &str) -> Result<usize, Answer> {
        let index = self.tokens.get(token).copied().filter(|&index| self.rows[index].is_some());
        index.ok_or_else(|| Answer::new(404, json!({"detail": "Not found."})))
    }
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let ["api", "wf", "api", "scheduled", rest @ ..] = call.path else { return None };
    let schedules = &mut state.schedules;
    Some(match (call.method, rest) {
        ("GET", [""]) => list(schedules, call),
        ("POST", [""]) => create(schedules, call),
        ("POST", ["trigger-now", ""]) => trigger(state, call),
        ("DELETE", [token, ""]) => schedules.named_by(token).map(|index| {
            schedules.rows[index] = None;
            Answer::no_content()
        }),
        _ => return None,
    })
}

fn list(schedules: &mut Schedules, call: &Call) -> Outcome {
    let (limit, offset) = (call.number("limit", 30)?, call.number("offset", 0)?);
    let rows = (0..schedules.rows.len()).filter_map(|index| schedules.show(index));
    let members = rows.skip(offset).take(limit).collect();
    Ok(Answer::ok(runs::collection(call, "scheduled", members, schedules.all().count(), limit, offset)))
}

fn create(schedules: &mut Schedules, call: &Call) -> Outcome {
    let index = schedules.add(Value::Object(call.object()?))?;
    Ok(Answer::new(201, schedules.show(index).unwrap_or_default()))
}

fn trigger(state: &mut State, call: &Call) -> Outcome {
    let index = state.schedules.named_by(super::call::text(&call.object()?, "id"))?;
    let iri = state.schedules.rows[index].as_ref().map(|schedule| &schedule["kwargs"]["wf_iri"]);
    // The trigger is asynchronous, so a schedule whose playbook is missing is acknowledged too.
    if let Some(playbook) = PLAYBOOKS.iter().find(|playbook| iri == Some(&json!(playbook.iri()))) {
        state.runs.start(playbook, None, state.clock);
    }
    Ok(Answer::message(200, "The schedule was triggered."))
}
