//! What a tool is, and the tools that read large tables. They have a crate of their own so that
//! the component can optimise the other tools harder for size. Use `fortitape-core`.

pub mod arguments;
mod fortigate;
pub mod fortisoar;
pub mod host;
pub mod schema;
mod snapshot;
pub mod tool;

use fortitape_interface::ToolError;
use tool::{Entry, Runner};

pub type Result<T, E = ToolError> = std::result::Result<T, E>;

/// In the order of the catalogue.
pub const REGISTRY: &[&[Entry]] = &[fortigate::TOOLS, fortisoar::TOOLS, snapshot::TOOLS];
pub static RUNNERS: [Runner; tool::count(REGISTRY)] = tool::runners(REGISTRY);
