//! A file through which processes share how far a replay has come.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use fortitape_driver::{Replay, State};
use fortitape_interface::{ErrorType, ToolError};

/// Runs a call from the state in the file, and stores the new state there.
pub fn share<T>(
    path: &Path,
    replay: &Replay,
    call: impl FnOnce() -> Result<T, ToolError>,
) -> Result<T, ToolError> {
    let unusable = |error: anyhow::Error| {
        ErrorType::HostError.because(format!("The state file {} cannot be used: {error:#}.", path.display()))
    };
    let file = load(path, replay).map_err(unusable)?;
    let result = call();
    save(file, replay).map_err(unusable)?;
    result
}

/// Goes on from the state in the file, which stays locked until it is dropped.
pub fn load(path: &Path, replay: &Replay) -> anyhow::Result<File> {
    let (file, state) = read(path, replay)?;
    replay.resume(state)?;
    Ok(file)
}

pub fn read(path: &Path, replay: &Replay) -> anyhow::Result<(File, State)> {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let mut json = String::new();
    file.read_to_string(&mut json)?;
    if json.trim().is_empty() {
        return Ok((file, State::default()));
    }
    let state: State = serde_json::from_str(&json).context("it is not a state file of fortitape")?;
    let is_ours = state.progress.cassette == replay.player().cassette().fingerprint();
    ensure!(is_ours, "it belongs to another cassette, or the cassette has changed; delete it to start again");
    Ok((file, state))
}

fn save(mut file: File, replay: &Replay) -> anyhow::Result<()> {
    let json = serde_json::to_vec(&replay.state())?;
    file.rewind()?;
    file.write_all(&json)?;
    Ok(file.set_len(json.len() as u64)?)
}
