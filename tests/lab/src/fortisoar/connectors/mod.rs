//! The connector service, under `/api/integration`.

pub mod configuration;
mod execute;
mod install;

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use self::configuration::Configuration;
pub use self::install::file_part;
use super::State;
use super::call::{Answer, Call, Outcome, items, merged};

/// The `agentId` of the appliance itself.
pub const SELF_AGENT: &str = "5e1f0000000000000000000000000001";
/// The `agentId` of the remote agent `branch-agent`.
pub const REMOTE_AGENT: &str = "b4a2c400000000000000000000000002";

const ICON_BYTES: usize = 5000;

/// One version of a connector on one agent.
pub struct Install {
    id: u64,
    agent: &'static str,
    /// The connector's `info.json`.
    info: Value,
}

#[derive(Default)]
pub struct Connectors {
    installs: Vec<Install>,
    configurations: Vec<Configuration>,
    /// Every ciphertext handed out, with the secret behind it.
    vault: HashMap<String, String>,
    queued_actions: u64,
    /// The polls that each import job has had.
    imports: BTreeMap<String, u32>,
    /// The paths inside the last uploaded archive.
    pub uploaded_files: Vec<String>,
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    match (call.method, call.path) {
        ("POST", ["api", "3", "solutionpacks", "install"]) => Some(install::upload(state, call)),
        ("GET", ["api", "3", "import_jobs", uuid]) => install::job(state, uuid).map(Ok),
        (_, ["api", "integration", path @ .., ""]) => Some(serve(state, call, path)),
        _ => None,
    }
}

fn serve(state: &mut State, call: &Call, path: &[&str]) -> Outcome {
    let connectors = &mut state.connectors;
    match (call.method, path) {
        ("GET", ["connectors"]) => {
            let named =
                |install: &&Install| call.param("name").is_none_or(|name| install.info["name"] == name);
            let local = connectors.installs.iter().filter(|install| install.agent == SELF_AGENT);
            page(call, local.filter(named).collect(), |install| connectors.row(install))
        }
        ("GET", ["connectors", "healthcheck", name, version]) => {
            connectors.check_health(name, version, call.param("config"), state.settings.agent_health_polls)
        }
        ("GET", ["connectors", ..]) => Err(Answer::message(405, "Get method for this API is forbidden")),
        ("POST", ["connectors", "agents", name, version]) => {
            call.object()?;
            let row = |install: &Install| json!({"agent": install.agent, "conn_id": install.id, "name": name, "version": version});
            Ok(Answer::ok(connectors.installs.iter().filter(|it| it.is(name, version)).map(row).collect()))
        }
        ("POST", ["connectors", name, version]) => connectors.detail(call, connectors.local(name, version)?),
        ("POST", ["connectors", id]) => connectors.detail(call, connectors.by_id(id.parse().ok())?),
        ("DELETE", ["connectors", id]) => {
            let id = connectors.by_id(id.parse().ok())?.id;
            connectors.installs.retain(|install| install.id != id);
            connectors.configurations.retain(|configuration| configuration.install != id);
            Ok(Answer::no_content())
        }
        ("POST", ["execute"]) => connectors.execute(&Value::Object(call.object()?)),
        (_, ["configuration", rest @ ..]) => configuration::serve(connectors, call, rest),
        _ => Err(Answer::not_found()),
    }
}

fn page<T>(call: &Call, rows: Vec<T>, show: impl Fn(T) -> Value) -> Outcome {
    let (number, size) = (call.number("page", 1)?.max(1), call.number("page_size", 30)?);
    let total = rows.len();
    let data: Value = rows.into_iter().skip((number - 1).saturating_mul(size)).take(size).map(show).collect();
    Ok(Answer::ok(json!({
        "status": "Success", "totalItems": total, "itemsPerPage": size,
        "nextPage": (number.saturating_mul(size) < total).then(|| number + 1),
        "previousPage": (number > 1).then(|| number - 1),
        "data": data,
    })))
}

fn not_installed() -> Answer {
    Answer::message(404, "No matching connector by the given id or name exists")
}

impl Install {
    fn is(&self, name: &str, version: &str) -> bool {
        self.info["name"] == name && self.info["version"] == version
    }
}

impl Connectors {
    pub fn install(&mut self, agent: &'static str, info: Value) -> u64 {
        let id = self.installs.last().map_or(1, |last| last.id + 1);
        self.installs.push(Install { id, agent, info });
        id
    }

    pub fn count(&self) -> usize {
        self.installs.len()
    }

    fn by_id(&self, id: Option<u64>) -> Result<&Install, Answer> {
        self.installs.iter().find(|install| Some(install.id) == id).ok_or_else(not_installed)
    }

    fn local(&self, name: &str, version: &str) -> Result<&Install, Answer> {
        let found = self.installs.iter().find(|it| it.agent == SELF_AGENT && it.is(name, version));
        found.ok_or_else(not_installed)
    }

    fn row(&self, install: &Install) -> Value {
        let info = &install.info;
        let own = self.configurations.iter().filter(|configuration| configuration.install == install.id);
        let configurations: Vec<Value> = own.map(Configuration::heading).collect();
        let counted = !items(&info["configuration"]["fields"]).is_empty();
        let icon = format!("data:image/png;base64,{}", "A".repeat(ICON_BYTES));
        json!({
            "id": install.id, "name": info["name"], "version": info["version"], "label": info["label"],
            "description": info["description"], "category": [info["category"].as_str().unwrap_or("Utilities")],
            "publisher": "Example Corp (synthetic)", "active": info["active"] != false, "system": !counted,
            "development": false, "status": "Completed", "agent": install.agent, "tags": [],
            "config_count": if counted { json!(configurations.len()) } else { json!(-1) },
            "configuration": configurations,
            "install_result": {"message": "Success", "output": ""},
            "remote_status": {"message": "Success", "output": "", "status": "finished"},
            "created": "2026-01-12T08:00:00.000000Z", "modified": "2026-01-12T08:00:00.000000Z",
            "icon_small": icon, "icon_large": icon,
        })
    }

    fn detail(&self, call: &Call, install: &Install) -> Outcome {
        call.object()?;
        let Install { info, .. } = install;
        let more = json!({"installed": true, "config_schema": info["configuration"], "operations": info["operations"]});
        Ok(Answer::ok(merged(self.row(install), more)))
    }
}
