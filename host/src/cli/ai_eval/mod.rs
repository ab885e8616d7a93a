//! `ai-eval`: measuring FortiAI's investigations.

mod report;
mod runs;

use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    Status,
    job::{Common, Job, entries, items, plain, table},
    output,
};

const TOOLSETS: &[&str] = &["fortiai-eval", "fortiai"];

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Check a suite and list its scenarios; needs no appliance
    Suite {
        /// Print its YAML instead, to start a suite of your own from
        #[arg(long)]
        print: bool,
        #[command(flatten)]
        on: OnSuite,
    },
    /// Put the suite's stub servers on the appliance, and give them to the agents
    Deploy {
        /// Where the stubs listen, on the appliance's loopback address [default: 18900]
        #[arg(long)]
        port: Option<u16>,
        /// Use the stub connector that is installed
        #[arg(long)]
        no_install: bool,
        /// Register the stubs without trying them
        #[arg(long)]
        no_validate: bool,
        /// Turn on the system setting that the install needs
        #[arg(long)]
        allow_custom_connectors: bool,
        #[command(flatten)]
        on: OnSuite,
    },
    /// Have FortiAI investigate the scenarios, which spends tokens, and score the runs
    Run(runs::Run),
    /// Score the runs of a report again, which spends nothing
    Score(runs::Rescore),
    /// List the calls that the stubs received
    Log {
        /// Only calls from this time on, such as 2026-06-15T09:00Z
        #[arg(long, value_name = "TIME")]
        since: Option<jiff::Timestamp>,
        /// Then empty the log
        #[arg(long)]
        clear: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Take the stub servers off the appliance
    Teardown {
        /// Also remove the stub connector
        #[arg(long)]
        uninstall: bool,
        #[command(flatten)]
        on: OnSuite,
    },
    /// Show the FortiAI tokens that are left
    Balance(Common),
    /// Price investigations that have run
    Cost {
        #[arg(required = true, value_name = "TASK_ID")]
        task_ids: Vec<String>,
        #[command(flatten)]
        pricing: Pricing,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
struct OnSuite {
    /// A suite's YAML file [default: the bundled suite]
    #[arg(long, value_name = "FILE", value_parser = file)]
    suite: Option<String>,
    #[command(flatten)]
    common: Common,
}

fn file(path: &str) -> Result<String, &'static str> {
    Path::new(path).is_file().then(|| path.to_owned()).ok_or("there is no such file")
}

#[derive(Args)]
struct Pricing {
    /// Dollars for a million tokens [default: 200]
    #[arg(long, value_name = "USD", value_parser = price)]
    usd_per_million: Option<f64>,
    /// The same for input tokens, if they have their own rate
    #[arg(long, value_name = "USD", value_parser = price)]
    input_usd_per_million: Option<f64>,
    /// The same for output tokens
    #[arg(long, value_name = "USD", value_parser = price)]
    output_usd_per_million: Option<f64>,
    /// Free tokens a month [default: 5000000]
    #[arg(long, value_name = "COUNT")]
    free_tokens: Option<u64>,
}

fn price(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|price: &f64| price.is_finite()).ok_or("expected a number")
}

impl Pricing {
    fn added_to(&self, mut arguments: Value) -> Value {
        arguments["usd_per_million"] = self.usd_per_million.into();
        arguments["input_usd_per_million"] = self.input_usd_per_million.into();
        arguments["output_usd_per_million"] = self.output_usd_per_million.into();
        arguments["free_tokens_per_month"] = self.free_tokens.into();
        arguments
    }
}

