//! The tools, over appliances or over cassettes.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use anyhow::Context;
use bytes::Bytes;
use fortitape_interface::{ErrorType, Safety, ToolError, ToolInfo};
use fortitape_wire::{
    Operation, Policy,
    mask::{ArgumentSecrets, Masked},
};
use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;

use crate::{
    Control, FileAccess, Outcome, Provenance, Record, arguments,
    call::{Call, Source, Start},
    catalogue::{self, Catalogue},
    files,
    live::Live,
    replay::Replay,
    runtime::Runtime,
    settings::Settings,
};

const DEMO: &[u8] = include_bytes!("../../recordings/demo.jsonl.zst");
const MAX_ARGUMENT_DEPTH: usize = 64;

/// The default reads only, or in replay allows what the recording did.
#[derive(Clone, Default)]
pub struct Options {
    pub allow: Option<Safety>,
    /// Connector operations that count as writes and not as destructive.
    pub operations: Vec<Operation>,
    /// Names of toolsets, `default` or `all`.
    pub toolsets: Vec<String>,
    /// The appliance for calls that name none.
    pub instance: Option<String>,
    pub files: FileAccess,
    /// In replay: parts of arguments and requests that may differ from the recording.
    pub vary: Vec<Regex>,
    /// In replay: a file through which processes share how far the replay has come.
    pub state: Option<PathBuf>,
}

impl Options {
    pub(crate) fn policy(&self, otherwise: &Policy) -> Policy {
        let operations = if self.operations.is_empty() { &otherwise.operations } else { &self.operations };
        Policy { allow: self.allow.unwrap_or(otherwise.allow), operations: operations.clone() }
    }

    pub(crate) fn toolsets(&self, otherwise: &[String]) -> Vec<String> {
        let chosen = [&self.toolsets, otherwise].into_iter().find(|names| !names.is_empty());
        chosen.map_or_else(|| vec![catalogue::DEFAULT.to_owned()], <[String]>::to_vec)
    }
}

pub(crate) enum Backend {
    Live(Arc<Live>),
    Replay(Arc<Replay>),
}

/// The tools, ready to call. Dropping it closes it.
pub struct Toolbox {
    pub(crate) backend: Backend,
    catalogue: Catalogue,
    options: Options,
    /// Calls hold this for reading, so that closing waits for them.
    is_closed: RwLock<bool>,
}

impl Toolbox {
    /// Talks to appliances, and with `record` also writes a cassette.
    pub fn live(settings: Settings, record: Option<Record>, options: Options) -> anyhow::Result<Self> {
        Catalogue::check_toolsets(&options.toolsets)?;
        Ok(Self::new(Backend::Live(Arc::new(Live::new(settings, record, &options)?)), options))
    }

    /// Answers from cassettes. It reads no settings and opens no socket.
    pub fn replay(cassettes: &[impl AsRef<Path>], options: Options) -> anyhow::Result<Self> {
        let read = |path: &Path| {
            let bytes = std::fs::read(path)
                .with_context(|| format!("cannot read the cassette {}", path.display()))?;
            Ok((path.display().to_string(), bytes.into()))
        };
        Self::replay_bytes(
            cassettes.iter().map(|path| read(path.as_ref())).collect::<anyhow::Result<_>>()?,
            options,
        )
    }

    /// Answers from the bundled recordings of a synthetic company.
    pub fn demo(options: Options) -> anyhow::Result<Self> {
        Self::replay_bytes(vec![("the demo".to_owned(), Bytes::from_static(DEMO))], options)
    }

    fn replay_bytes(cassettes: Vec<(String, Bytes)>, options: Options) -> anyhow::Result<Self> {
        Catalogue::check_toolsets(&options.toolsets)?;
        Ok(Self::new(Backend::Replay(Arc::new(Replay::new(cassettes, &options)?)), options))
    }

