//! A tool's help and its reference page, both from its schemas.

use std::{fmt::Write, io};

use fortitape::{Safety, ToolInfo};
use serde_json::{Map, Value};

use super::output;

pub fn help(tool: &ToolInfo) -> io::Result<()> {
    output::line(&format!("{}: {}\n\n{}\n\n{}", tool.name, tool.title, tool.description, needs(tool)))?;
    let rows: Vec<[String; 3]> =
        arguments(tool).map(|[name, kind, text]| [format!("  {name}"), kind, text]).collect();
    output::line(if rows.is_empty() { "\nIt takes no arguments." } else { "\nArguments:" })?;
    output::table(&rows)
}

pub fn markdown(tools: &[ToolInfo]) -> String {
    let mut page = "# Tool reference\n\nWritten by `fortitape tools --toolset all --allow appliance-wide --format markdown`. \
        `--format mcp` gives the full schemas.\n"
        .to_owned();
    for toolset in tools.chunk_by(|a, b| a.toolset == b.toolset) {
        let links: Vec<String> = toolset.iter().map(|tool| format!("[`{0}`](#{0})", tool.name)).collect();
        let _ = writeln!(page, "\n## Toolset `{}`\n\n{}", toolset[0].toolset, links.join(", "));
        for tool in toolset {
            let _ = writeln!(page, "\n### {}\n\n{}\n\n{}", tool.name, escape(&tool.description), needs(tool));
            for (position, [name, kind, text]) in arguments(tool).enumerate() {
                let heading =
                    if position == 0 { "\n| Argument | Type | Meaning |\n|---|---|---|\n" } else { "" };
                let _ = writeln!(page, "{heading}| `{name}` | {} | {} |", escape(&kind), escape(&text));
            }
            let fields: Vec<String> =
                properties(&tool.output_schema).map(|(name, _)| format!("`{name}`")).collect();
            if !fields.is_empty() {
                let _ = writeln!(page, "\nResult: {}.", fields.join(", "));
            }
        }
    }
    page
}

fn escape(text: &str) -> String {
    let escape_prose = |(position, part): (usize, &str)| {
        if position % 2 == 0 { part.replace('<', "&lt;") } else { part.to_owned() }
    };
    text.replace('|', "\\|").split('`').enumerate().map(escape_prose).collect::<Vec<_>>().join("`")
}

fn needs(tool: &ToolInfo) -> String {
    let toolset =
        if tool.by_default { String::new() } else { format!(" Needs `--toolset {}`.", tool.toolset) };
    match (tool.safety, tool.ceiling) {
        (Safety::Read, Safety::Read) => format!("Only reads.{toolset}"),
        (safety, ceiling) if safety == ceiling => format!("Needs `--allow {safety}`.{toolset}"),
        (safety, ceiling) => {
            format!("Needs `--allow {safety}`, or `{ceiling}` with some arguments.{toolset}")
        }
    }
}

fn properties(schema: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// The name, type and meaning of each argument.
fn arguments(tool: &ToolInfo) -> impl Iterator<Item = [String; 3]> {
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    properties(&tool.input_schema).map(move |(name, schema)| {
        let presence = match schema.get("default") {
            _ if required.is_some_and(|required| required.iter().any(|it| it == name)) => {
                ", required".to_owned()
            }
            Some(default) => format!(", default {default}"),
            None => String::new(),
        };
        [
            name.clone(),
            kind(schema) + &presence,
            schema["description"].as_str().unwrap_or_default().to_owned(),
        ]
    })
}

fn kind(schema: &Value) -> String {
    let either = |options: &[Value], show: fn(&Value) -> String| {
        options.iter().map(show).collect::<Vec<_>>().join(" or ")
    };
    match (&schema["enum"], schema.get("anyOf").or(schema.get("oneOf")), &schema["type"]) {
        (Value::Array(choices), ..) => either(choices, Value::to_string),
        _ if !schema["const"].is_null() => schema["const"].to_string(),
        (_, Some(Value::Array(options)), _) => either(options, kind),
        (.., Value::String(name)) if name == "array" => format!("list of {}", kind(&schema["items"])),
        (.., Value::String(name)) => name.clone(),
        (.., Value::Array(names)) => either(names, |name| name.as_str().unwrap_or_default().to_owned()),
        _ => "any".to_owned(),
    }
}
