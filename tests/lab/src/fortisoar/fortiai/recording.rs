//! Writes the spans of a run as the trace store holds them.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::has_traces;
use super::story::ToolUse;
use crate::fortisoar::{State, ids};

pub struct Trace {
    pub id: String,
    /// The trace whose root called this one.
    pub parent: Option<String>,
    pub session: Option<String>,
    /// The root comes first.
    pub spans: Vec<Span>,
}

pub struct Span {
    pub id: String,
    pub parent: Option<usize>,
    pub name: String,
    pub kind: &'static str,
    pub start: Timestamp,
    pub end: Timestamp,
    pub input: Value,
    pub output: Value,
    pub error: Option<String>,
}

impl Trace {
    pub fn begin(id: &str, name: &str, input: Value, start: Timestamp) -> Self {
        let root = Span {
            id: span_id(id, 0),
            parent: None,
            name: name.into(),
            kind: "AGENT",
            start,
            end: start + SignedDuration::from_millis(40),
            input,
            output: json!({}),
            error: None,
        };
        Self { id: id.into(), parent: None, session: None, spans: vec![root] }
    }

    pub fn root(&self) -> &Span {
        &self.spans[0]
    }

    /// Adds a step after all the others.
    fn step(&mut self, name: &str, kind: &'static str, milliseconds: i64) -> &mut Span {
        let start = self.root().end;
        let end = start + SignedDuration::from_millis(milliseconds);
        self.spans[0].end = end;
        let (id, name) = (span_id(&self.id, self.spans.len()), name.to_owned());
        let (input, output) = (Value::Null, Value::Null);
        self.spans.push(Span { id, parent: Some(0), name, kind, start, end, input, output, error: None });
        self.spans.last_mut().expect("one was just added")
    }

    /// A call of the model inside its wrapper. It asks for `tool`, or else answers.
    pub fn llm(&mut self, messages: &[Value], tool: Option<&str>, prompt_tokens: u64) {
        let completion_tokens = prompt_tokens / 10;
        let wrapper = self.spans.len();
        let start = self.step("LLM Wrapper", "LLM_WRAPPER", 15).start;
        let call = self.step("LLM Call", "LLM", 600 + prompt_tokens as i64 / 4);
        call.parent = Some(wrapper);
        call.input = json!({"payload": json!({"params": {"messages": messages}}).to_string()});
        call.output = json!({
            "content": tool.is_none().then_some("{}"), "tool_name": tool, "provider": "FSRAI", "model": "",
            "tools": tool.map(|name| json!([{"name": name, "args": {"value": "SM_HOST_0a1b_EM"}}])),
            "usage": {
                "prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens,
                "total_tokens": prompt_tokens + completion_tokens,
            },
        });
        let end = call.end;
        (self.spans[wrapper].start, self.spans[wrapper].end) = (start, end);
    }

    pub fn tool(&mut self, call: &ToolUse) {
        let span = self.step("Tool Execution", "TOOL", 350);
        span.error = call.server.is_none().then(|| format!("Tool not allowed : {}", call.tool));
        let result = match &call.result {
            _ if span.error.is_some() => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        span.input = json!({"tool_call": {"name": call.tool, "args": call.args}});
        span.output = json!({
            "name": call.tool, "status": if span.error.is_some() { "error" } else { "success" }, "args": call.args,
            "result": result, "error": span.error, "cached": false, "tool_call_id": format!("call_{}", span.id),
            "mcp_server_name": call.server, "mcp_server_id": call.server.as_deref().map(ids::uuid),
        });
    }

    /// This step fails in sound runs too.
    pub fn masking(&mut self) {
        self.step("Data Masking", "CUSTOM", 5).error = Some("Nothing to mask".into());
    }

    /// Input, output, and the number of calls.
    pub fn usage(&self) -> [u64; 3] {
        let calls = || self.spans.iter().filter(|span| span.kind == "LLM");
        let sum = |key| calls().filter_map(|span| span.output["usage"][key].as_u64()).sum();
        [sum("prompt_tokens"), sum("completion_tokens"), calls().count() as u64]
    }

    /// Spends the tokens and, on a release that has the store, keeps the trace.
    pub fn finish(mut self, state: &mut State, output: Value) {
        self.spans[0].output = output;
        let [input, output, _] = self.usage();
        state.fortiai.spend(input + output);
        if has_traces(state) {
            state.fortiai.traces.push(self);
        }
    }
}

fn span_id(trace: &str, position: usize) -> String {
    ids::digest(&format!("span {trace} {position}"))[..16].to_owned()
}

pub fn message(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}
