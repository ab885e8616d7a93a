//! The tools. They know nothing of sockets, credentials, files, cassettes or MCP: everything comes
//! through [`Host`], so the same answers from a host always give the same bytes.
//!
//! Nothing here may let the order of a hash map reach a result or a request.

mod evaluation;
mod fortiai;
mod fortiai_admin;
mod yaml;

use std::rc::Rc;

pub use fortitape_base::host::Host;
use fortitape_base::{
    Result,
    arguments::{self, Arguments},
    fortisoar, host, schema,
    tool::{self, Entry, Runner},
};
use fortitape_interface::{ToolError, ToolInfo};

/// This crate's tools. In the catalogue they follow those of the base.
const REGISTRY: &[&[Entry]] = &[fortiai::TOOLS, fortiai_admin::TOOLS, evaluation::TOOLS];
static RUNNERS: [Runner; tool::count(REGISTRY)] = tool::runners(REGISTRY);

fn registry() -> impl Iterator<Item = &'static Entry> {
    fortitape_base::REGISTRY.iter().chain(REGISTRY).copied().flatten()
}

fn runners() -> impl Iterator<Item = &'static Runner> {
    fortitape_base::RUNNERS.iter().chain(&RUNNERS)
}

pub fn tool_names() -> impl Iterator<Item = &'static str> {
    runners().map(|runner| runner.name)
}

/// The `list-tools` export.
pub fn list_tools() -> String {
    tool::to_json(&registry().map(|entry| (entry.describe)()).collect::<Vec<_>>())
}

/// The `describe-tool` export.
pub fn describe_tool(name: &str) -> Option<String> {
    info(name).map(|info| tool::to_json(&info))
}

/// What [`call_with_signature`] needs to know of a tool's arguments.
pub fn signature(name: &str) -> Option<String> {
    info(name).map(|info| arguments::signature(&info.input_schema))
}

fn info(name: &str) -> Option<ToolInfo> {
    registry().find(|entry| entry.runner.name == name).map(|entry| (entry.describe)())
}

/// The `call-tool` export.
pub fn call_tool(host: Rc<dyn Host>, name: &str, arguments: &str) -> Result<String, String> {
    call_with_signature(host, name, signature(name).as_deref(), arguments)
}

/// [`call_tool`], given what [`signature`] returns for that name.
pub fn call_with_signature(
    host: Rc<dyn Host>,
    name: &str,
    signature: Option<&str>,
    arguments: &str,
) -> Result<String, String> {
    match runners().find(|runner| runner.name == name).zip(signature) {
        Some((runner, signature)) => Arguments::check(arguments, signature, runner.files)
            .and_then(|arguments| (runner.run)(host::Link::new(host), &arguments)),
        None => Err(ToolError::unknown_tool(name, &tool_names().collect::<Vec<_>>())),
    }
    .map_err(|error| error.to_json(name))
}
