//! Answers calls from cassettes.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use fortitape_interface::{Answer, ErrorType, FailureKind, Product, Request, Target, ToolError, ToolInfo};
use fortitape_tape::{Cassette, Condition, Matcher, Playback, Player};
use fortitape_wire::Route;
use serde_json::Value;

use crate::{Choices, Source, Start};

pub struct Replay {
    player: Player,
    warnings: Vec<String>,
    /// The target of `--instance`, unless calls go there anyway.
    aim: Option<Target>,
    choices: Choices,
}

pub struct ReplayedCall {
    replay: Arc<Replay>,
    pub playback: Playback,
}

impl Replay {
    pub fn new(files: Vec<(String, Bytes)>, choices: &Choices) -> anyhow::Result<Self> {
        let mut cassette = Cassette::new(Matcher::allowing(choices.vary.clone()));
        let mut warnings = Vec::new();
        for (name, bytes) in files {
            if cassette.add(bytes).map_err(|error| anyhow!("{name} {error}"))? == Condition::Unfinished {
                warnings.push(format!(
                    "{name} is not sealed: its recorder was stopped or is still running, or the file was cut short. \
                     Its intact part is replayed."
                ));
            }
        }
        let unsettled = cassette.unsettled_writes().iter();
        warnings.extend(
            unsettled
                .map(|write| format!("recording stopped during {write}; it may or may not have happened")),
        );

        let targets = &cassette.session().targets;
        let aim = choices.instance.as_deref().map(|alias| {
            let aliases = targets.iter().map(|target| target.alias.as_str()).collect::<Vec<_>>().join(", ");
            let target = targets.iter().find(|target| target.alias == alias);
            target
                .cloned()
                .with_context(|| format!("the recording has no instance '{alias}'; it has: {aliases}"))
        });
        let has_rivals =
            |aim: &Target| targets.iter().filter(|target| target.product == aim.product).count() > 1;
        let aim = aim.transpose()?.filter(|aim| !aim.is_default && has_rivals(aim));
        Ok(Self { player: Player::new(cassette), warnings, aim, choices: choices.clone() })
    }

    pub fn player(&self) -> &Player {
        &self.player
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    /// Names the target of `--instance` in a call that names none, so that the recording of the
    /// same call to another appliance cannot answer it.
    pub(crate) fn aim(&self, tool: &ToolInfo, arguments: &mut Value) {
        let name = match tool.product {
            Product::FortiGate => "target",
            Product::FortiSoar => "instance",
        };
        if let Some(target) = self.aim.as_ref().filter(|target| target.product == tool.product)
            && tool.input_schema.get("properties").is_some_and(|declared| declared.get(name).is_some())
            && arguments[name].is_null()
        {
            arguments[name] = target.alias.as_str().into();
        }
    }

    pub(crate) fn begin(self: &Arc<Self>, tool: &str, arguments: &Value) -> Result<Start, ToolError> {
        Ok(self.start(self.player.begin(tool, arguments).map_err(unreadable)?))
    }

    pub fn start(self: &Arc<Self>, playback: Playback) -> Start {
        Start {
            session: playback.session.clone(),
            policy: self.choices.policy(&playback.session.policy),
            time: playback.started,
            entropy: playback.entropy.clone(),
            source: Source::Replay(ReplayedCall { replay: self.clone(), playback }),
        }
    }
}

impl ReplayedCall {
    pub(crate) fn send(&mut self, batch: Vec<(Request, Route)>) -> Result<Vec<(Answer, u64)>, ToolError> {
        let answer =
            |(request, _): &(Request, Route)| match self.replay.player.answer(&mut self.playback, request) {
                Ok((Err(miss), _)) if miss.kind == FailureKind::NotRecorded => Err(miss.into()),
                answer => answer.map_err(unreadable),
            };
        batch.iter().map(answer).collect()
    }
}

pub fn unreadable(error: fortitape_tape::Error) -> ToolError {
    ErrorType::HostError.because(format!("The cassette {error}."))
}
