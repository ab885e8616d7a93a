//! `demo`: the noted calls of the demo's script, really replayed.

use fortitape::{Options, Toolbox, script};
use serde_json::Value;

use super::{Status, output};

const SCRIPT: &str = include_str!("../../../recordings/demo.calls.jsonl");
const WIDTH: usize = 110;
const SHOWN_LINES: usize = 12;
const SHOWN_ITEMS: usize = 3;

pub fn run() -> anyhow::Result<Status> {
    let toolbox = Toolbox::demo(Options::default())?;
    output::line(
        "Every answer below is replayed from a recording of a synthetic company. There is no appliance and no network.",
    )?;
    let steps = script::parse(SCRIPT)?;
    let noted = steps.iter().filter_map(|step| Some((step.note.as_ref()?, step)));
    for (position, (note, step)) in noted.enumerate() {
        let words: Vec<String> =
            step.arguments.iter().flatten().map(|(name, value)| format!(" {}", word(name, value))).collect();
        output::line(&format!(
            "\n{}. {note}\n   $ fortitape call --demo {}{}",
            position + 1,
            step.tool,
            words.concat()
        ))?;
        let mut lines = Vec::new();
        outline(&toolbox.call(&step.tool, step.arguments())?, 0, &mut lines);
        if lines.len() > SHOWN_LINES {
            lines.splice(SHOWN_LINES.., ["…".to_owned()]);
        }
        lines.iter().try_for_each(|line| output::line(&format!("     {}", shorten(line))))?;
    }
    output::line(
        "\nNext:\n  fortitape tools --demo     what else can be asked\n  fortitape mcp --demo       the same recording, for an agent\n  \
         fortitape call --help      record your own appliance",
    )?;
    Ok(Status::Success)
}

/// `name=value`, quoted for a POSIX shell.
fn word(name: &str, value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/".contains(c));
    if is_plain { format!("{name}={text}") } else { format!("{name}='{}'", text.replace('\'', r"'\''")) }
}

/// A line for each field, opening only what does not fit on one.
fn outline(value: &Value, depth: usize, lines: &mut Vec<String>) {
    let indent = "  ".repeat(depth);
    for (name, field) in value.as_object().into_iter().flatten() {
        let flat = format!("{indent}{name}: {}", flatten(field));
        match field {
            Value::Object(_) if flat.len() > WIDTH => {
                lines.push(format!("{indent}{name}:"));
                outline(field, depth + 1, lines);
            }
            Value::Array(items) if items.first().is_some_and(Value::is_object) => {
                lines.push(format!("{indent}{name}:"));
                lines.extend(
                    items.iter().take(SHOWN_ITEMS).map(|item| format!("{indent}  - {}", flatten(item))),
                );
            }
            _ => lines.push(flat),
        }
    }
}

fn flatten(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace('\n', " "),
        Value::Array(items) => format!("[{}]", items.iter().map(flatten).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| format!("{name}: {}", flatten(field)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

fn shorten(line: &str) -> String {
    match line.char_indices().nth(WIDTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
