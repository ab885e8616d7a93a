//! The FortiAI tools and commands against the lab, and against the synthetic traces of the captures.

mod agents;
mod captures;
mod conversations;
mod cost;
mod insights;
mod investigations;
mod replay;
mod terminal;
mod traces;

use std::sync::LazyLock;

use fortitape_lab::{
    Fault, Lab, Reply, Request,
    fortisoar::{CRITICAL_ALERT, FortiSoar, Release},
};
use serde_json::{Value, json};

use crate::{fortisoar::output_schema::satisfies, support::User};

const EVERYTHING: [&str; 4] = ["--toolset", "default,fortiai", "--allow", "appliance-wide"];

static CATALOGUE: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let words = ["tools", "--toolset", "fortiai", "--allow", "appliance-wide", "--format", "mcp"];
    let listing = User::new().run(&words).ok();
    listing.get("tools").unwrap_or(&listing).as_array().unwrap().clone()
});

/// A fresh 8.0.1 appliance, and someone who may do anything to it.
struct Site {
    soar: FortiSoar,
    lab: Lab,
    /// Without flags.
    user: User,
}

impl Site {
    fn new() -> Self {
        let soar = FortiSoar::with_fortiai();
        let lab = Lab::start(soar.clone());
        Self { soar, user: User::new().fortisoar(&lab), lab }
    }

    fn on_8_0_0() -> Self {
        let site = Self::new();
        site.soar.configure(|settings| settings.release = Release::V8_0);
        site
    }

    /// The result is held against the tool's output schema.
    #[track_caller]
    fn ok(&self, tool: &str, arguments: Value) -> Value {
        let result = self.user.with(&EVERYTHING).call(tool, quick(tool, arguments)).ok();
        assert!(satisfies(&result, &entry(tool)["outputSchema"]), "{tool}: {result}");
        result
    }

    #[track_caller]
    fn error(&self, tool: &str, arguments: Value, kind: &str) -> Value {
        self.user.with(&EVERYTHING).call(tool, quick(tool, arguments)).error(kind)
    }

    /// The message of a `ValueError` that came before any write.
    #[track_caller]
    fn refused(&self, tool: &str, arguments: Value) -> String {
        let before = self.soar.writes();
        let error = self.error(tool, arguments, "ValueError");
        assert_eq!(self.soar.writes(), before, "{error}");
        message(&error).to_owned()
    }

    /// Investigates the critical alert, and gives the task's id.
    fn investigate(&self) -> String {
        let started =
            self.user.with(&EVERYTHING).call("investigate_alert", json!({"ref": CRITICAL_ALERT})).ok();
        started["task_id"].as_str().unwrap().to_owned()
    }

    /// Replaces any earlier fault.
    fn fail(&self, path_end: &'static str, fault: Fault) {
        self.lab.set_faults(move |request| request.path.ends_with(path_end).then(|| fault.clone()));
    }

    fn answer(&self, path_end: &'static str, body: Value) {
        self.fail(path_end, Fault::Reply(Reply::json(200, &body)));
    }

    fn sent(&self, path_end: &str) -> Vec<Request> {
        self.lab.requests().into_iter().filter(|request| request.path.ends_with(path_end)).collect()
    }
}

fn entry(tool: &str) -> &'static Value {
    CATALOGUE.iter().find(|entry| entry["name"] == tool).unwrap()
}

/// Shortens the pause between polls.
fn quick(tool: &str, mut arguments: Value) -> Value {
    if entry(tool)["inputSchema"]["properties"].get("interval").is_some() && arguments["interval"].is_null() {
        arguments["interval"] = json!(0.01);
    }
    arguments
}

fn message(error: &Value) -> &str {
    error["message"].as_str().unwrap()
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in {text}");
}
