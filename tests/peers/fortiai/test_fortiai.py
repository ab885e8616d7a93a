"""pyfsr 0.29.0 and fortitape send the same FortiAI requests and get the same results.

Each difference is asserted where it occurs, and listed in docs/fortiai.md.
"""

import json
from itertools import groupby

import pytest
from pyfsr.ai_eval.score import TokenPricing
from pyfsr.exceptions import APIError
from sides import sides

ALERT = "c2beac07-0f1a-4d84-a066-000000000001"
QUICK = {"interval": 0.01}
# The host reads the schema before any record, to mask password fields.
SCHEMA = "GET /api/3/staging_model_metadatas"


@pytest.fixture(autouse=True)
def trust_the_lab(monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def both(tmp_path):
    with sides(tmp_path) as pair:
        yield pair


@pytest.fixture
def old(tmp_path):
    with sides(tmp_path, "--release", "8.0") as pair:
        yield pair


def plain(model):
    """What the appliance sent or pyfsr computed, without the defaults of its models."""
    if isinstance(model, list):
        return [plain(item) for item in model]
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


def without(requests, *lines):
    return [request for request in requests if request["line"] not in lines]


def any_order(requests):
    return sorted(json.dumps(request, sort_keys=True) for request in requests)


def assert_same_requests(pair, order=list):
    theirs, ours = pair.requests()
    assert theirs
    assert order(without(ours, SCHEMA)) == order(theirs)


def investigate(pair):
    task_id = pair.client.ai.start_alert_investigation(ALERT).task_id
    assert pair.call("investigate_alert", ref=ALERT)["task_id"] == task_id
    pair.requests()
    return task_id


def assert_same_turn(theirs, ours):
    derived = {name: getattr(theirs, name) for name in ("needs_clarification", "awaiting_approval", "is_paused")}
    assert {key: value for key, value in ours["turn"].items() if value is not None} == {
        key: value for key, value in (plain(theirs) | derived).items() if value is not None
    }
    return ours["state"]


def test_agents(both):
    ai = both.client.ai
    filters = {"category": "Triage", "active": True}
    assert both.call("list_agents", full=True, **filters)["agents"] == plain(ai.list_agents(**filters))
    which = {"agent": "siem", "version": "1.0.0"}
    assert both.call("agent_input_schema", **which)["inputformat"] == ai.agent_input_schema("siem")
    data = {"question": "Any?", "intent": "search"}
    theirs = ai.run_agent("siem", data, wait=True, **QUICK)
    assert both.call("run_agent", data=data, wait=True, **which, **QUICK) == plain(theirs)
    assert both.call("get_agent_result", task_id=theirs.task_id, wait=True) == plain(
        ai.wait_for_agent_result(theirs.task_id)
    )
    with pytest.raises(ValueError, match="intent"):
        ai.run_agent("siem", {"question": None})
    assert both.call("run_agent", data={"question": None}, **which)["error"]["missing"] == ["intent"]
    assert_same_requests(both)


def test_a_version_that_is_not_given_is_looked_up(both):
    assert both.call("agent_input_schema", agent="siem")["inputformat"] == both.client.ai.agent_input_schema("siem")
    theirs, ours = both.requests()
    assert (ours[0]["line"], ours[1:]) == ("GET /api/ai/agent/", theirs)


def test_chat_and_its_session(both):
    caller = {"context": {"pageName": "main.dashboard"}, "user_id": "analyst1"}
    session = both.client.ai.chat(**caller)
    state = assert_same_turn(session.ask("Hello", **QUICK), both.call("chat", message="Hello", **caller, **QUICK))
    assert_same_turn(session.ask("Go on", **QUICK), both.call("chat", message="Go on", state=state, **QUICK))
    counted = both.call("trace_tokens", session_id=state["session_id"])
    assert counted == both.client.ai.traces.session_tokens(session.session_id)
    assert_same_requests(both)


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_orchestrator(both, decision):
    session, state = both.client.ai.orchestrate(), None
    for message in ("Isolate the host", "fin-ws-07"):
        ours = both.call("orchestrate", message=message, state=state, **QUICK)
        state = assert_same_turn(session.ask(message, **QUICK), ours)
    decided = both.call("orchestrate", decision=decision, state=state, **QUICK)
    state = assert_same_turn(getattr(session, decision)(**QUICK), decided)
    assert_same_requests(both)

    session.ask("Thanks", **QUICK)
    both.call("orchestrate", message="Thanks", state=state, **QUICK)
    theirs, ours = both.requests()
    assert theirs[0]["body"]["request_id"] == decided["turn"]["request_id"]
    assert ours[0]["body"] == theirs[0]["body"] | {"request_id": ""}


def test_playbook_and_connector_assistants(both):
    session, state = both.client.ai.playbook_assistant(), None
    for message in ("Block bad addresses", "Alerts"):
        ours = both.call("playbook_assistant", message=message, state=state, **QUICK)
        state = assert_same_turn(session.ask(message, **QUICK), ours)
    assert_same_turn(session.generate_steps(**QUICK), both.call("generate_steps", state=state, **QUICK))

    theirs = both.client.ai.connector_assistant().ask("Show a connector", **QUICK)
    sent = both.call("connector_assistant", message="Show a connector", wait=False)
    assert_same_turn(theirs, both.call("get_turn", state=sent["state"], **QUICK))
    assert_same_requests(both)


def test_insights(both):
    insights = both.client.ai.insights
    made = insights.create("Count", query="How many?", socrole="SOC Manager", **QUICK)
    assert both.call("create_insight", title="Count", query="How many?", socrole="SOC Manager", **QUICK) == plain(made)
    saved = {"insight_id": made.insight_id}
    assert both.call("get_insight", **saved) == plain(insights.get(made.insight_id))
    assert both.call("trigger_insight", **saved)["message"] == insights.trigger(made.insight_id)
    change = {"query": "All?", "planid": made.planid, **saved}
    assert both.call("save_insight", title="Total", **change)["insight_id"] == insights.save("Total", **change)
    assert both.call("list_insights")["insights"] == plain(insights.list())
    insights.delete(made.insight_id)
    assert both.call("delete_insight", **saved) == {"deleted": made.insight_id}
    with pytest.raises(ValueError, match="No module holds the weather"):
        insights.create("Sky", query="The weather?")
    refused = both.call("create_insight", title="Sky", query="The weather?")
    assert "No module holds the weather" in refused["error"]["message"]
    assert_same_requests(both)


def test_insight_templates(both):
    insights = both.client.ai.insights
    listed = both.call("list_insight_templates")["templates"]
    assert [it["plan"] for it in listed] == [it.get("plan") for it in insights.templates()]
    run = insights.run_template("Time to close", **QUICK)
    assert both.call("run_insight_template", title="Time to close", **QUICK) == plain(run) | {"insight_id": None}
    again = both.call("get_insight_run", task_id=run.task_id)
    assert (again["status"], again["result"]) == (insights.status(run.task_id), insights.result(run.task_id).result)
    assert_same_requests(both)


def test_traces(both):
    task_id, traces = investigate(both), both.client.ai.traces
    assert both.call("list_traces", status="OK", limit=5)["traces"] == plain(traces.list(status="OK", limit=5))
    tree = traces.execution_tree(task_id)
    counts = {"total_steps": tree.total_steps, "count_by_type": tree.count_by_type()}
    assert both.call("execution_tree", trace_id=task_id) == plain(tree) | counts
    assert both.call("trace_tokens", trace_id=task_id) == traces.tokens(task_id)
    root, inner = tree.root.span_id, tree.root.children[0].span_id
    assert both.call("get_span", span_id=inner) == plain(traces.span(inner))
    assert both.call("span_subtree", span_id=root)["root"] == plain(traces.span_subtree(root))
    assert_same_requests(both)

    assert both.call("span_subtree", span_id=inner)["root"] == plain(traces.span_subtree(inner))
    theirs, ours = both.requests()
    assert ours == [request for request in theirs if request["line"] != "GET /cyops_version.json"]

    with pytest.warns(UserWarning, match="cursor"):
        assert both.call("list_traces", limit=2, pages=2)["traces"] == plain(list(traces.iter(page_size=2)))
    with pytest.raises(APIError):
        traces.span_lineage(inner)
    assert both.call("span_lineage", span_id=inner)["error"]["status_code"] == 500
    theirs, ours = both.requests()
    # pyfsr repeats a read that gets a 500.
    assert ours == [request for request, _ in groupby(theirs)]

    for limit in ({"days": 30}, {"before": "2020-01-01"}):
        assert traces.purge_older_than(**limit) is None
        assert both.call("purge_traces", **limit)["success"] is True
    assert_same_requests(both)


def test_llm_calls_cover_100_traces_and_not_25(both):
    task_id = investigate(both)
    expected = [(it.span_id, it.provider, it.model, it.usage) for it in both.client.ai.traces.llm_calls(task_id)]
    calls = both.call("llm_calls", trace_id=task_id)["calls"]
    assert [(it["span_id"], it["provider"], it["model"], it["usage"]) for it in calls] == expected
    theirs, ours = both.requests()
    assert (theirs[0]["query"].pop("max_traces"), ours[0]["query"].pop("max_traces")) == ("25", "100")
    assert any_order(ours) == any_order(theirs)


def test_investigation(both):
    task_id, ai = investigate(both), both.client.ai
    theirs = ai.traces.investigation(task_id)
    metrics = json.loads(json.dumps(theirs.metrics()))
    assert both.call("investigation_trace", task_id=task_id, outputs=True) == plain(theirs) | {"metrics": metrics}
    calls = both.call("investigation_tool_calls", task_id=task_id, outputs=True)["calls"]
    assert calls == plain(ai.investigation_tool_calls(task_id))
    assert both.call("find_investigations", alert=ALERT)["investigations"] == ai.find_investigations(ALERT)
    assert_same_requests(both, any_order)

    rates = {"input_usd_per_million": 2.5, "output_usd_per_million": 10}
    (cost,) = both.call("investigation_cost", task_ids=[task_id], **rates)["investigations"]
    assert cost["cost_usd"] == TokenPricing(**rates).cost(theirs.tokens["input_tokens"], theirs.tokens["output_tokens"])
    assert cost["tokens_by_agent"] == metrics["tokens_by_agent"]


def test_balance(both):
    investigate(both)
    theirs = both.client.ai.token_balance()
    assert both.call("token_balance") == plain(theirs) | {
        "remaining": theirs.remaining,
        "used_tokens": theirs.used_tokens,
    }
    assert_same_requests(both)


def test_the_log_of_8_0_0(old):
    task_id, ai = investigate(old), old.client.ai

    def sourced(calls):
        return [plain(call) | {"source": call.source} for call in calls]

    assert old.call("tool_usage", correlation_id=task_id)["calls"] == sourced(ai.tool_usage(correlation_id=task_id))
    assert_same_requests(old)

    assert old.call("investigation_tool_calls", task_id=task_id)["calls"] == sourced(
        ai.investigation_tool_calls(task_id)
    )
    theirs, ours = old.requests()
    # Each asks for the appliance's version in its own way.
    assert (ours[0], ours[-1]) == (theirs[0], theirs[-1])
    assert [request["line"] for request in without(ours[1:-1], SCHEMA)] == ["GET /api/version"]

    assert old.call("find_investigations", alert=ALERT)["investigations"] == ai.find_investigations(ALERT)
    theirs, ours = old.requests()
    assert without(ours, SCHEMA, "GET /api/ai/traces/", "GET /api/version") == theirs
