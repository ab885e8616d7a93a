//! Administering FortiAI: LLM profiles, MCP servers, agents' configurations and packages, and the
//! evaluation's stub connector.

mod agents;
mod hub;
pub mod investigator;
mod llm;
mod python;
mod servers;
mod stub;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::call::{Answer, Call, Outcome};
use super::records::table::Store;
use super::{FortiSoar, State};

#[derive(Default)]
pub struct AiAdmin {
    /// By agent name. An agent without one is on the default configuration.
    configurations: BTreeMap<String, Value>,
    /// The zip of each imported agent, by name.
    packages: BTreeMap<String, Vec<u8>>,
    hub: hub::Hub,
    stub: stub::Stub,
}

impl FortiSoar {
    /// With their keys.
    pub fn llm_profiles(&self) -> Vec<Value> {
        self.state().llm_profiles.clone()
    }

    /// The `config` of an agent that has a row of its own.
    pub fn agent_config(&self, agent: &str) -> Option<Value> {
        Some(self.state().ai_admin.configurations.get(agent)?["config"].clone())
    }

    pub fn agent(&self, name: &str) -> Option<Value> {
        self.state().fortiai.agents.iter().find(|agent| agent["name"] == name).cloned()
    }

    /// The paths in an imported agent's zip.
    pub fn agent_files(&self, name: &str) -> Vec<String> {
        agents::unzip(&self.state().ai_admin.packages[name]).expect("it was imported").into_keys().collect()
    }
}

pub fn add_tables(store: &mut Store) {
    store.table_mut("organizational_contexts").schema.type_name = "OrganizationalContext".into();
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    [llm::route, servers::route, agents::route, hub::route, stub::route]
        .iter()
        .find_map(|route| route(state, call))
}

/// The POSTs that only read.
pub fn is_read(path: &[&str], body: &[u8]) -> bool {
    match path {
        ["api", "ai", "mcp", "validate"] | ["api", "ai", "agent", "export", _] | ["mcp", ..] => true,
        ["api", "integration", "execute", ""] => serde_json::from_slice::<Value>(body).is_ok_and(|body| {
            matches!(string(&body["operation"]), "get_call_log" | "server_status")
                && body["params"]["clear"] != true
        }),
        _ => false,
    }
}

/// Whether a switch of the development settings is on.
pub fn is_allowed(store: &Store, switch: &str) -> bool {
    let row = store.table("system_settings").find("name", "Advanced Development Settings");
    row.and_then(|row| row.get("privateValues")).is_some_and(|private| private["values"][0][switch] == true)
}

fn detail(status: u16, message: &str) -> Answer {
    Answer::new(status, json!({"detail": message}))
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
