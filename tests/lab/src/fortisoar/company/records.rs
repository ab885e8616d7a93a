//! The company's records. One Critical alert is open: a finance workstation is beaconing.

use serde_json::{Value, json};

use super::{DAY, analyst, person, picklists, secrets};
use crate::fortisoar::call::{items, merged, object};
use crate::fortisoar::records::table::{Kind, Store};
use crate::fortisoar::records::write::Stamp;
use crate::fortisoar::{Clock, ids};

/// The uuid of the alert about `fin-ws-07`.
pub const CRITICAL_ALERT: &str = "c2beac07-0f1a-4d84-a066-000000000001";

/// Name, severity, status, type, source and source address, oldest first.
const OTHER_ALERTS: [[&str; 6]; 12] = [
    [
        "Invoice-themed mail reported by sales",
        "Medium",
        "Closed",
        "Phishing",
        "Mail gateway",
        "198.51.100.23",
    ],
    [
        "Repeated VPN login failures for svc-backup",
        "High",
        "Closed",
        "Brute Force Attempts",
        "VPN",
        "198.51.100.77",
    ],
    ["Adware removed from eng-lt-12", "Low", "Closed", "Malware", "EDR", "10.20.40.12"],
    ["USB storage attached to hr-ws-02", "Low", "Pending", "Policy Violation", "EDR", "10.20.50.2"],
    [
        "Certificate of intranet.example.com expires soon",
        "Minimal",
        "Open",
        "Other / Unknown",
        "Monitor",
        "10.20.10.15",
    ],
    [
        "Port scan from the guest network",
        "Medium",
        "Investigating",
        "Other / Unknown",
        "FortiGate",
        "192.168.90.41",
    ],
    [
        "Password reset lure sent to 14 mailboxes",
        "High",
        "Investigating",
        "Phishing",
        "Mail gateway",
        "198.51.100.140",
    ],
    [
        "Unapproved file sharing from sales-lt-04",
        "Low",
        "Open",
        "Policy Violation",
        "FortiGate",
        "10.20.60.4",
    ],
    ["SSH login failures on build-01", "Medium", "Open", "Brute Force Attempts", "SIEM", "10.20.40.31"],
    ["Macro blocked in a spreadsheet on fin-ws-03", "Medium", "Open", "Malware", "EDR", "10.20.30.8"],
    ["Printer firmware is out of date", "Minimal", "Open", "Other / Unknown", "Scanner", "10.20.70.9"],
    ["Administrator login outside working hours", "High", "Open", "Policy Violation", "SIEM", "10.20.10.5"],
];

/// Stores a record whose picklist values are given by name, and returns its uuid.
pub fn add(store: &mut Store, table: &str, data: Value, time: Clock) -> String {
    let mut data = object(data);
    for (key, value) in &mut data {
        let resolve = |list, name: &Value| json!(name.as_str().map(|name| picklists::iri(list, name)));
        match store.table(table).schema.field(key).map(|field| &field.kind) {
            Some(Kind::Picklist(list)) => *value = resolve(list, value),
            Some(Kind::Picklists(list)) => {
                *value = items(value).iter().map(|name| resolve(list, name)).collect()
            }
            _ => {}
        }
    }
    store.create(table, data, &Stamp { user: analyst(), time }).expect("a valid record")
}

