//! Scores, for people.

use std::io;

use serde_json::Value;

use crate::cli::{
    job::{entries, items, plain, table},
    output,
};

fn number(value: &Value, decimals: usize) -> String {
    value.as_f64().map_or_else(|| plain(value), |number| format!("{number:.decimals$}"))
}

/// One line for one run.
pub fn run(score: &Value) -> String {
    let [scenario, verdict, task] = ["scenario", "classification", "task_id"].map(|key| plain(&score[key]));
    let line =
        format!("{scenario} scored {} (verdict {verdict}, task {task})", number(&score["composite"], 3));
    score["error"].as_str().map_or_else(|| line.clone(), |error| format!("{line} and failed: {error}"))
}

pub fn summary(summary: &Value) -> io::Result<()> {
    let row = |(id, row): (&String, &Value)| {
        let mean = |key: &str, decimals| number(&row[key]["mean"], decimals);
        let score = format!("{} ±{}", mean("composite", 3), number(&row["composite"]["stdev"], 3));
        let [verdict, facts, tools, queries, chains, precision, usd] =
            ["verdict", "fact_use", "tool_recall", "query_accuracy", "chain_recall", "precision", "cost_usd"]
                .map(|key| mean(key, 2));
        let (runs, tokens) = (plain(&row["runs"]), mean("total_tokens", 0));
        [id.clone(), runs, score, verdict, facts, tools, queries, chains, precision, tokens, usd]
    };
    let header = [
        "SCENARIO",
        "RUNS",
        "SCORE",
        "VERDICT",
        "FACTS",
        "TOOLS",
        "QUERIES",
        "CHAINS",
        "PRECISION",
        "TOKENS",
        "USD",
    ];
    table(header, entries(&summary["scenarios"]).map(row))?;

    let misses: Vec<[String; 3]> =
        entries(&summary["scenarios"]).flat_map(|(id, row)| misses(id, row)).collect();
    if !misses.is_empty() {
        output::line("")?;
        table(["SCENARIO", "MISSED", "IN RUNS"], misses.into_iter())?;
    }
    let [mean, min, max] = ["mean", "min", "max"].map(|key| number(&summary["overall"][key], 3));
    output::line(&format!("\nOverall {mean}, from {min} to {max}, in {} run(s).", summary["runs"]))?;
    budget(&summary["budget"])
}

/// The expected calls and facts that some runs lacked.
fn misses(id: &str, row: &Value) -> Vec<[String; 3]> {
    let calls = items(&row["expected_calls"]).iter().map(|call| {
        (
            format!("call {}.{} {}", plain(&call["server"]), plain(&call["tool"]), plain(&call["args"])),
            &call["right_query"],
        )
    });
    let facts =
        items(&row["facts"]).iter().map(|fact| (format!("fact {}", plain(&fact["id"])), &fact["used"]));
    let runs = row["runs"].as_f64().unwrap_or_default();
    let miss = |(what, share): (String, &Value)| {
        let missed = (1.0 - share.as_f64()?) * runs;
        (missed > 0.0).then(|| [id.to_owned(), what, format!("{missed:.0} of {runs}")])
    };
    calls.chain(facts).filter_map(miss).collect()
}

pub fn budget(budget: &Value) -> io::Result<()> {
    if budget.is_null() {
        return Ok(());
    }
    output::line(&format!(
        "An investigation takes {} tokens ({}) or {} USD; the free tokens cover {} a month.",
        budget["tokens_per_investigation"],
        if budget["source"] == "metered" { "metered" } else { "by its traces" },
        number(&budget["usd_per_investigation"], 2),
        budget["investigations_per_free_month"]
    ))
}

pub fn shortfalls(summary: &Value, least: f64) -> Vec<String> {
    let shortfall = |(id, row): (&String, &Value)| {
        let mean = row["composite"]["mean"].as_f64().unwrap_or_default();
        (mean < least).then(|| format!("{id} scored {mean:.3}, below --min-score {least}"))
    };
    entries(&summary["scenarios"]).filter_map(shortfall).collect()
}
