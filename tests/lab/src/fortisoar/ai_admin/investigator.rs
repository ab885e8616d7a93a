//! A scripted investigation of an evaluation's alert. Each agent calls every tool of the stub servers
//! that it was given, with all that the alert names. The SIEM agent then follows up any `remote_host`,
//! except in every third investigation, so that scores have a spread.

use serde_json::{Value, json};

use super::string;
use crate::fortisoar::State;
use crate::fortisoar::call::{Object, items, text};
use crate::fortisoar::fortiai::story::{Chooser, Question, ToolUse};

/// The questions and the summary, unless the alert is no evaluation's. `number` counts from 0.
pub fn investigate(state: &mut State, alert: &Object, number: usize) -> Option<(Vec<Question>, Value)> {
    text(alert, "sourceId").starts_with("ai-eval-").then_some(())?;
    let named = ["computerName", "userName", "sourceIp", "destinationIp"].map(|key| text(alert, key));
    let subject = named.into_iter().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(" ");
    let agents: Vec<Value> =
        state.fortiai.agents.iter().filter(|agent| agent["active"] == true).cloned().collect();
    let mut questions: Vec<Question> =
        agents.iter().filter_map(|agent| ask(state, agent, &subject)).collect();

    let found = |questions: &[Question]| questions.iter().map(|it| it.evidence.as_str()).collect::<String>();
    let lead = found(&questions)
        .split("\"remote_host\":\"")
        .nth(1)
        .and_then(|it| it.split('"').next())
        .map(String::from);
    if let Some((lead, siem)) =
        lead.zip(agents.iter().find(|agent| agent["name"] == "siem")).filter(|_| number % 3 != 1)
    {
        questions.extend(ask(state, siem, &lead));
    }
    let has = |severity: &str| found(&questions).contains(&format!("\"severity\":\"{severity}\""));
    let classification = match (has("critical"), has("high")) {
        (true, _) => "Malicious",
        (_, true) => "Suspicious",
        _ => "Benign",
    };
    let last = questions.last().map(|question| question.evidence.clone());
    Some((questions, json!({"classification": classification, "highlighted_summary": last})))
}

fn ask(state: &mut State, agent: &Value, subject: &str) -> Option<Question> {
    let granted = state.ai_admin.configurations.get(string(&agent["name"]))?["config"]["mcp_server"].clone();
    let mut calls = Vec::new();
    for server in
        items(&granted).iter().filter_map(|uuid| state.store.table("mcp_configurations").get(string(uuid)))
    {
        let mut request = |method, params| state.ai_admin.stub.ask(text(server, "url"), method, params)?.ok();
        for tool in items(&request("tools/list", json!({})).unwrap_or_default()["tools"]) {
            let parameters = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
            let args: Value = parameters.map(|(name, _)| (name, subject)).collect();
            let answer = request("tools/call", json!({"name": tool["name"], "arguments": args}))?;
            let result = serde_json::from_str(string(&answer["content"][0]["text"])).ok()?;
            let (server, tool) = (Some(text(server, "name").into()), string(&tool["name"]).into());
            calls.push(ToolUse { by: Chooser::Llm, server, tool, args, result });
        }
    }
    (!calls.is_empty()).then(|| Question {
        agent: string(&agent["label"]).into(),
        question: format!("What is known about {subject}?"),
        answer: "See the evidence".into(),
        evidence: calls.iter().map(|call| call.result["result"].to_string()).collect(),
        calls,
    })
}
