//! The one way out of the tools.

use std::{ops::Deref, rc::Rc};

use fortitape_interface::{
    Answer, ErrorType, Failure, FailureKind, Product, Request, Safety, Target, did_you_mean, setting,
};

use crate::Result;

/// The `host` interface of `wit/tools.wit`, which documents each function.
pub trait Host {
    fn targets(&self) -> Vec<Target>;
    fn send(&self, batch: Vec<Request>) -> Vec<Answer>;
    fn setting(&self, name: &str) -> Option<String>;
    fn now(&self) -> u64;
    fn sleep(&self, milliseconds: u64);
    fn random(&self, length: u32) -> Vec<u8>;
    fn progress(&self, message: &str, done: f64, total: Option<f64>);
    fn conceal(&self, pointers: &[String]);
    fn recall(&self, target: &str, key: &str) -> Result<Option<String>, Failure>;
    fn remember(&self, target: &str, key: &str, note: Option<&str>) -> Result<(), Failure>;
}

/// A [`Host`] whose answers are checked.
#[derive(Clone)]
pub struct Link(Rc<dyn Host>);

impl Link {
    /// Whether the host says that it would refuse a request of this class.
    pub fn forbids(&self, effect: Safety) -> bool {
        let allowed = self.setting(setting::ALLOW).and_then(|level| level.parse::<Safety>().ok());
        allowed.is_some_and(|level| level < effect)
    }

    pub fn new(host: Rc<dyn Host>) -> Self {
        Self(host)
    }

    /// One answer for each request. A miss fails the whole batch, so no tool can mistake it for an
    /// absent table.
    pub fn send(&self, batch: Vec<Request>) -> Result<Vec<Answer>> {
        let asked = batch.len();
        if asked == 0 {
            return Ok(Vec::new());
        }
        let answers = self.0.send(batch);
        if answers.len() != asked {
            let message = format!("The host gave {} answers to {asked} requests.", answers.len());
            return Err(ErrorType::HostError.because(message));
        }
        let mut failures = answers.iter().filter_map(|answer| answer.as_ref().err());
        match failures.find(|failure| failure.kind == FailureKind::NotRecorded) {
            Some(miss) => Err(miss.clone().into()),
            None => Ok(answers),
        }
    }

    /// The targets of one product, sorted by alias.
    pub fn targets_of(&self, product: Product) -> Vec<Target> {
        let mut targets = self.0.targets();
        targets.retain(|target| target.product == product);
        targets.sort_by(|a, b| a.alias.cmp(&b.alias));
        targets
    }

    /// The target that `alias`, the value of the argument named `argument`, stands for.
    pub fn target(&self, product: Product, argument: &str, alias: Option<&str>) -> Result<Target> {
        let targets = self.targets_of(product);
        if targets.is_empty() {
            return Err(ErrorType::NotConfigured.because(how_to_configure(product)));
        }
        let alias = alias.map(str::trim).filter(|alias| !alias.is_empty());
        let chosen = match alias {
            Some(alias) => targets.iter().find(|target| target.alias == alias),
            None => default_target(&targets),
        };
        chosen.cloned().ok_or_else(|| {
            let aliases: Vec<&str> = targets.iter().map(|target| target.alias.as_str()).collect();
            let problem = match alias {
                Some(alias) => {
                    format!(
                        "No {product} is named '{alias}'.{}",
                        did_you_mean(alias, aliases.iter().copied())
                    )
                }
                None => format!("There is more than one {product}."),
            };
            ErrorType::ValueError
                .because(format!("{problem} Set `{argument}` to one of: {}.", aliases.join(", ")))
                .with("available", aliases)
        })
    }
}

impl Deref for Link {
    type Target = dyn Host;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// Among the targets of one product, the one that a call without an alias goes to.
pub fn default_target(targets: &[Target]) -> Option<&Target> {
    match targets {
        [only] => Some(only),
        _ => targets.iter().find(|target| target.is_default),
    }
}

pub fn how_to_configure(product: Product) -> String {
    let variables = match product {
        Product::FortiGate => {
            "FORTIGATE_HOST with FORTIGATE_TOKEN (or FORTIGATE_USERNAME and FORTIGATE_PASSWORD), or FORTIGATE_TARGETS"
        }
        Product::FortiSoar => "FSR_BASE_URL with FSR_API_KEY (or FSR_USERNAME and FSR_PASSWORD)",
    };
    format!("No {product} is configured. Set {variables}, or replay a cassette that holds one.")
}
