//! The company's playbooks, with their past runs and one schedule.

use serde_json::{Value, json};

use super::{DAY, secrets};
use crate::fortisoar::call::object;
use crate::fortisoar::{Clock, State, ids};

/// What happens at a playbook's last step.
#[derive(Clone, Copy)]
pub enum Ending {
    Finishes,
    Fails(&'static str),
    /// The step fails and the run is `finished with error`.
    IgnoresError(&'static str),
    /// The run stays `awaiting`.
    Never,
}

pub struct Playbook {
    pub name: &'static str,
    collection: &'static str,
    /// The module whose new records start it.
    pub on_create: Option<&'static str>,
    pub steps: &'static [&'static str],
    pub ending: Ending,
}

const MANUAL: Playbook = Playbook {
    name: "",
    collection: "Operations",
    on_create: None,
    steps: &["Start", "Send"],
    ending: Ending::Finishes,
};

pub static PLAYBOOKS: [Playbook; 8] = [
    Playbook {
        name: "Enrich New Alert",
        on_create: Some("alerts"),
        steps: &["Start", "Look Up Reputation", "Update Alert"],
        ..MANUAL
    },
    Playbook {
        name: "Block Indicator",
        on_create: Some("indicators"),
        steps: &["Start", "Check Allow List", "Block on Firewall"],
        ending: Ending::Fails("The address group Blocked-IPs does not exist on the firewall"),
        ..MANUAL
    },
    Playbook {
        name: "Approve Task",
        on_create: Some("tasks"),
        steps: &["Start", "Wait for Approval"],
        ending: Ending::Never,
        ..MANUAL
    },
    Playbook {
        name: "Sync Asset",
        on_create: Some("assets"),
        steps: &["Start", "Push to Inventory"],
        ending: Ending::IgnoresError("The inventory answered 502"),
        ..MANUAL
    },
    Playbook { name: "Daily Report", ..MANUAL },
    Playbook { name: "Quarterly Access Review", ..MANUAL },
    Playbook { name: "Notify Owner", ..MANUAL },
    Playbook { name: "Notify Owner", collection: "Drafts", ..MANUAL },
];

impl Playbook {
    pub fn named(name: &str) -> &'static Self {
        PLAYBOOKS.iter().find(|playbook| playbook.name == name).expect("a playbook of the lab")
    }

    fn uuid(&self) -> String {
        ids::uuid(&format!("playbook {} {}", self.collection, self.name))
    }

    pub fn iri(&self) -> String {
        ids::iri("workflows", &self.uuid())
    }

    pub fn step_uuid(&self, index: usize) -> String {
        ids::uuid(&format!("step {} {index}", self.uuid()))
    }

    pub fn step_arguments(&self, index: usize) -> Value {
        if index == 0 {
            return json!({"resource": self.on_create, "step_variables": []});
        }
        json!({
            "connector": "utilities", "version": "3.0.0", "operation": "echo",
            "params": {"text": self.steps[index]}, "step_variables": [],
        })
    }
}

pub(super) fn add(state: &mut State) {
    let store = &mut state.store;
    for name in ["Operations", "Drafts"] {
        store.insert("workflow_collections", object(json!({"name": name, "uuid": ids::uuid(name)})));
    }
    for playbook in &PLAYBOOKS {
        let step = |(index, name)| {
            let (arguments, uuid) = (playbook.step_arguments(index), playbook.step_uuid(index));
            let step = json!({"name": name, "arguments": arguments, "uuid": uuid});
            ids::iri("workflow_steps", &store.insert("workflow_steps", object(step)))
        };
        let steps: Vec<String> = playbook.steps.iter().enumerate().map(step).collect();
        let workflow = json!({
            "name": playbook.name, "isActive": true, "uuid": playbook.uuid(), "steps": steps,
            "collection": ids::iri("workflow_collections", &ids::uuid(playbook.collection)),
        });
        store.insert("workflows", object(workflow));
    }
    add_runs(state);
    let schedule = json!({
        "name": "nightly-report",
        "crontab": {
            "minute": "0", "hour": "2", "day_of_month": "*", "month_of_year": "*", "day_of_week": "*",
            "timezone": "UTC",
        },
        "kwargs": {
            "exit_if_running": true, "wf_iri": Playbook::named("Daily Report").iri(), "timezone": "UTC",
            "utcOffset": "UTC+00:00", "auth": {"token": secrets::SCHEDULE_TOKEN},
        },
        "expires": null, "start_time": null, "enabled": true,
    });
    state.schedules.add(schedule).expect("a valid schedule");
}

fn add_runs(state: &mut State) {
    let mut past = |name, seconds_ago: i64, parent| {
        let run = state.runs.start(Playbook::named(name), None, Clock::start().plus(-seconds_ago));
        run.settle();
        run.parent = parent;
        run.pk()
    };
    past("Block Indicator", 2 * DAY, None);
    past("Approve Task", DAY, None);
    let report = past("Daily Report", 7 * 3600, None);
    past("Notify Owner", 7 * 3600 - 2, Some(report));
    past("Enrich New Alert", 18 * 60, None);
    past("Block Indicator", 17 * 60, None);
}
