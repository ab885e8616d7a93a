//! The `fortisoar` subcommand.

use clap::Args;
use fortitape_lab::fortisoar::{API_KEY, FortiSoar, PASSWORD, Release, START, USERNAME};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::appliances::Endpoint;

#[derive(Args)]
pub struct FortiSoarArgs {
    /// Print a user name and password in place of the API key
    #[arg(long)]
    login: bool,
    /// Add this many random alerts
    #[arg(long, default_value_t = 0)]
    alerts: usize,
    /// The seed of the random alerts
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Add this many connectors
    #[arg(long, default_value_t = 0)]
    connectors: usize,
    /// How many polls find a job unfinished
    #[arg(long)]
    polls: Option<u32>,
    /// Play 8.0.1, with the LLM profiles on the FortiAI proxy
    #[arg(long)]
    fortiai: bool,
    /// How many questions an investigation asks
    #[arg(long, default_value_t = 6)]
    questions: usize,
    /// The release to play
    #[arg(long, default_value = "8.0", default_value_if("fortiai", "true", "8.0.1"))]
    release: Release,
    /// Really run an uploaded evaluation stub connector, with this interpreter
    #[arg(long, value_name = "PROGRAM")]
    python: Option<std::path::PathBuf>,
    /// What the clock shows at the start
    #[arg(long, value_name = "TIME", default_value = START)]
    clock: Timestamp,
}

impl FortiSoarArgs {
    pub fn build(&self) -> FortiSoar {
        let soar = if self.fortiai { FortiSoar::with_fortiai() } else { FortiSoar::company() };
        soar.add_alerts(self.alerts, self.seed);
        soar.add_connectors(self.connectors);
        soar.set_clock(&self.clock.to_string());
        soar.configure(|settings| {
            settings.release = self.release;
            settings.investigation_questions = self.questions;
            settings.python = self.python.clone();
            if let Some(polls) = self.polls {
                settings.run_polls = polls;
                settings.investigation_polls = polls;
                settings.publish_polls = polls;
                settings.import_polls = polls;
                settings.agent_health_polls = polls;
            }
        });
        soar
    }

    pub fn variables(&self, endpoint: &Endpoint) -> Value {
        let mut variables = json!({"FSR_BASE_URL": endpoint.url});
        if self.login {
            variables["FSR_USERNAME"] = USERNAME.into();
            variables["FSR_PASSWORD"] = PASSWORD.into();
        } else {
            variables["FSR_API_KEY"] = API_KEY.into();
        }
        if let Some(ca_file) = &endpoint.ca_file {
            variables["FSR_CA_FILE"] = ca_file.as_str().into();
        }
        variables
    }
}
