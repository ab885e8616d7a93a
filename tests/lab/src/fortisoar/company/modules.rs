//! The company's modules.

use serde_json::{Value, json};

use super::picklists;
use crate::fortisoar::call::{merged, object};
use crate::fortisoar::modules::{self, STAGING};
use crate::fortisoar::records::table::Store;

const ALERT_TEXTS: &str = "ticketID rule iPAddresses fileHashes destinationID computerName userName userDetails \
    targetAsset targetProcess attachmentNames commandLine decodedCommandLine deviceUID domain eventTime \
    destinationPort deviceSerialNo deviceOwner closureNotes url scheduledTask bucketName fileNames \
    escalationReason processGuid processId filePath parentProcessCmdLine fileHash fileName parentProcessPid \
    parentProcessName processName processTree registryKey registryKeyValue services sourcePort sourceProcess \
    sourceTool returnPath sourceType emailFrom reporterEmailBody reporter senderDomain emailBody emailTo \
    recipientEmailAddress emailHeaders senderEmailAddress emailSubject mitreattackid mitreTechnique sourcedata \
    triagetaskid";
const ALERT_DATES: &str = "ackSLApausedon alertDetectionDate respSLApausedon respDate ackDate dueBy \
    assigneddate resolveddate latestLogin respDueDate";
const ALERT_NUMBERS: &str =
    "bytesTransferred epochTime alertRemainingRespSLA alertRemainingAckSLA priorityWeight";

pub fn add(store: &mut Store) {
    for module in [alerts(), incidents(), comments(), indicators(), tasks(), assets()] {
        for (view, kind) in [("list", "rows"), ("detail", "rows"), ("form", "form")] {
            let template = json!({
                "name": "Default Layout", "module": module["type"], "viewOptions": view, "type": kind,
                "isDefault": true, "config": {"rows": []},
            });
            store.insert("system_view_templates", object(template));
        }
        let mut module = object(module);
        modules::complete_attributes(&mut module);
        store.insert(STAGING, module);
    }
    modules::commit(store);
}

fn alerts() -> Value {
    let mut fields = vec![required("name"), searchable("description", "richtext")];
    fields.extend(["source", "sourceId", "sourceIp", "destinationIp"].map(|name| searchable(name, "text")));
    fields.extend(plain(ALERT_TEXTS, "string", "text"));
    fields.extend(plain(ALERT_DATES, "integer", "datetime"));
    fields.extend(plain(ALERT_NUMBERS, "integer", "integer"));
    let when_closed = json!({"logic": "AND", "filters": [{"field": "status.itemValue", "value": "Closed"}]});
    fields.extend([
        field("resolvedAutomatedly", "boolean", "checkbox"),
        field("metrics", "object", "json"),
        picklist("severity", "Severity", Some("Low")),
        picklist("status", "AlertStatus", Some("Open")),
        picklist("state", "AlertState", Some("New")),
        picklist("type", "AlertType", Some("Other / Unknown")),
        picklist("ackSlaStatus", "SLAState", Some("Awaiting Action")),
        picklist("respSlaStatus", "SLAState", Some("Awaiting Action")),
        picklist("killChainPhase", "KillChainPhases", None),
        merged(
            picklist("closureReason", "Closure Reason", None),
            json!({"validation": {"required": when_closed}}),
        ),
        multi_select("businessUnits", "BusinessUnit"),
        field("assignedTo", "people", "lookup"),
    ]);
    fields.extend(links("comments incidents indicators assets tasks"));
    module("alerts", "Alert", fields, json!({}))
}

fn incidents() -> Value {
    let mut fields = vec![
        required("name"),
        searchable("description", "richtext"),
        picklist("severity", "Severity", None),
        picklist("status", "IncidentStatus", Some("Open")),
        picklist("phase", "IncidentPhase", Some("Detection")),
        field("incidentLead", "people", "lookup"),
        field("discoveredOn", "integer", "datetime"),
    ];
    fields.extend(plain("source sourceId sourceIP destinationIP resolution", "string", "text"));
    fields.extend(links("alerts comments tasks"));
    module("incidents", "Incident", fields, json!({"softDeleteable": true}))
}

