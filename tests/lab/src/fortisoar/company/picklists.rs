//! The company's picklists.

use serde_json::json;

use crate::fortisoar::call::object;
use crate::fortisoar::ids;
use crate::fortisoar::records::table::Store;

const LISTS: &[(&str, &[&str])] = &[
    ("Severity", &["Minimal", "Low", "Medium", "High", "Critical"]),
    ("AlertStatus", &["Open", "Investigating", "Pending", "Closed", "Re-Opened"]),
    ("AlertState", &["New", "Indicator Extracted", "Ready to Investigate"]),
    (
        "AlertType",
        &["Beaconing", "Brute Force Attempts", "Malware", "Phishing", "Policy Violation", "Other / Unknown"],
    ),
    ("KillChainPhases", &["Reconnaissance", "Delivery", "Exploitation", "Command and Control"]),
    ("SLAState", &["Met", "Missed", "Awaiting Action"]),
    ("Closure Reason", &["Resolved", "False Positive", "Duplicate"]),
    ("BusinessUnit", &["Finance", "Engineering", "Sales", "Human Resources", "IT"]),
    ("IncidentStatus", &["Open", "In Progress", "Resolved"]),
    ("IncidentPhase", &["Detection", "Containment", "Recovery", "Aftermath"]),
    ("IndicatorType", &["IP Address", "Domain", "URL", "FileHash-SHA256"]),
    ("IndicatorReputation", &["Good", "Suspicious", "Malicious", "TBD"]),
    ("TaskStatus", &["Open", "In Progress", "Completed"]),
    ("AssetCategory", &["Workstation", "Server", "Printer"]),
    ("Comment Type", &["Comment", "ActionLog"]),
];

fn item_uuid(list: &str, value: &str) -> String {
    ids::uuid(&format!("picklist {list} {value}"))
}

pub fn iri(list: &str, value: &str) -> String {
    ids::iri("picklists", &item_uuid(list, value))
}

pub fn add(store: &mut Store) {
    for (list, values) in LISTS {
        let uuid = store.insert("picklist_names", object(json!({"name": list, "system": false})));
        for (index, value) in values.iter().enumerate() {
            let item = json!({
                "itemValue": value, "orderIndex": index, "color": null, "icon": null,
                "listName": ids::iri("picklist_names", &uuid), "uuid": item_uuid(list, value), "importedBy": [],
            });
            store.insert("picklists", object(item));
        }
    }
}
