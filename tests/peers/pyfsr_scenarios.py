"""What pyfsr and fortitape are both asked to do. Each scenario gets a fresh lab.

`call(step, tool, **arguments)` returns pyfsr's result. The step's name is how a deliberate difference refers to it.
"""

ALERT = "c2beac07-0f1a-4d84-a066-000000000001"
MISSING = "00000000-0000-4000-a000-000000000000"
LAB_START = "2026-06-15T09:00:00"


def where(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


def discovery(call):
    call("modules", "list_modules")
    call("alert fields", "describe_module", module="Alerts")
    call("unknown module", "describe_module", module="alert")
    call("picklists", "list_picklists")
    call("severities", "get_picklist_values", name="Severity")
    call("unknown picklist", "get_picklist_values", name="Severities")
    call("resolve by list", "resolve_picklist", value="high", picklist="Severity")
    call("resolve by field", "resolve_picklist", value="Closed", module="alerts", field="status")
    call("resolve a miss", "resolve_picklist", value="Nope", picklist="Severity")
    call("ai settings", "list_ai_config")


def reading_records(call):
    alerts = {"module": "alerts"}
    call("whole alert", "get_record", **alerts, ref=ALERT)
    call("alert summary", "get_record", **alerts, ref=f"alerts:{ALERT}", summary=True)
    call("alert by iri", "get_record", **alerts, ref=f"/api/3/alerts/{ALERT}", fields=["name", "severity"])
    call("missing alert", "get_record", **alerts, ref=MISSING)
    call("search", "search_records", **alerts, term="fin-ws")
    call("first page", "search_records", **alerts, limit=5, fields=["name"])
    call("exactly one page", "search_records", module="incidents", limit=2, fields=["name"])
    assigned = [where("assignedTo.email", "eq", "analyst2@example.com")]
    call("assigned alert", "query_records", **alerts, filters=assigned, limit=1)
    call("comment summaries", "search_records", module="comments")
    newest = [{"field": "createDate", "direction": "DESC"}]
    grave = [where("severity.itemValue", "in", ["High", "Critical"]), where("name", "like", "%scan%")]
    call("query", "query_records", **alerts, filters=grave, logic="OR", sort=newest, fields=["name"])
    call("query by label", "query_records", **alerts, filters=[where("severity", "eq", "Critical")], fields=["name"])
    call("unknown field", "query_records", **alerts, filters=[where("colour", "eq", "red")])


def writing_records(call):
    made = call("create", "create_record", module="alerts", data={"name": "R&D + 100%", "severity": "high"})
    call("update", "update_record", module="alerts", ref=made["uuid"], data={"status": "Investigating"})
    call("comment", "create_record", module="comments", data={"content": "<p>Seen</p>", "alerts": [made["@id"]]})
    call("bad picklist value", "create_record", module="alerts", data={"name": "x", "severity": "Nope"})
    lenient = {"data": {"name": "x", "severity": "Nope"}, "strict_picklists": False}
    call("lenient picklist value", "create_record", module="alerts", **lenient)
    call("blank name", "create_record", module="alerts", data={"name": ""})
    known = {"value": "203.0.113.66", "confidence": 99}
    call("upsert", "upsert_record", module="indicators", data=known)
    call("upsert by key", "upsert_record", module="indicators", data=known | {"confidence": 98}, key="value")
    call("get existing", "get_or_create_record", module="indicators", data=known, key="value")
    new = call(
        "create missing", "get_or_create_record", module="indicators", data={"value": "x.example"}, key=["value"]
    )
    call("soft delete", "delete_record", module="indicators", ref=new["record"]["uuid"])
    call("plain delete", "delete_record", module="alerts", ref=made["uuid"])
    call("hard delete", "delete_record", module="alerts", ref=ALERT, hard=True)
    call("multi-select", "create_record", module="assets", data={"hostname": "h", "businessUnits": ["Sales"]})


def connectors(call):
    call("connectors", "list_connectors")
    call("health", "healthcheck_connector", connector="reputation")
    call("health without configuration", "healthcheck_connector", connector="ticketing")
    call("health of unknown connector", "healthcheck_connector", connector="nope")
    call("health on an agent", "healthcheck_connector", connector="edge-firewall", config="branch")
    lookup = {"connector": "reputation", "operation": "lookup_ip", "params": {"ip": "203.0.113.66"}}
    call("operation", "run_connector_operation", **lookup)
    call("operation by configuration", "run_connector_operation", **lookup, config="primary")
    call("defaults", "default_connector_config", connector="smtp")
    good = {"host": "mail.example.com", "port": "25", "auth_type": "None", "use_tls": False}
    call("valid configuration", "validate_connector_config", connector="smtp", config=good)
    bad = {"port": "many", "auth_type": "Basic", "use_tls": True, "tls_version": "1.0", "colour": "red"}
    call("invalid configuration", "validate_connector_config", connector="smtp", config=bad)


def configuring(call):
    backup = {"connector": "smtp", "name": "backup", "config": {"host": "mx2.example.com"}}
    made = call("create configuration", "create_connector_configuration", **backup)
    call("name taken", "create_connector_configuration", **backup)
    call("name taken, allowed", "create_connector_configuration", **backup, exist_ok=True)
    moved = backup | {"config": {"host": "mx3.example.com", "port": 2525}}
    call("update configuration", "update_connector_configuration", **moved, config_id=made["config_id"])
    call("upsert existing", "upsert_connector_configuration", **backup)
    second = {"connector": "reputation", "name": "second"}
    call("incomplete configuration", "upsert_connector_configuration", **second, config={})
    call("upsert new", "upsert_connector_configuration", **second, config={"api_key": "synthetic-second-key"})
    remote = {"name": "depot", "config": {"address": "10.40.0.1", "api_key": "synthetic-depot-key"}}
    call("on an agent", "create_connector_configuration", connector="edge-firewall", **remote, agent="branch-agent")
    desk = {"name": "desk", "config": {"server": "desk.example.com"}}
    call("failing save hook", "upsert_connector_configuration", connector="ticketing", **desk)
    corporate = {"name": "corporate", "config": {"host": "dc2.example.com"}}
    call("omitted password", "upsert_connector_configuration", connector="directory", **corporate)


def playbook_runs(call):
    runs = call("runs", "list_playbook_runs")["runs"]
    call("runs of one playbook", "list_playbook_runs", playbook="Block Indicator", limit=1)
    call("unknown playbook", "list_playbook_runs", playbook="Nope")
    call("ambiguous playbook", "last_playbook_run", playbook="Notify Owner")
    call("live run", "get_playbook_run", run_pk=runs[0]["pk"])
    call("historical run", "get_playbook_run", run_pk=runs[-1]["pk"])
    call("last run", "last_playbook_run", playbook="Daily Report")
    call("never ran", "last_playbook_run", playbook="Quarterly Access Review")
    call("why it failed", "why_playbook_failed", playbook="Block Indicator")
    call("why, of a success", "why_playbook_failed", playbook="Daily Report")
    call("why, of no run", "why_playbook_failed", playbook="Quarterly Access Review")
    call("trigger", "create_record", module="indicators", data={"value": "198.51.100.9"})
    call("wait", "wait_for_playbook_run", playbook="Block Indicator", since=LAB_START + "Z", poll_interval=0.1)
    call("wait in vain", "wait_for_playbook_run", playbook="Approve Task", timeout=0.3, poll_interval=0.1)


def schedules(call):
    weekly = {"name": "weekly", "cron": "30 6 * * 1", "playbook": "Daily Report"}
    call("schedule", "schedule_playbook", **weekly, timezone="Asia/Kolkata", enabled=False)
    call("bad cron line", "schedule_playbook", **weekly | {"name": "odd", "cron": "30 6 *"})
    call("trigger now", "trigger_schedule_now", name="weekly")
    call("unschedule", "delete_schedule", name="weekly")
    call("unknown schedule", "delete_schedule", name="weekly")


def investigating(call):
    task = call("start", "investigate_alert", ref=f"alerts:{ALERT}")
    call("pending result", "get_investigation_result", task_id=task["task_id"])
    call("verdict", "get_investigation_result", task_id=task["task_id"])
    call("start and wait", "investigate_alert", ref=ALERT, wait=True)


def modules(call):
    quickly = {"poll_interval": 0.1}
    call("nothing to publish", "publish", **quickly)
    call("illegal name", "create_module", module="9lives")
    call("stage", "create_module", module="vendors", label="Vendor", grant_to="Full App Permissions")
    call("grant on publish", "publish", same_client=True, **quickly)
    call("use the module", "create_record", module="vendors", data={"name": "Example Corp"})
    fields = [{"name": "title", "type": "string", "formType": "text"}]
    call("stage with options", "create_module", module="leads", fields=fields, options={"recycle_bin": True})
    call("discard a draft", "delete_module", module="leads", publish=False)
    call("drop", "delete_module", module="vendors", **quickly)
    call("still referenced", "delete_module", module="assets")
    call("detach and drop", "delete_module", module="assets", detach_relationships=True, **quickly)


def module_by_api_key(call):
    call("stage by api key", "create_module", module="vendors")


# The lab's flags for each scenario.
SCENARIOS = {
    discovery: [],
    reading_records: [],
    writing_records: [],
    connectors: ["--connectors", "100"],
    configuring: [],
    playbook_runs: [],
    schedules: [],
    investigating: ["--polls", "1"],
    modules: ["--login"],
    module_by_api_key: [],
}
