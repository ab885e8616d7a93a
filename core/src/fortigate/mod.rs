//! The FortiGate tools. They only read.

mod list_targets;

use crate::tool::{Entry, entry};

pub const TOOLS: &[Entry] = &[entry::<list_targets::ListTargets>()];
