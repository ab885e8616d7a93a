//! What reaches the service behind a connector: health checks and operations.

use serde_json::{Value, json};

use super::configuration::Configuration;
use super::{Connectors, SELF_AGENT};
use crate::fortisoar::call::{Answer, Outcome, items};
use crate::fortisoar::company::connectors::{SECRET_PREFIX, operation_output};

const REJECTED: &str = "The remote service rejected the stored credentials";

impl Connectors {
    /// The configuration with this id or name, on any agent; without one, the default.
    fn choose(&self, name: &str, version: &str, wanted: Option<&str>) -> Option<usize> {
        self.configurations.iter().position(|row| {
            self.by_id(Some(row.install)).is_ok_and(|install| install.is(name, version))
                && match wanted.filter(|wanted| !wanted.is_empty()) {
                    Some(wanted) => {
                        row.config_id == wanted || (row.name == wanted && row.agent == SELF_AGENT)
                    }
                    None => row.default && row.agent == SELF_AGENT,
                }
        })
    }

    fn is_accepted(&self, configuration: &Configuration) -> bool {
        let mut secrets = configuration.values.values().filter_map(|value| self.decrypt(value));
        secrets.all(|secret| secret.starts_with(SECRET_PREFIX))
    }

    pub(super) fn check_health(
        &mut self,
        name: &str,
        version: &str,
        wanted: Option<&str>,
        polls: u32,
    ) -> Outcome {
        let missing = || Answer::message(404, "Could not find a configuration matching the request");
        let index = self.choose(name, version, wanted).ok_or_else(missing)?;
        let accepted = self.is_accepted(&self.configurations[index]);
        let configuration = &mut self.configurations[index];
        let (status, message) =
            if accepted { ("Available", "Connector is available") } else { ("Disconnected", REJECTED) };
        let mut report = json!({
            "message": message, "status": status, "name": name, "version": version,
            "config_id": configuration.config_id, "_status": accepted, "request_id": null,
        });
        if configuration.agent == SELF_AGENT {
            return Ok(Answer::ok(report));
        }
        self.queued_actions += 1;
        report["request_id"] = json!(self.queued_actions);
        configuration.coming_health = Some((polls, report));
        Ok(Answer::ok(json!({
            "id": self.queued_actions, "action": "health-check", "agent": configuration.agent,
            "configuration": configuration.config_id, "remote_status": {"status": "in-progress"},
        })))
    }

    pub(super) fn execute(&self, body: &Value) -> Outcome {
        let [name, version, operation, wanted] =
            ["connector", "version", "operation", "config"].map(|key| body[key].as_str().unwrap_or_default());
        let info = &self.local(name, version)?.info;
        let refuse = |why: String| Answer::message(400, why);
        if info["active"] == false {
            return Err(refuse(format!("The connector {name} is not active")));
        }
        let definition = items(&info["operations"]).iter().find(|known| known["operation"] == operation);
        let definition = definition.ok_or_else(|| refuse(format!("{name} has no operation {operation}")))?;
        let required = items(&definition["parameters"]).iter().filter(|field| field["required"] == true);
        let mut names = required.filter_map(|field| field["name"].as_str());
        if let Some(missing) = names.find(|name| body["params"][name].is_null()) {
            return Err(refuse(format!("The parameter {missing} is required")));
        }
        let reply = |message: &str, data: Value| {
            Ok(Answer::ok(
                json!({"operation": operation, "status": "Success", "message": message, "data": data}),
            ))
        };
        match self.choose(name, version, Some(wanted)).map(|index| &self.configurations[index]) {
            None if !items(&info["configuration"]["fields"]).is_empty() => {
                Err(refuse(format!("Could not find a configuration of {name} matching \"{wanted}\"")))
            }
            Some(remote) if remote.agent != SELF_AGENT => {
                reply("The action was queued on the agent", json!({}))
            }
            Some(local) if !self.is_accepted(local) => Err(refuse(REJECTED.into())),
            _ => reply("", operation_output(operation, &body["params"])),
        }
    }
}
