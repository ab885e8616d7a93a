//! The findings of an investigation: fixed text around the alert's own values, about 30 KB of it.

use serde_json::{Value, json};

use crate::fortisoar::call::{Object, text};
use crate::fortisoar::ids;

const SOURCES: [&str; 8] = [
    "firewall traffic logs",
    "DNS logs",
    "endpoint telemetry",
    "proxy logs",
    "mail gateway logs",
    "directory sign-in logs",
    "asset inventory",
    "change records",
];

const QUESTIONS: [&str; 8] = [
    "When does {host} first appear together with {peer}",
    "How regular is the traffic between {host} and {peer}",
    "Which process on {host} is tied to the connections to {peer}",
    "Which account was active on {host} during the connections to {peer}",
    "Does any host other than {host} exchange traffic with {peer}",
    "How much data has {host} sent to {peer}",
    "Is there an approved reason for {host} to reach {peer}",
    "Did anything change on {host} shortly before it first reached {peer}",
];

pub fn of(alert: &Object) -> Value {
    let first = |keys: &[&str], otherwise| {
        keys.iter().map(|key| text(alert, key)).find(|value| !value.is_empty()).unwrap_or(otherwise)
    };
    let host = first(&["computerName", "sourceIp"], "the host");
    let peer = first(&["destinationIp"], "an outside address");
    let malicious = peer == "203.0.113.66";
    let (classification, summary, findings, actions) = if malicious {
        (
            "Malicious",
            format!("{host} is beaconing to {peer}, a known command-and-control address."),
            vec![
                format!("{host} connects to {peer} every 60 seconds"),
                format!("The unsigned process updater.exe on {host} opens the connections"),
                format!("No other host has contacted {peer}"),
            ],
            vec![
                format!("Isolate {host} from the network"),
                format!("Find the firewall policy that allows {host} to reach {peer}, and block the address"),
                format!("Preserve the memory and disk of {host}"),
            ],
        )
    } else {
        (
            "Inconclusive",
            format!("The evidence about {host} neither confirms nor rules out an attack."),
            vec![format!("No source shows further unusual activity by {host}")],
            vec![format!("Ask the owner of {host} about the activity")],
        )
    };
    let finding =
        |(number, name)| json!({"id": format!("F{number}"), "name": name, "details": format!("{name}.")});
    let (attack, routine) =
        if malicious { ("SUPPORTED", "REFUTED") } else { ("INCONCLUSIVE", "INCONCLUSIVE") };
    json!({
        "data": {
            "event_count": 1, "incident_id": alert.get("sourceId"), "hostname": host,
            "severity": {"label": alert.get("severity"), "score": null}, "status": alert.get("status"),
            "name": alert.get("name"), "uuid": alert.get("uuid"),
        },
        "summary": {
            "highlighted_summary": summary, "classification": classification,
            "key_findings": (1..).zip(&findings).map(finding).collect::<Value>(),
            "next_action_steps": actions,
        },
        "hypotheses": [
            hypothesis(1, &format!("An implant on {host} takes orders from {peer}"), "malicious", attack),
            hypothesis(2, &format!("Approved software on {host} checks for updates"), "benign", routine),
        ],
        "playbook": {"immediate_next_actions": actions},
        "logs": logs(host, peer),
    })
}

fn hypothesis(id: u32, name: &str, intent: &str, status: &str) -> Value {
    json!({
        "id": id, "name": name, "intent": intent, "description": format!("{name}."),
        "reasoning": "Weighed against the answers in the investigation log.", "tactics": [], "techniques": [],
        "intentStatus": status, "attentionNeeded": if status == "SUPPORTED" { "Yes" } else { "No" },
    })
}

fn logs(host: &str, peer: &str) -> Value {
    let asked = QUESTIONS.iter().flat_map(|question| SOURCES.map(|source| (question, source)));
    let entry = |(index, (question, source)): (u32, (&&str, &str))| {
        let question = question.replace("{host}", host).replace("{peer}", peer);
        json!({
            "id": 500 + index, "uuid": ids::uuid(&format!("log {index}")), "index": index,
            "question": format!("{question}, according to the {source}?"),
            "result": format!(
                "Searched the {source} for {host} and {peer} over the 24 hours before the alert. The entries \
                 found agree with the alert's own account, and nothing in them points to another explanation \
                 or to a second affected host."
            ),
            "status": "success",
        })
    };
    (1..).zip(asked).map(entry).collect()
}
