//! A file through which processes share how far a replay has come.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use fortitape_interface::{ErrorType, ToolError};
use fortitape_tape::{Player, Progress};

/// Runs a call from the state in the file, and stores the new state there.
pub fn share<T>(
    path: &Path,
    player: &Player,
    call: impl FnOnce() -> Result<T, ToolError>,
) -> Result<T, ToolError> {
    let unusable = |error: anyhow::Error| {
        ErrorType::HostError.because(format!("The state file {} cannot be used: {error:#}.", path.display()))
    };
    let file = load(path, player).map_err(unusable)?;
    let result = call();
    save(file, player).map_err(unusable)?;
    result
}

/// The file stays locked until it is dropped.
pub fn load(path: &Path, player: &Player) -> anyhow::Result<File> {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let mut json = String::new();
    file.read_to_string(&mut json)?;
    let mut progress = Progress::default();
    if !json.trim().is_empty() {
        progress = serde_json::from_str(&json).context("it is not a state file of fortitape")?;
        let is_ours = progress.cassette == player.cassette().fingerprint();
        ensure!(
            is_ours,
            "it belongs to another cassette, or the cassette has changed; delete it to start again"
        );
    }
    player.resume(progress);
    Ok(file)
}

fn save(mut file: File, player: &Player) -> anyhow::Result<()> {
    let json = serde_json::to_vec(&player.progress())?;
    file.rewind()?;
    file.write_all(&json)?;
    Ok(file.set_len(json.len() as u64)?)
}
