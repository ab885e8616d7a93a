//! FortiAI for a person at a terminal: `chat` and `trace`. Both only present what the tools return.

pub mod chat;
mod drafts;
pub mod trace;

use fortitape::{Control, ToolError, Toolbox};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Status, output};

const TOOLSET: &str = "fortiai";

fn call(
    toolbox: &Toolbox,
    cancel: &CancellationToken,
    tool: &str,
    arguments: Value,
) -> Result<Value, ToolError> {
    let control = Control { cancel: cancel.clone(), on_progress: output::progress() };
    let outcome = toolbox.call_with(tool, arguments, &control);
    outcome.error.map_or_else(|| Ok(serde_json::from_str(&outcome.json).unwrap_or_default()), Err)
}

fn report(error: &ToolError) -> Status {
    output::remark("error", &error.message);
    Status::of(Some(error))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Text as it is, nothing for null, and anything else as JSON.
fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
