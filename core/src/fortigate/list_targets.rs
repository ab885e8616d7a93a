use fortitape_interface::{Product, Safety};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    host::{Link, default_target},
    tool::{NoAppliance, Tool, Toolset},
};

#[derive(Deserialize, JsonSchema)]
pub struct ListTargets {}

#[derive(Serialize, JsonSchema)]
pub struct Targets {
    count: usize,
    default_target: Option<String>,
}

impl Tool for ListTargets {
    const NAME: &str = "list_targets";
    const TITLE: &str = "List FortiGate targets";
    const DESCRIPTION: &str = "List the FortiGates that the other tools can read.";
    const TOOLSET: Toolset = Toolset::FORTIGATE;
    const SAFETY: Safety = Safety::Read;

    type Api = NoAppliance;
    type Output = Targets;

    fn run(self, api: &NoAppliance) -> Result<Targets> {
        let link: &Link = &api.0;
        let targets = link.targets_of(Product::FortiGate);
        let default_target = default_target(&targets).map(|target| target.alias.clone());
        Ok(Targets { count: targets.len(), default_target })
    }
}
