//! The built-in agents.

use serde_json::{Value, json};

use crate::fortisoar::ids;

/// Name, label, category and required input keys.
const AGENTS: [(&str, &str, &str, &[&str]); 17] = [
    ("ioc-enrichment", "Threat Intelligence Provider", "Triage", &["question", "ioc"]),
    ("siem", "Query SIEM", "Triage", &["question", "intent"]),
    ("alert-correlation", "Alert Correlation", "Triage", &["question"]),
    ("endpoint-telemetry", "Query Endpoint", "Triage", &["question", "hostname"]),
    ("identity-context", "Identity Context", "Triage", &["question", "user"]),
    ("asset-enrichment", "Asset Enrichment", "Triage", &["question", "asset"]),
    ("organization-context", "Organization Context", "Triage", &["question"]),
    ("itsm", "Query ITSM", "Triage", &["question", "entities"]),
    ("metric-computation", "Metric Computation", "Insight", &["data", "natural_language_task"]),
    ("risk-evaluation", "Risk Evaluation", "Insight", &["data", "natural_language_task"]),
    ("summary", "Summary", "Insight", &["data", "natural_language_task", "socrole"]),
    ("fortisoar-data-access", "FortiSOAR Data Access", "Insight", &["natural_language_task"]),
    ("task-planner", "Task Planner", "Insight", &["query", "socrole"]),
    ("conversation", "Conversation", "Assistant", &["question"]),
    ("orchestrator", "Orchestrator", "Assistant", &["question"]),
    ("playbook-generator", "Playbook Generator", "Assistant", &["question"]),
    ("connector-generation", "Connector Generation", "Assistant", &[]),
];

pub fn agents() -> Vec<Value> {
    (1..).zip(AGENTS).map(|(id, agent)| record(id, agent)).collect()
}

fn record(id: u32, (name, label, category, required): (&str, &str, &str, &[&str])) -> Value {
    let mut inputformat = json!({"notes": "Anything else that may help", "context": {"type": "object"}});
    for key in required {
        inputformat[key] = json!({"type": "any", "required": true});
    }
    json!({
        "id": id, "uuid": ids::uuid(&format!("agent {name}")), "name": name, "label": label, "version": "1.0.0",
        "description": format!("A synthetic {label} agent"), "tags": [category], "category": category,
        "publisher": "Example", "active": true, "status": "Completed", "system": true, "installed": true,
        "inputformat": if required.is_empty() { Value::Null } else { inputformat }, "outputformat": {},
        "llmconfig": ids::uuid("llm 1"), "config_count": 0,
    })
}
