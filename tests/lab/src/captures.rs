//! Serves a folder of captured replies by its `index.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use crate::{Appliance, Reply, Request};

/// The status for a request that nobody captured. A 404 would claim to know what the appliance said.
pub const NOT_CAPTURED: u16 = 501;

/// Replays captured bodies to any client; it checks no credential.
pub struct Captures {
    routes: Vec<(Route, Reply)>,
    fallback: Option<Box<dyn Appliance>>,
}

#[derive(Deserialize)]
struct Index {
    routes: Vec<Route>,
}

#[derive(Deserialize)]
struct Route {
    method: String,
    path: String,
    #[serde(default)]
    query: BTreeMap<String, String>,
    status: u16,
    file: Option<String>,
}

impl Captures {
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Self> {
        let read = |name: &str| {
            let path = folder.as_ref().join(name);
            fs::read(&path)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
        };
        let index: Index = serde_json::from_slice(&read("index.json")?)?;
        let mut routes = Vec::new();
        for route in index.routes {
            let body = route.file.as_deref().map(read).transpose()?.map_or_else(Bytes::new, Bytes::from);
            let reply = Reply::new(route.status, "application/json", body);
            routes.push((route, reply));
        }
        Ok(Self { routes, fallback: None })
    }

    /// Hands the requests that were not captured to `appliance`.
    pub fn or_else(self, appliance: impl Appliance) -> Self {
        Self { fallback: Some(Box::new(appliance)), ..self }
    }
}

impl Appliance for Captures {
    fn answer(&self, request: &Request) -> Reply {
        let matching = self.routes.iter().filter(|(route, _)| route.matches(request));
        // Reversed, so that the first of equally specific routes wins.
        match (matching.rev().max_by_key(|(route, _)| route.query.len()), &self.fallback) {
            (Some((_, reply)), _) => reply.clone(),
            (None, Some(fallback)) => fallback.answer(request),
            (None, None) => {
                let body = json!({"lab": "not captured", "method": request.method, "path": request.path});
                Reply::json(NOT_CAPTURED, &body)
            }
        }
    }
}

impl Route {
    /// A FortiGate route needs the very same query; a FortiSOAR route lists only the pairs that matter.
    fn matches(&self, request: &Request) -> bool {
        if self.method != request.method || self.path != request.path {
            return false;
        }
        let mut captured: BTreeSet<_> = self.query.iter().map(|(name, value)| (&**name, &**value)).collect();
        let mut asked: BTreeSet<_> = request.query.iter().map(|(name, value)| (&**name, &**value)).collect();
        if !self.path.starts_with("/api/v2/") {
            return captured.is_subset(&asked);
        }
        captured.remove(&("vdom", "root"));
        asked.remove(&("vdom", "root"));
        captured == asked
    }
}
