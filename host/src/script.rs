//! Call scripts: one JSON object for each call.

use anyhow::{anyhow, ensure};
use fortitape_interface::ErrorType;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub tool: String,
    pub arguments: Option<Map<String, Value>>,
    /// The call is meant to fail, with this type of error.
    pub expect_error: Option<ErrorType>,
    /// For people.
    pub note: Option<String>,
}

impl Step {
    pub fn arguments(&self) -> Value {
        self.arguments.clone().unwrap_or_default().into()
    }
}

/// The whole script is read before any of it runs, so a typo cannot leave it half done.
/// Objects may span lines or sit in one array; lines that start with `#` are comments.
pub fn parse(script: &str) -> anyhow::Result<Vec<Step>> {
    let uncommented: Vec<&str> =
        script.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line }).collect();
    let json = uncommented.join("\n");
    let advice = r#"each call is an object such as {"tool": "list_policies", "arguments": {"limit": 5}}"#;
    let mut steps = Vec::new();
    for value in serde_json::Deserializer::from_str(&json).into_iter::<Value>() {
        let calls = match value.map_err(|error| anyhow!("{error}; {advice}"))? {
            Value::Array(calls) => calls,
            call => vec![call],
        };
        for call in calls {
            let position = steps.len() + 1;
            let Value::Object(fields) = call else {
                return Err(anyhow!("call {position} is not an object; {advice}"));
            };
            let fields: Map<_, _> =
                fields.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect();
            // serde would quote the value, and arguments can hold passwords.
            let is_object =
                fields.get("arguments").is_none_or(|arguments| arguments.is_object() || arguments.is_null());
            ensure!(is_object, "call {position}: `arguments` is not an object; {advice}");
            steps.push(
                serde_json::from_value(fields.into())
                    .map_err(|error| anyhow!("call {position}: {error}; {advice}"))?,
            );
        }
    }
    ensure!(!steps.is_empty(), "it holds no calls; {advice}");
    Ok(steps)
}
