//! Runs the fortitape tools against appliances or cassettes.
//!
//! ```
//! use fortitape::{Options, Toolbox};
//!
//! let toolbox = Toolbox::replay(&["recordings/demo.jsonl.zst"], Options::default())?;
//! let found = toolbox.call("find_device", serde_json::json!({"query": "fin-ws-07"}))?;
//! assert_eq!(found["devices"][0]["ip"], "10.20.30.84");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Calls block, and a [`Toolbox`] may be shared between threads. From async code, use your
//! executor's `spawn_blocking`.

mod files;
mod live;
pub mod mcp;
mod recorder;
mod runtime;
pub mod script;
pub mod settings;
mod state;
pub mod text;
mod toolbox;
pub mod verify;

pub use files::FileAccess;
pub use fortitape_driver::{Control, Outcome, Progress, Provenance};
pub use fortitape_interface::{ErrorType, Product, Safety, ToolError, ToolInfo};
pub use fortitape_wire::Operation;
pub use live::{Check, CheckStatus, check};
pub use recorder::Record;
pub use runtime::COMPONENT;
pub use toolbox::{Options, Toolbox};
