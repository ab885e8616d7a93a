//! `trace`: prints a run as a tree.

use std::{collections::HashMap, io};

use clap::Args;
use fortitape::Toolbox;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{TOOLSET, call, items, report, words};
use crate::cli::{
    Status, output,
    source::{self, Source},
};

const MOST_TRACES: u32 = 100;
const LONGEST_TEXT: usize = 110;

#[derive(Args)]
pub struct Arguments {
    /// A task's or a trace's id. Without it, the newest runs are listed
    id: Option<String>,
    /// Also show LLM wrappers and masking steps
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    source: Source,
}

pub fn run(Arguments { id, all, source }: Arguments) -> anyhow::Result<Status> {
    let toolbox = source.open_for_person(&[TOOLSET])?;
    let cancel = if toolbox.is_live() { source::on_interrupt() } else { Default::default() };
    let status = match id {
        Some(id) => show(&toolbox, &cancel, &id, all),
        None => list(&toolbox, &cancel),
    }?;
    Ok(source::close(&toolbox, status))
}

fn list(toolbox: &Toolbox, cancel: &CancellationToken) -> io::Result<Status> {
    let listed = match call(toolbox, cancel, "list_traces", json!({ "limit": 500 })) {
        Ok(listed) => listed,
        Err(error) => return Ok(report(&error)),
    };
    let runs = items(&listed["traces"]).iter().filter(|trace| words(&trace["parent_trace_id"]).is_empty());
    let row = |run: &Value| {
        ["trace_id", "start_time", "status", "total_tokens", "name"].map(|key| words(&run[key]))
    };
    let heading = ["ID", "STARTED", "STATUS", "TOKENS", "AGENT"].map(String::from);
    output::table(&std::iter::once(heading).chain(runs.map(row)).collect::<Vec<_>>())?;
    if listed["warning"].is_string() {
        output::remark("warning", "only the newest 500 traces were read");
    }
    warn(&listed);
    Ok(Status::Success)
}

fn show(toolbox: &Toolbox, cancel: &CancellationToken, id: &str, all: bool) -> io::Result<Status> {
    let tree =
        match call(toolbox, cancel, "execution_tree", json!({ "trace_id": id, "max_traces": MOST_TRACES })) {
            Ok(tree) => tree,
            Err(error) => return Ok(report(&error)),
        };
    // The tree's own nodes name neither the question nor the tool.
    let rebuilt = call(toolbox, cancel, "investigation_trace", json!({ "task_id": id }));
    let details = rebuilt.as_ref().unwrap_or(&Value::Null);
    let runs = items(&details["runs"]).iter();
    let calls = runs.clone().flat_map(|run| items(&run["tool_calls"]));
    let printer = Printer {
        all,
        runs: runs.map(|run| (words(&run["trace_id"]), run)).collect(),
        calls: calls.map(|call| (words(&call["span_id"]), call)).collect(),
    };
    printer.node(&tree["root"], "", "", "")?;
    if let Some(tokens) = details.get("tokens") {
        let [total, input, output, calls] =
            ["total_tokens", "input_tokens", "output_tokens", "llm_calls"].map(|key| &tokens[key]);
        output::line(&format!("\n{total} tokens ({input} in, {output} out) in {calls} LLM calls"))?;
    }
    if tree["reached_max_traces"] == true {
        output::remark("warning", &format!("only the first {MOST_TRACES} runs can be read"));
    }
    if let Some(warning) = details["warning"].as_str() {
        output::remark("warning", warning);
    }
    [&tree, details].into_iter().for_each(warn);
    Ok(rebuilt.as_ref().map_or_else(report, |_| Status::Success))
}

fn warn(result: &Value) {
    if result.get("_truncated").is_some() {
        output::remark("warning", "some of it is left out, as the recording limits the size of results");
    }
}

struct Printer<'a> {
    all: bool,
    /// By trace id.
    runs: HashMap<String, &'a Value>,
    /// By span id.
    calls: HashMap<String, &'a Value>,
}

impl Printer<'_> {
    /// `above` is the trace of the parent node. `branch` starts this node's line, and `trunk` those below it.
    fn node(&self, node: &Value, above: &str, branch: &str, trunk: &str) -> io::Result<()> {
        let trace = words(&node["trace_id"]);
        let run = self.runs.get(&trace).filter(|_| trace != above);
        output::line(&format!("{branch}{}", self.label(node, run.copied())))?;

        let children = self.children(node);
        let margin = if children.is_empty() { "  " } else { "│ " };
        for (mark, key) in [("Q:", "question"), ("A:", "answer")] {
            if let Some(text) = run.map(|run| brief(&run[key])).filter(|text| !text.is_empty()) {
                output::line(&format!("{trunk}{margin}{mark} {text}"))?;
            }
        }
        for (position, child) in children.iter().enumerate() {
            let (fork, stem) =
                if position + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.node(child, &trace, &format!("{trunk}{fork}"), &format!("{trunk}{stem}"))?;
        }
        Ok(())
    }

    /// A hidden node's children take its place.
    fn children<'a>(&self, node: &'a Value) -> Vec<&'a Value> {
        let is_plumbing = |node: &Value| {
            let is_sound_wrapper = node["span_type"] == "LLM_WRAPPER" && node["status"] != "ERROR";
            let is_masking = node["name"] == "Data Masking" || node["name"] == "Data Unmasking";
            (is_sound_wrapper || is_masking) && node["children_truncated"] != true
        };
        let shown = |child| if !self.all && is_plumbing(child) { self.children(child) } else { vec![child] };
        items(&node["children"]).iter().flat_map(shown).collect()
    }

    fn label(&self, node: &Value, run: Option<&Value>) -> String {
        let call = self.calls.get(&words(&node["span_id"])).copied();
        let name = match call {
            Some(call) => format!("{} {}", brief(&call["tool_name"]), brief(&call["args"])),
            None => brief(&node["name"]),
        };
        let error = call.map_or(&node["error"], |call| &call["error"]);
        let facts = [
            call.map(|call| brief(&call["server"])),
            call.map(|call| format!("by {}", brief(&call["selected_by"]))),
            node["duration_ms"].as_f64().map(|milliseconds| format!("{:.1} s", milliseconds / 1000.0)),
            run.map(|run| format!("{} tokens", run["tokens"]["total_tokens"])),
            (node["status"] != "OK").then(|| brief(&node["status"])),
            Some(brief(error)),
            (node["children_truncated"] == true).then(|| "more below".to_owned()),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
        if facts.is_empty() { name } else { format!("{name}  [{}]", facts.join(", ")) }
    }
}

/// The start of a value, on one line.
fn brief(value: &Value) -> String {
    let line = words(value).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
