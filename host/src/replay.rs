//! Answers calls from cassettes.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use fortitape_interface::{Answer, ErrorType, FailureKind, Product, Request, Target, ToolError, ToolInfo};
use fortitape_tape::{Cassette, Condition, Matcher, Playback, Player, Progress};
use fortitape_wire::Route;
use serde_json::Value;

use crate::{
    Options,
    call::{Source, Start},
};

pub struct Replay {
    player: Player,
    warnings: Vec<String>,
    /// The target of `--instance`, unless calls go there anyway.
    aim: Option<Target>,
    state_file: Option<PathBuf>,
}

pub struct ReplayedCall {
    replay: Arc<Replay>,
    pub playback: Playback,
}

impl Replay {
    pub fn new(files: Vec<(String, Bytes)>, options: &Options) -> anyhow::Result<Self> {
        let mut cassette = Cassette::new(Matcher::allowing(options.vary.clone()));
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
        let aim = options.instance.as_deref().map(|alias| {
            let aliases = targets.iter().map(|target| target.alias.as_str()).collect::<Vec<_>>().join(", ");
            let target = targets.iter().find(|target| target.alias == alias);
            target
                .cloned()
                .with_context(|| format!("the recording has no instance '{alias}'; it has: {aliases}"))
        });
        let has_rivals =
            |aim: &Target| targets.iter().filter(|target| target.product == aim.product).count() > 1;
        let aim = aim.transpose()?.filter(|aim| !aim.is_default && has_rivals(aim));
        let replay = Self { player: Player::new(cassette), warnings, aim, state_file: options.state.clone() };
        if let Some(path) = &replay.state_file {
            replay
                .load_state(path)
                .with_context(|| format!("cannot use the state file {}", path.display()))?;
        }
        Ok(replay)
    }

    pub fn player(&self) -> &Player {
        &self.player
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    /// Names the target of `--instance` in a call that names none, so that the recording of the
    /// same call to another appliance cannot answer it.
    pub fn aim(&self, tool: &ToolInfo, arguments: &mut Value) {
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

    pub fn begin(
        self: &Arc<Self>,
        tool: &str,
        arguments: &Value,
        options: &Options,
    ) -> Result<Start, ToolError> {
        Ok(self.start(self.player.begin(tool, arguments).map_err(unreadable)?, options))
    }

    pub fn start(self: &Arc<Self>, playback: Playback, options: &Options) -> Start {
        Start {
            session: playback.session.clone(),
            policy: options.policy(&playback.session.policy),
            time: playback.started,
            entropy: playback.entropy.clone(),
            source: Source::Replay(ReplayedCall { replay: self.clone(), playback }),
        }
    }

    /// Runs a call from the state in the state file, if there is one, and stores the new state there.
    pub fn with_shared_state<T>(&self, call: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
        let Some(path) = &self.state_file else { return call() };
        let unusable = |error: anyhow::Error| {
            ErrorType::HostError
                .because(format!("The state file {} cannot be used: {error:#}.", path.display()))
        };
        let file = self.load_state(path).map_err(unusable)?;
        let result = call();
        self.save_state(file).map_err(unusable)?;
        result
    }

    /// The file stays locked until it is dropped.
    fn load_state(&self, path: &Path) -> anyhow::Result<File> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let mut json = String::new();
        file.read_to_string(&mut json)?;
        let mut progress = Progress::default();
        if !json.trim().is_empty() {
            progress = serde_json::from_str(&json).context("it is not a state file of fortitape")?;
            let is_ours = progress.cassette == self.player.cassette().fingerprint();
            ensure!(
                is_ours,
                "it belongs to another cassette, or the cassette has changed; delete it to start again"
            );
        }
        self.player.resume(progress);
        Ok(file)
    }

    fn save_state(&self, mut file: File) -> anyhow::Result<()> {
        let json = serde_json::to_vec(&self.player.progress())?;
        file.rewind()?;
        file.write_all(&json)?;
        Ok(file.set_len(json.len() as u64)?)
    }
}

impl ReplayedCall {
    pub fn send(&mut self, batch: Vec<(Request, Route)>) -> Result<Vec<(Answer, u64)>, ToolError> {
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
