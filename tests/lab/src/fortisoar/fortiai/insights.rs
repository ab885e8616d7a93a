//! Insights. A query about the weather is infeasible, and one that says "broken" fails when it runs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Task, detail};
use crate::fortisoar::call::{Answer, Call, Object, Outcome, items, merged, object, text};
use crate::fortisoar::records::table::{Field, Kind, Store};
use crate::fortisoar::{State, company, ids};

const SAVED: &str = "insights";
const TOKENS_PER_STEP: u64 = 2700;

#[derive(Default)]
pub struct Insights {
    runs: BTreeMap<String, Task>,
    /// Each plan, and its latest result.
    plans: BTreeMap<String, (Value, Value)>,
}

pub fn add_tables(store: &mut Store) {
    let schema = &mut store.table_mut(SAVED).schema;
    schema.type_name = "Insight".into();
    let owner = Field { default: json!(company::analyst()), ..Field::new("createUser", Kind::Plain) };
    schema.fields = vec![owner];

    store.table_mut("insight_templates").schema.type_name = "InsightTemplate".into();
    for (title, socrole) in [("Open alerts by severity", "SOC Analyst"), ("Time to close", "SOC Manager")] {
        let plan = merged(plan(title), json!({"chain_of_thought": ["Count the alerts"]}));
        store.insert("insight_templates", object(json!({"title": title, "socrole": socrole, "plan": plan})));
    }
}

fn plan(query: &str) -> Value {
    let feasibility = match query.contains("weather") {
        true => json!({
            "status": "infeasible", "reason": "No module holds the weather",
            "clarification_questions": ["Which records do you mean?"],
        }),
        false => json!({"status": "feasible", "reason": "", "clarification_questions": []}),
    };
    json!({
        "objective": query, "chain_of_thought": [], "intent_interpretation": "A count of records",
        "feasibility": feasibility, "entities": [{"module": "alerts"}],
        "steps": [{"id": 1, "agent": "fortisoar-data-access"}, {"id": 2, "agent": "summary"}],
    })
}

pub fn serve(state: &mut State, call: &Call, path: &[&str]) -> Outcome {
    let unknown_task = || detail(404, "Task not found");
    let body = match (call.method, path) {
        ("POST", ["chain_of_thoughts"]) => {
            accept(state, call, &["query", "socrole"])?;
            json!({"chain_of_thought": ["Find the alerts", "Group and count them"]})
        }
        ("POST", ["plan"]) => {
            plan(text(&accept(state, call, &["query", "chain_of_thought", "socrole"])?, "query"))
        }
        ("POST", ["plan", "execute"]) => {
            let body = accept(state, call, &["plan", "socrole"])?;
            execute(state, &body["plan"])?
        }
        ("GET", ["plan", id, "status"]) => {
            return Ok(state.fortiai.insights.runs.get_mut(*id).ok_or_else(unknown_task)?.poll(id));
        }
        ("GET", ["plan", id, "result"]) => {
            return Ok(state.fortiai.insights.runs.get(*id).ok_or_else(unknown_task)?.result());
        }
        ("POST", ["trigger", "schedule"]) => {
            saved(state, text(&call.object()?, "referenceid"))?;
            accept(state, call, &["createUser"])?;
            json!({"message": "The insight was triggered"})
        }
        ("GET", [""]) => state.store.table(SAVED).rows().map(|row| show(state, row)).collect(),
        ("GET", [id]) => show(state, saved(state, id)?),
        ("DELETE", [id]) => {
            saved(state, id)?;
            state.store.delete(SAVED, id);
            json!({"message": "The insight was deleted"})
        }
        _ => return Err(Answer::denied()),
    };
    Ok(Answer::ok(body))
}

/// The body of a request that spends tokens.
fn accept(state: &mut State, call: &Call, required: &[&str]) -> Result<Object, Answer> {
    let body = call.object()?;
    if let Some(key) = required.iter().find(|key| !body.contains_key(**key)) {
        return Err(detail(422, &format!("{key}: Field required")));
    }
    state.fortiai.spend(TOKENS_PER_STEP);
    Ok(body)
}

fn execute(state: &mut State, plan: &Value) -> Result<Value, Answer> {
    if items(&plan["chain_of_thought"]).is_empty() {
        return Err(detail(422, "chain_of_thought should not be empty"));
    }
    let number = state.fortiai.insights.runs.len();
    let [task_id, planid] = ["insight run", "plan"].map(|kind| ids::uuid(&format!("{kind} {number}")));
    let alerts = state.store.table("alerts").rows().count();
    let (status, result) = match plan["objective"].as_str().is_some_and(|query| query.contains("broken")) {
        true => ("failed", json!({"error": "Step 1 failed"})),
        false => {
            let summary = format!("There are {alerts} alerts.");
            let next = ["Look at the Critical alert first"];
            ("completed", json!({"concise_summary": summary, "summary": summary, "next_action_steps": next}))
        }
    };
    let log = json!([{"step": 1, "status": status}]);
    let outcome = json!({"result": result, "execution_log": log, "last_executed": state.clock.iso()});
    let task = Task::new(state, status, outcome);
    state.fortiai.insights.runs.insert(task_id.clone(), task);
    state.fortiai.insights.plans.insert(planid.clone(), (plan.clone(), result));
    Ok(json!({"status": "accepted", "planid": planid, "task_id": task_id}))
}

fn saved<'a>(state: &'a State, id: &str) -> Result<&'a Object, Answer> {
    state.store.table(SAVED).get(id).ok_or_else(|| detail(404, "Insight not found"))
}

fn show(state: &State, row: &Object) -> Value {
    let (plan, result) = state.fortiai.insights.plans.get(text(row, "planid")).cloned().unwrap_or_default();
    json!({
        "insight_id": text(row, "uuid"), "title": text(row, "title"), "query": text(row, "query"), "active": true,
        "planid": text(row, "planid"), "plan": plan, "result": result, "socrole": text(row, "socrole"),
        "scheduleid": null, "createuser": ids::tail(text(row, "createUser")),
    })
}