fn comments() -> Value {
    let mut fields = vec![
        searchable("content", "richtext"),
        field("isDeleted", "boolean", "checkbox"),
        picklist("type", "Comment Type", Some("Comment")),
    ];
    fields.extend(links("alerts incidents"));
    module("comments", "Comment", fields, json!({"displayName": "{{ content }}"}))
}

fn indicators() -> Value {
    let mut fields = vec![
        required("value"),
        searchable("description", "richtext"),
        picklist("typeofindicator", "IndicatorType", None),
        picklist("reputation", "IndicatorReputation", Some("TBD")),
        field("confidence", "integer", "integer"),
    ];
    fields.extend(links("alerts"));
    let options = json!({
        "displayName": "{{ value }}", "softDeleteable": true,
        "uniqueConstraint": [{"indicators_unique": {"columns": ["value"]}}],
    });
    module("indicators", "Indicator", fields, options)
}

fn tasks() -> Value {
    let mut fields = vec![
        required("name"),
        searchable("description", "richtext"),
        picklist("status", "TaskStatus", Some("Open")),
        field("dueBy", "integer", "datetime"),
        field("assignedToPerson", "people", "lookup"),
    ];
    fields.extend(links("alerts incidents"));
    module("tasks", "Task", fields, json!({}))
}

fn assets() -> Value {
    let mut fields = vec![
        required("hostname"),
        searchable("ip", "ipv4"),
        picklist("category", "AssetCategory", None),
        multi_select("businessUnits", "BusinessUnit"),
        field("consoleCode", "string", "password"),
    ];
    fields.extend(links("alerts"));
    module("assets", "Asset", fields, json!({"displayName": "{{ hostname }}"}))
}

fn module(name: &str, singular: &str, fields: Vec<Value>, options: Value) -> Value {
    let numbered =
        fields.into_iter().enumerate().map(|(index, field)| merged(field, json!({"orderIndex": index})));
    let stock = json!({
        "type": name, "module": name, "tableName": name, "parentType": null, "displayName": "{{ name }}",
        "descriptions": {"singular": singular, "plural": format!("{singular}s")},
        "ownable": true, "userOwnable": true, "trackable": true, "indexable": true, "taggable": true,
        "queueable": false, "softDeleteable": false, "peerReplicable": false, "writable": true, "system": false,
        "defaultSort": [], "uniqueConstraint": [], "attributes": numbered.collect::<Value>(),
    });
    merged(stock, options)
}

fn field(name: &str, storage: &str, form: &str) -> Value {
    json!({
        "name": name, "type": storage, "formType": form, "displayName": format!("{{{{ {name} }}}}"),
        "descriptions": {"singular": name[..1].to_uppercase() + &name[1..]},
        "validation": {"required": false, "minlength": 0, "maxlength": 10_485_761},
        "searchable": false, "collection": false, "encrypted": false, "defaultValue": null,
    })
}

fn plain<'a>(names: &'a str, storage: &'a str, form: &'a str) -> impl Iterator<Item = Value> {
    names.split_whitespace().map(|name| field(name, storage, form))
}

fn searchable(name: &str, form: &str) -> Value {
    merged(field(name, "string", form), json!({"searchable": true}))
}

fn required(name: &str) -> Value {
    let mut field = searchable(name, "text");
    field["validation"]["required"] = json!(true);
    field
}

fn picklist(name: &str, list: &str, default: Option<&str>) -> Value {
    let query = json!({
        "filters": [{"field": "listName__name", "operator": "eq", "value": list}],
        "logic": "AND", "sort": [{"direction": "ASC", "field": "orderIndex"}],
    });
    let default = default.map(|value| picklists::iri(list, value));
    let source = json!({"dataSource": {"model": "picklists", "query": query}, "defaultValue": default});
    merged(field(name, "picklists", "picklist"), source)
}

fn multi_select(name: &str, list: &str) -> Value {
    merged(picklist(name, list, None), json!({"formType": "multiselectpicklist", "collection": true}))
}

fn links(modules: &str) -> impl Iterator<Item = Value> {
    modules.split_whitespace().map(|name| {
        merged(field(name, name, "manyToMany"), json!({"collection": true, "dataSource": {"model": name}}))
    })
}
