//! A file that appears whole or not at all, and never in place of an input.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

pub struct Destination {
    path: PathBuf,
    may_replace: bool,
    is_private: bool,
}

impl Destination {
    /// Refuses at once what could not be written, so that no work is done in vain.
    pub fn new(path: &Path, may_replace: bool, inputs: &[PathBuf]) -> anyhow::Result<Self> {
        let name = path.display();
        let is_input = inputs.iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false));
        ensure!(
            !is_input,
            "{name} is also an input; write to another file, and rename it when you are content"
        );
        if let Ok(existing) = fs::metadata(path) {
            ensure!(existing.is_file(), "{name} is not a plain file; name one");
            ensure!(may_replace, "{name} exists; name another file, or add --force to replace it");
            if File::open(path).is_ok_and(|file| file.try_lock().is_err()) {
                bail!("another fortitape is recording to {name}; wait for it, or name another file");
            }
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        Ok(Self { path, may_replace, is_private: false })
    }

    /// Only its owner may read it.
    pub fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let resolved = |path: &Path| {
            (
                path.parent().map(fs::canonicalize).and_then(Result::ok),
                path.file_name().map(ToOwned::to_owned),
            )
        };
        self.path == other.path
            || (resolved(&self.path).0.is_some() && resolved(&self.path) == resolved(&other.path))
    }

    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let write = || {
            let folder = self.path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            if !self.is_private {
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            }
            let mut sink = BufWriter::new(builder.tempfile_in(folder)?);
            fill(&mut sink)?;
            let file = sink.into_inner().map_err(|failed| failed.into_error())?;
            file.as_file().sync_all()?;
            let kept =
                if self.may_replace { file.persist(&self.path) } else { file.persist_noclobber(&self.path) };
            anyhow::Ok(kept.map(drop).map_err(|failed| failed.error)?)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