pub fn add_story(store: &mut Store) {
    let mut record = |table, minutes_ago: i64, data| {
        ids::iri(table, &add(store, table, data, Clock::start().plus(-60 * minutes_ago)))
    };
    let mut others = Vec::new();
    for (index, [name, severity, status, kind, source, address]) in (0..).zip(OTHER_ALERTS) {
        let alert = json!({
            "name": name, "severity": severity, "status": status, "type": kind, "source": source,
            "sourceIp": address, "sourceId": format!("EVT-{}", 4100 + index),
            "description": format!("<p>{source} reported: {name}.</p>"),
            "assignedTo": (status != "Open").then(|| person(2)),
            "closureReason": (status == "Closed").then_some("Resolved"),
            "priorityWeight": index % 4 + 1,
        });
        others.push(record("alerts", (12 - index) * 290, alert));
    }
    let critical = record("alerts", 18, critical_alert());

    let workstation = json!({
        "hostname": "fin-ws-07", "ip": "10.20.30.84", "category": "Workstation", "businessUnits": ["Finance"],
        "consoleCode": secrets::ASSET_CONSOLE_CODE, "alerts": [critical],
    });
    record("assets", 90_000, workstation);
    let server = json!({
        "hostname": "build-01", "ip": "10.20.40.31", "category": "Server",
        "businessUnits": ["Engineering", "IT"], "alerts": [others[8]],
    });
    record("assets", 90_000, server);
    for (value, kind, reputation, confidence, alert) in [
        ("203.0.113.66", "IP Address", "Malicious", 90, &critical),
        ("198.51.100.77", "IP Address", "Suspicious", 55, &others[1]),
        ("login-reset.example.net", "Domain", "Malicious", 80, &others[6]),
    ] {
        let indicator = json!({
            "value": value, "typeofindicator": kind, "reputation": reputation, "confidence": confidence,
            "alerts": [alert],
        });
        record("indicators", 17, indicator);
    }
    let campaign = json!({
        "name": "Credential phishing campaign", "severity": "High", "status": "In Progress",
        "phase": "Containment", "incidentLead": person(2), "alerts": [others[0], others[6]],
    });
    let campaign = record("incidents", 1500, campaign);
    let guessing = json!({"name": "VPN password guessing", "status": "Resolved", "alerts": [others[1]]});
    record("incidents", 3000, guessing);
    let task = json!({"name": "Reset the passwords of the 14 recipients", "incidents": [campaign]});
    record("tasks", 1400, task);
    let comment = json!({"content": "<p>The sender is blocked at the gateway.</p>", "alerts": [others[6]]});
    record("comments", 1300, comment);
}

fn critical_alert() -> Value {
    let evidence = json!({"connections": 212, "interval_seconds": 60, "first_seen": "2026-06-15T05:10:00Z"});
    json!({
        "uuid": CRITICAL_ALERT,
        "name": "fin-ws-07 is beaconing to 203.0.113.66",
        "description": "<p>The finance workstation fin-ws-07 (10.20.30.84) has opened a TLS connection to \
            203.0.113.66 every 60 seconds since 05:10 UTC. The firewall allowed all of them.</p>",
        "severity": "Critical", "status": "Open", "type": "Beaconing", "killChainPhase": "Command and Control",
        "businessUnits": ["Finance", "IT"], "source": "SIEM", "sourceId": "EVT-4112",
        "sourceIp": "10.20.30.84", "destinationIp": "203.0.113.66", "destinationPort": "443",
        "computerName": "fin-ws-07", "userName": "finance-user7", "processName": "updater.exe",
        "mitreattackid": "T1071.001", "bytesTransferred": 1_840_000, "priorityWeight": 5,
        "sourcedata": evidence.to_string(), "metrics": evidence, "recordTags": ["beaconing", "finance"],
    })
}

pub fn add_alerts(store: &mut Store, count: usize, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    // Copying stored rows spares each alert the checks of a write.
    let models: Vec<_> = store.table("alerts").rows().take(OTHER_ALERTS.len()).cloned().collect();
    for number in 0..count {
        let mut alert = models[random.u32(..models.len() as u32) as usize].clone();
        alert.retain(|key, value| key != "uuid" && items(value).is_empty());
        let date = Clock::start().plus(-random.i64(3 * DAY..90 * DAY)).epoch();
        let own = json!({
            "name": format!("{} (#{number})", alert["name"].as_str().unwrap_or_default()),
            "sourceId": format!("GEN-{seed}-{number}"),
            "sourceIp": format!("10.{}.{}.{}", random.u8(100..120), random.u8(..), random.u8(1..255)),
            "bytesTransferred": random.bool().then(|| random.u32(..5_000_000)),
            "createDate": date, "modifyDate": date,
        });
        store.insert("alerts", object(merged(Value::Object(alert), own)));
    }
}
