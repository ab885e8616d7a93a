//! Shells and some models give every value as text.

use fortitape_interface::ToolInfo;
use serde_json::Value;

/// Reads text as the type that the tool's schema asks for. What cannot be read is left for the
/// tool to refuse.
pub fn coerce(tool: &ToolInfo, arguments: &mut Value) {
    let declared = tool.input_schema.get("properties").unwrap_or(&Value::Null);
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        if let Some(text) = value.as_str()
            && let Some(read) = read(text.trim(), &declared[name])
        {
            *value = read;
        }
        // JSON Schema counts 5.0 as an integer, and some providers send every number that way.
        if declared[name]["type"] == "integer"
            && let Some(whole) = value.as_f64().filter(|it| value.is_f64() && *it == (*it as i64) as f64)
        {
            *value = (whole as i64).into();
        }
    }
}

fn read(text: &str, schema: &Value) -> Option<Value> {
    let json = || serde_json::from_str::<Value>(text).ok();
    match schema["type"].as_str() {
        Some("string") => None,
        Some("boolean") => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        Some("array") if schema["items"]["type"] == "string" && !text.starts_with('[') => {
            Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        Some(_) => json(),
        // Either a string or something else, such as a list of them.
        None => json().filter(|json| json.is_array() || json.is_object()),
    }
}