    fn new(backend: Backend, options: Options) -> Self {
        let session = match &backend {
            Backend::Live(live) => live.session(),
            Backend::Replay(replay) => replay.player().cassette().session(),
        };
        let catalogue = Catalogue::new(
            options.policy(&session.policy),
            options.toolsets(&session.toolsets),
            session.targets.clone(),
        );
        Self { backend, catalogue, options, is_closed: RwLock::new(false) }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.backend, Backend::Live(_))
    }

    /// What the user should know about the cassettes that were opened.
    pub fn warnings(&self) -> Vec<String> {
        match &self.backend {
            Backend::Live(live) => live.warnings(),
            Backend::Replay(replay) => replay.warnings(),
        }
    }

    /// The tools on offer.
    pub fn tools(&self) -> Result<Vec<ToolInfo>, ToolError> {
        self.catalogue.list()
    }

    /// Any tool, whether on offer or not.
    pub fn describe(&self, tool: &str) -> Result<Arc<ToolInfo>, ToolError> {
        self.catalogue.describe(tool)
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        match self.call_with(tool, arguments, &Control::default()) {
            Outcome { error: Some(error), .. } => Err(error),
            Outcome { json, .. } => serde_json::from_str(&json)
                .map_err(|error| ErrorType::InternalError.because(error.to_string())),
        }
    }

    /// Like [`Self::call`], with progress, cancellation, and the exact bytes of the result.
    pub fn call_with(&self, tool: &str, arguments: Value, control: &Control) -> Outcome {
        self.try_call(tool, arguments, control).unwrap_or_else(|error| {
            let provenance = match &self.backend {
                Backend::Live(_) => Provenance::Live(Timestamp::now()),
                Backend::Replay(replay) => {
                    Provenance::Recorded(replay.player().end_time().unwrap_or_default())
                }
            };
            Outcome::new(Err(error.to_json(tool)), provenance)
        })
    }

    /// Waits for running calls, seals the cassette and signs out. `succeeded` says whether a
    /// [`Record::Replace`] recording may take the old one's place. Returns remarks for the user.
    pub fn close(&self, succeeded: bool) -> anyhow::Result<Vec<String>> {
        let mut is_closed = self.is_closed.write().unwrap_or_else(PoisonError::into_inner);
        match &self.backend {
            Backend::Live(live) if !std::mem::replace(&mut *is_closed, true) => live.close(succeeded),
            _ => Ok(Vec::new()),
        }
    }

    fn try_call(&self, name: &str, mut arguments: Value, control: &Control) -> Result<Outcome, ToolError> {
        let is_closed = self.is_closed.read().unwrap_or_else(PoisonError::into_inner);
        if *is_closed {
            return Err(ErrorType::Cancelled.because("fortitape is shutting down. Nothing was sent."));
        }
        let tool = self.catalogue.describe(name)?;
        self.catalogue.offers(&tool)?;
        arguments::coerce(&tool, &mut arguments);
        if !arguments.is_object() || is_deeper(&arguments, MAX_ARGUMENT_DEPTH) {
            let message =
                format!("Arguments must be a JSON object, nested at most {MAX_ARGUMENT_DEPTH} deep.");
            return Err(ErrorType::TypeError.because(message));
        }
        let credentials = match &self.backend {
            Backend::Live(live) => live.credentials(),
            Backend::Replay(replay) => {
                replay.aim(&tool, &mut arguments);
                Vec::new()
            }
        };
        let (mut arguments, secrets) = ArgumentSecrets::extract(arguments, &credentials);
        files::attach(&tool, &mut arguments, &self.options.files)?;

        let begin = |arguments: &Masked<Value>| match &self.backend {
            Backend::Live(live) => live.begin(name, arguments),
            Backend::Replay(replay) => replay.begin(name, arguments, &self.options),
        };
        let run = || run(&tool, (arguments, secrets), begin, control).map(|(outcome, _)| outcome);
        match &self.backend {
            Backend::Live(_) => run(),
            Backend::Replay(replay) => replay.with_shared_state(run),
        }
    }
}

impl Drop for Toolbox {
    fn drop(&mut self) {
        // Every call is already in the file; `close` is the way to hear of a failure to seal it.
        let _ = self.close(false);
    }
}

/// Runs a tool to its end, and records it if the source does.
pub(crate) fn run(
    tool: &Arc<ToolInfo>,
    mut arguments: (Masked<Value>, ArgumentSecrets),
    begin: impl Fn(&Masked<Value>) -> Result<Start, ToolError>,
    control: &Control,
) -> Result<(Outcome, Source), ToolError> {
    loop {
        let start = begin(&arguments.0)?;
        let (ending, mut call) =
            Runtime::shared()?.call_tool(Call::new(tool.clone(), arguments, start, control.clone()));
        if call.must_restart {
            arguments = (call.arguments, call.secrets);
            continue;
        }
        let is_interrupted = ending.is_err();
        let result = ending.unwrap_or_else(|stop| Err(stop.to_json(&tool.name)));
        let provenance = match &call.start.source {
            Source::Live(_) => Provenance::Live(call.start.time),
            Source::Replay(replayed) => Provenance::Recorded(replayed.playback.recorded_at),
        };
        let outcome = Outcome::new(result, provenance);
        crate::live::record(&mut call, &outcome, is_interrupted)?;
        return Ok((outcome, call.start.source));
    }
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    let is_child_deeper = |child| levels == 0 || is_deeper(child, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(is_child_deeper),
        Value::Object(fields) => fields.values().any(is_child_deeper),
        _ => false,
    }
}
