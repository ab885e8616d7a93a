//! FortiAI's agents, conversations, insights, traces and balance. No model runs: the answers are scripted.

mod agents;
mod balance;
mod conversations;
mod insights;
mod recording;
mod stock;
pub mod story;
mod traces;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use self::balance::is_balance_request;
use super::call::{Answer, Call, Outcome};
use super::{FortiSoar, Release, State};

pub struct FortiAi {
    pub agents: Vec<Value>,
    tasks: BTreeMap<String, Task>,
    conversations: BTreeMap<String, conversations::Conversation>,
    insights: insights::Insights,
    /// Oldest first.
    traces: Vec<recording::Trace>,
    tokens_spent: u64,
}

/// Its outcome is fixed at the start, and shows after some polls.
struct Task {
    polls_left: u32,
    has_ended: bool,
    status: &'static str,
    result: Value,
}

impl Task {
    fn new(state: &State, status: &'static str, result: Value) -> Self {
        Self { polls_left: state.settings.investigation_polls, has_ended: false, status, result }
    }

    fn poll(&mut self, task_id: &str) -> Answer {
        self.has_ended = self.polls_left == 0;
        self.polls_left = self.polls_left.saturating_sub(1);
        let status = if self.has_ended { self.status } else { "inprogress" };
        Answer::ok(json!({"task_id": task_id, "status": status}))
    }

    fn result(&self) -> Answer {
        Answer::ok(if self.has_ended { self.result.clone() } else { json!({}) })
    }
}

impl Default for FortiAi {
    fn default() -> Self {
        Self {
            agents: stock::agents(),
            tasks: BTreeMap::new(),
            conversations: BTreeMap::new(),
            insights: insights::Insights::default(),
            traces: Vec::new(),
            tokens_spent: 0,
        }
    }
}

impl FortiAi {
    pub fn spend(&mut self, tokens: u64) {
        self.tokens_spent += tokens;
    }
}

impl FortiSoar {
    /// The company on 8.0.1, with the stock LLM profiles on the FortiAI proxy.
    pub fn with_fortiai() -> Self {
        let soar = Self::company();
        soar.configure(|settings| settings.release = Release::V8_0_1);
        balance::install_proxy(&mut soar.state());
        soar
    }

    pub fn tokens_spent(&self) -> u64 {
        self.state().fortiai.tokens_spent
    }
}

pub fn add_tables(state: &mut State) {
    story::add_log(&mut state.store);
    insights::add_tables(&mut state.store);
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    match call.path {
        ["api", "ai", "traces" | "insight", ..] if !has_traces(state) => Some(Err(Answer::denied())),
        ["api", "ai", "traces", path @ ..] => Some(traces::serve(state, call, path)),
        ["api", "ai", "insight", path @ ..] => Some(insights::serve(state, call, path)),
        ["api", "ai", "triage", _, "trigger"] => Some(Err(Answer::denied())),
        ["api", "ai", path @ ..] => agents::route(state, call, path),
        _ => is_balance_request(call.path, call.bytes).then(|| balance::serve(state, call)),
    }
}

fn has_traces(state: &State) -> bool {
    state.settings.release == Release::V8_0_1
}

/// The error form of this service.
fn detail(status: u16, message: &str) -> Answer {
    Answer::new(status, json!({"detail": message}))
}
