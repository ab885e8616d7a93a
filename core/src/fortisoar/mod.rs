//! The FortiSOAR tools.

use crate::tool::Entry;

pub const TOOLS: &[Entry] = &[];
