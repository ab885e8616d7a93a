//! `agent`: FortiAI agent packages.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    Status,
    job::{Common, items, plain},
    output,
};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List all that is wrong with a package; needs no appliance
    Validate {
        /// The agent's folder, or a zip of it
        #[arg(value_name = "FOLDER|ZIP")]
        package: String,
        #[command(flatten)]
        common: Common,
    },
    /// Write a package's zip; needs no appliance
    Pack {
        /// [default: FOLDER.zip]
        #[arg(short, long, value_name = "ZIP")]
        out: Option<String>,
        /// Replace that file if it exists
        #[arg(long)]
        overwrite: bool,
        #[command(flatten)]
        package: Package,
    },
    /// Upload a package, leaving the agent inactive
    Import {
        /// Replace an agent of the same name and version
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        package: Package,
    },
    /// Allow custom agents, upload a package and activate the agent
    Install {
        /// Refuse to replace an agent of the same name and version
        #[arg(long)]
        no_replace: bool,
        /// Leave the agent inactive
        #[arg(long)]
        no_activate: bool,
        /// Leave the system setting for custom agents as it is
        #[arg(long)]
        no_allow_upload: bool,
        #[command(flatten)]
        package: Package,
    },
    /// Download an agent's package
    Export {
        /// Its name, uuid or id
        agent: String,
        /// [default: AGENT.zip]
        #[arg(short, long, value_name = "ZIP")]
        out: Option<String>,
        /// Replace that file if it exists
        #[arg(long)]
        overwrite: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Remove an agent
    Uninstall {
        name: String,
        /// Remove even a built-in agent
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
struct Package {
    /// The agent's folder, or a zip of it
    #[arg(value_name = "FOLDER|ZIP")]
    package: String,
    /// Go on even if the package has problems
    #[arg(long)]
    no_validate: bool,
    #[command(flatten)]
    common: Common,
}

impl Package {
    fn call(self, tool: &'static str, mut arguments: Value) -> (&'static str, Value, Common) {
        arguments["source"] = self.package.into();
        arguments["validate"] = (!self.no_validate).into();
        (tool, arguments, self.common)
    }
}

pub fn run(Arguments { action }: Arguments) -> anyhow::Result<Status> {
    let (tool, arguments, common) = match action {
        Action::Validate { package, common } => {
            ("validate_agent_package", json!({"source": package}), common)
        }
        Action::Pack { out, overwrite, package } => {
            package.call("pack_agent", json!({"output": out, "overwrite": overwrite}))
        }
        Action::Import { replace, package } => package.call("import_agent", json!({"replace": replace})),
        Action::Install { no_replace, no_activate, no_allow_upload, package } => package.call(
            "install_agent",
            json!({"replace": !no_replace, "activate": !no_activate, "allow_upload": !no_allow_upload}),
        ),
        Action::Export { agent, out, overwrite, common } => {
            let dest = out.unwrap_or_else(|| format!("{agent}.zip"));
            ("export_agent", json!({"agent": agent, "dest": dest, "overwrite": overwrite}), common)
        }
        Action::Uninstall { name, force, common } => {
            ("uninstall_agent", json!({"name": name, "force": force}), common)
        }
    };
    common.run(&["fortiai-admin"], |job| {
        let result = job.call(tool, arguments)?;
        job.show(&result, || output::line(&summary(tool, &result)))
    })
}

fn summary(tool: &str, result: &Value) -> String {
    let name = result.get("name").unwrap_or(&result["uninstalled"]);
    let agent = format!("{} {}", plain(name), plain(&result["version"]));
    match tool {
        "validate_agent_package" => format!("{agent} is valid ({} files).", items(&result["files"]).len()),
        "pack_agent" | "export_agent" => format!("Wrote {agent} to {}.", plain(&result["file"]["path"])),
        "uninstall_agent" => format!("Uninstalled {agent}."),
        _ if result["active"] == true => format!("{agent} is installed and active."),
        _ => format!("{agent} is installed, and inactive."),
    }
}
