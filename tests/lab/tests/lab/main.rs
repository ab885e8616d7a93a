//! The lab's own tests: other tests believe what it says.

mod captures;
mod fortigate;
mod fortigate_login;
mod fortisoar;
mod server;

use std::path::{Path, PathBuf};

use fortitape_lab::fortigate::TOKEN;
use fortitape_lab::{Appliance, Reply, Request};
use serde_json::Value;

/// A GET below `/api/v2/`, with the token.
fn get(appliance: &impl Appliance, target: &str) -> Reply {
    let request = Request::new("GET", &format!("/api/v2/{target}"));
    appliance.answer(&request.with_header("authorization", &format!("Bearer {TOKEN}")))
}

fn json_of(reply: Reply) -> Value {
    serde_json::from_slice(&reply.body).unwrap()
}

/// Captures are kept outside the repository, so a test that needs them may have to be skipped.
fn captured(folder: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/captures").join(folder);
    if !path.is_dir() {
        eprintln!("SKIPPED: no captures at {}", path.display());
    }
    path.is_dir().then_some(path)
}
