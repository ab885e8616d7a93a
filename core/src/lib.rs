//! The tools. They know nothing of sockets, credentials, files, cassettes or MCP: everything comes
//! through [`Host`], so the same answers from a host always give the same bytes.
//!
//! Nothing here may let the order of a hash map reach a result or a request.

mod arguments;
mod fortiai;
mod fortigate;
mod fortisoar;
mod host;
mod schema;
mod snapshot;
mod tool;

use std::rc::Rc;

use fortitape_interface::ToolError;
pub use host::Host;
use tool::Entry;

type Result<T, E = ToolError> = std::result::Result<T, E>;

/// Every tool, in the order of the catalogue.
fn registry() -> impl Iterator<Item = &'static Entry> {
    [fortigate::TOOLS, fortisoar::TOOLS, fortiai::TOOLS, snapshot::TOOLS].into_iter().flatten()
}

/// The `list-tools` export.
pub fn list_tools() -> String {
    tool::to_json(&registry().map(|entry| (entry.describe)()).collect::<Vec<_>>())
}

/// The `describe-tool` export.
pub fn describe_tool(name: &str) -> Option<String> {
    registry().find(|entry| entry.name == name).map(|entry| tool::to_json(&(entry.describe)()))
}

/// The `call-tool` export.
pub fn call_tool(host: Rc<dyn Host>, name: &str, arguments: &str) -> Result<String, String> {
    match registry().find(|entry| entry.name == name) {
        Some(entry) => (entry.call)(host::Link::new(host), arguments),
        None => Err(ToolError::unknown_tool(name, &registry().map(|entry| entry.name).collect::<Vec<_>>())),
    }
    .map_err(|error| error.to_json(name))
}
