//! Secrets never enter the tools. The host swaps them for placeholders, and back as a write leaves.

use fortitape_interface::ErrorType;
use serde_json::Value;

use super::FortiSoar;
use crate::{Result, schema::Object};

const PLACEHOLDER: &str = "[secret:";
/// What the appliance shows for a password that it has just stored. Sending it back destroys the password.
pub const BLANKED: &str = "NULL";

pub fn is_placeholder(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(PLACEHOLDER))
}

/// For a copy of a record that goes somewhere else, where the host would not restore its secrets.
pub fn redact(value: &mut Value) {
    match value {
        Value::String(text) if text.contains(PLACEHOLDER) => {
            let mut pieces = text.split(PLACEHOLDER);
            let before = pieces.next().into_iter();
            let after = pieces.map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest));
            *text = before.chain(after).collect::<Vec<_>>().join("[redacted]");
        }
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => fields.values_mut().for_each(redact),
        _ => {}
    }
}

impl FortiSoar {
    /// Tells the host which `values`, the object given as `argument`, are passwords.
    pub fn conceal(&self, argument: &str, values: &Object, is_password: &dyn Fn(&str, &Value) -> bool) {
        let holds_something = |value: &Value| !value.is_null() && value != "" && value != BLANKED;
        let pointers: Vec<String> = values
            .iter()
            .filter(|(key, value)| holds_something(value) && is_password(key, value))
            .map(|(key, _)| format!("/{argument}/{}", key.replace('~', "~0").replace('/', "~1")))
            .collect();
        if !pointers.is_empty() {
            self.link.conceal(&pointers);
        }
    }

    /// Passes on the attempt to read the schema of `values`. Failed calls are recorded too, and
    /// without the schema any text may be a password.
    pub fn conceal_unless_read<T>(&self, argument: &str, values: &Object, schema: Result<T>) -> Result<T> {
        if schema.as_ref().is_err_and(|error| error.kind != ErrorType::NotRecorded) {
            self.conceal(argument, values, &|_, value| value.is_string());
        }
        schema
    }
}
