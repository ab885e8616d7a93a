//! The records of `wit/tools.wit`, and the JSON that its exports return, as plain Rust.
//!
//! Both sides of the component boundary use these, so this crate holds data and no tool logic.

mod bindings;
mod catalogue;
mod error;
mod http;
pub mod snapshot;
mod target;

pub use catalogue::{FileArgument, Safety, ToolInfo};
pub use error::{ErrorType, ToolError, did_you_mean};
pub use http::{Answer, Body, Failure, FailureKind, Pairs, Request, Response};
pub use target::{Auth, Product, Target};

/// The names that the `setting` import knows.
pub mod setting {
    pub const ALLOW: &str = "allow";
    pub const COVERAGE: &str = "coverage";
    pub const OUTPUT_CAP: &str = "output-cap";
}
