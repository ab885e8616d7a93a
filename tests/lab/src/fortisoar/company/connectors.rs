//! The company's connectors, all made up, and their configurations.

use serde_json::{Value, json};

use super::secrets;
use crate::fortisoar::call::merged;
use crate::fortisoar::connectors::configuration::FAILING_HOOK_CONNECTOR;
use crate::fortisoar::connectors::{Connectors, REMOTE_AGENT, SELF_AGENT};

/// The services behind the connectors accept a password only if it begins with this, so a health check
/// shows when one was destroyed.
pub const SECRET_PREFIX: &str = "synthetic-";

pub fn add(connectors: &mut Connectors) {
    let mut configured = |agent, info, name, config| {
        let install = connectors.install(agent, info);
        let body = json!({"connector": install, "name": name, "default": true, "config": config});
        connectors.save(&body, None).expect("a valid configuration");
    };
    let relay = json!({
        "host": "mail.example.com", "port": 587, "auth_type": "Basic", "username": "soar",
        "password": secrets::SMTP_PASSWORD, "use_tls": true, "tls_version": "1.3",
    });
    configured(SELF_AGENT, smtp(), "mail-relay", relay);
    let primary = json!({"server": "https://reputation.example.com", "api_key": secrets::REPUTATION_API_KEY, "verify_ssl": true});
    configured(SELF_AGENT, reputation("2.10.0"), "primary", primary);
    let corporate =
        json!({"host": "dc1.example.com", "site_word": secrets::DIRECTORY_SITE_WORD, "options": {}});
    configured(SELF_AGENT, directory(), "corporate", corporate);
    let branch = json!({"address": "10.30.0.1", "api_key": secrets::FIREWALL_API_KEY});
    configured(REMOTE_AGENT, firewall(), "branch", branch);

    let server = || vec![required("server", "text")];
    let echo = operation("echo", "utilities", vec![required("text", "text")]);
    for info in [
        firewall(),
        reputation("2.9.0"),
        connector(FAILING_HOOK_CONNECTOR, "Ticketing", "1.1.0", server(), vec![]),
        connector("utilities", "Utilities", "3.0.0", vec![], vec![echo]),
        merged(connector("sandbox", "Sandbox", "1.0.0", server(), vec![]), json!({"active": false})),
    ] {
        connectors.install(SELF_AGENT, info);
    }
}

pub fn operation_output(operation: &str, params: &Value) -> Value {
    match operation {
        "lookup_ip" => {
            let (verdict, score) =
                if params["ip"] == "203.0.113.66" { ("malicious", 90) } else { ("unknown", 0) };
            json!({"ip": params["ip"], "verdict": verdict, "score": score})
        }
        "reset_password" => json!({"account": params["account"], "changed": true}),
        "echo" => params.clone(),
        _ => json!({"done": true}),
    }
}

fn smtp() -> Value {
    let basic = [required("username", "text"), required("password", "password")];
    let versions =
        json!({"options": [{"title": "TLS 1.2", "value": "1.2"}, {"title": "TLS 1.3", "value": "1.3"}]});
    let tls = [merged(required("tls_version", "select"), versions)];
    let authentication = json!({"options": ["None", "Basic"], "onchange": {"Basic": basic}});
    let fields = vec![
        required("host", "text"),
        merged(required("port", "integer"), json!({"value": 25})),
        merged(required("auth_type", "select"), authentication),
        merged(field("use_tls", "checkbox"), json!({"value": true, "onchange": {"true": tls, "false": []}})),
    ];
    let send =
        operation("send_email", "miscellaneous", vec![required("to", "text"), field("subject", "text")]);
    connector("smtp", "SMTP", "2.6.0", fields, vec![send])
}

fn reputation(version: &str) -> Value {
    let fields = vec![
        merged(required("server", "text"), json!({"value": "https://reputation.example.com"})),
        required("api_key", "password"),
        merged(field("verify_ssl", "checkbox"), json!({"value": true})),
    ];
    let lookup = operation("lookup_ip", "investigation", vec![required("ip", "text")]);
    connector("reputation", "IP Reputation", version, fields, vec![lookup])
}

fn directory() -> Value {
    let fields = vec![required("host", "text"), field("site_word", "password"), field("options", "json")];
    let parameters = vec![required("account", "text"), required("new_value", "password")];
    let reset = operation("reset_password", "containment", parameters);
    connector("directory", "Directory", "1.4.2", fields, vec![reset])
}

fn firewall() -> Value {
    let fields = vec![required("address", "text"), required("api_key", "password")];
    let block = operation("block_ip", "containment", vec![required("ip", "text")]);
    connector("edge-firewall", "Edge Firewall", "5.2.0", fields, vec![block])
}

fn connector(name: &str, label: &str, version: &str, fields: Vec<Value>, operations: Vec<Value>) -> Value {
    json!({
        "name": name, "label": label, "version": version, "description": format!("A synthetic {label} connector"),
        "configuration": {"fields": fields}, "operations": operations,
    })
}

fn operation(name: &str, category: &str, parameters: Vec<Value>) -> Value {
    json!({
        "operation": name, "title": title(name), "category": category, "annotation": null,
        "enabled": true, "visible": true, "parameters": parameters, "output_schema": {},
    })
}

fn field(name: &str, kind: &str) -> Value {
    json!({
        "name": name, "title": title(name), "type": kind, "required": false,
        "editable": true, "visible": true, "onchange": {},
    })
}

fn required(name: &str, kind: &str) -> Value {
    merged(field(name, kind), json!({"required": true}))
}

fn title(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..].replace('_', " ")
}