pub fn run(Arguments { action }: Arguments) -> anyhow::Result<Status> {
    match action {
        Action::Suite { print, on } => on.common.run(TOOLSETS, |job| {
            let suite = job.call("eval_suite", json!({"suite": on.suite, "text": print}))?;
            let scenario = |it: &Value| ["id", "kind", "title"].map(|key| plain(&it[key]));
            job.show(&suite, || match suite["text"].as_str() {
                Some(text) => text.lines().try_for_each(output::line),
                None => table(["SCENARIO", "KIND", "TITLE"], items(&suite["scenarios"]).iter().map(scenario)),
            })
        }),
        Action::Deploy { port, no_install, no_validate, allow_custom_connectors, on } => {
            let arguments = json!({
                "suite": on.suite, "port": port, "install": !no_install, "validate": !no_validate,
                "allow_custom_connectors": allow_custom_connectors,
            });
            on.common.run(TOOLSETS, |job| deploy(job, arguments))
        }
        Action::Run(run) => run.perform(),
        Action::Score(rescore) => rescore.perform(),
        Action::Log { since, clear, common } => common.run(TOOLSETS, |job| {
            let log =
                job.call("eval_call_log", json!({"since": since.map(|it| it.as_second()), "clear": clear}))?;
            let call = |call: &Value| {
                let time = call["ts"].as_f64().and_then(|ts| jiff::Timestamp::from_second(ts as i64).ok());
                [&json!(time), &call["server"], &call["tool"], &call["rule"], &call["args"]].map(plain)
            };
            job.show(&log, || {
                table(["TIME", "SERVER", "TOOL", "RULE", "ARGUMENTS"], items(&log["calls"]).iter().map(call))
            })
        }),
        Action::Teardown { uninstall, on } => {
            on.common.run(TOOLSETS, |job| teardown(job, json!({"suite": on.suite, "uninstall": uninstall})))
        }
        Action::Balance(common) => common.run(TOOLSETS, |job| {
            let balance = job.call("token_balance", json!({}))?;
            let (left, used) = (&balance["remaining"], &balance["used_tokens"]);
            job.show(&balance, || output::line(&format!("{left} tokens are left, and {used} are used.")))
        }),
        Action::Cost { task_ids, pricing, common } => common.run(TOOLSETS, |job| {
            let costs = job.call("investigation_cost", pricing.added_to(json!({"task_ids": task_ids})))?;
            let investigations = items(&costs["investigations"]);
            investigations
                .iter()
                .filter_map(|it| it["warning"].as_str())
                .for_each(|it| output::remark("warning", it));
            let cost = |it: &Value| {
                [&it["task_id"], &it["status"], &it["tokens"]["total_tokens"], &it["cost_usd"]].map(plain)
            };
            job.show(&costs, || {
                table(["TASK", "STATUS", "TOKENS", "USD"], investigations.iter().map(cost))?;
                report::budget(&costs["budget"])
            })
        }),
    }
}

fn deploy(job: &Job, arguments: Value) -> anyhow::Result<Status> {
    let deployment = job.call("eval_deploy", arguments)?;
    if let missing @ [_, ..] = items(&deployment["missing_agents"]) {
        output::remark(
            "warning",
            &format!("these agents are missing or inactive: {}", plain(&missing.into())),
        );
    }
    job.show(&deployment, || {
        table(
            ["AGENT", "SERVERS"],
            entries(&deployment["agents"]).map(|(name, keys)| [name.clone(), plain(keys)]),
        )?;
        output::line(
            "\nUntil `fortitape ai-eval teardown`, every investigation sees the stubs' made-up evidence.",
        )
    })
}

fn teardown(job: &Job, arguments: Value) -> anyhow::Result<Status> {
    let result = job.call("eval_teardown", arguments)?;
    let remains = &result["remains"];
    let rows = [
        ("Deleted servers", &result["deleted_servers"]),
        ("Taken from agents", &result["revoked_from"]),
        ("Left: alerts", &remains["alerts"]),
        ("Left: agents' own configurations", &remains["own_configurations"]),
        ("Left: connector", &remains["connector"]),
        ("Left: stubs of other suites", &remains["other_stubs"]),
        ("Left: real servers of those names", &remains["real_servers"]),
    ];
    job.show(&result, || output::table(&rows.map(|(what, which)| [what.to_owned(), plain(which)])))
}
