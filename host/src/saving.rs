//! Writes the file that a tool's result holds. The component only ever makes its content.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use fortitape_interface::{ErrorType, ToolError, ToolInfo};
use serde_json::Value;

use crate::{FileAccess, files};

pub(crate) struct Destination {
    /// As the caller knows it.
    shown: String,
    path: PathBuf,
    overwrite: bool,
}

impl Destination {
    /// None if the tool saves nothing, or will refuse its arguments. Call it before files are attached.
    pub fn of(tool: &ToolInfo, arguments: &Value, access: &FileAccess) -> Result<Option<Self>, ToolError> {
        let Some(argument) = &tool.saves else { return Ok(None) };
        let source = tool.files.first().and_then(|file| arguments[&file.argument].as_str());
        let shown = match (arguments[argument].as_str().filter(|path| !path.is_empty()), source) {
            (Some(given), _) => given.to_owned(),
            (None, Some(source)) => match Path::new(source).file_name() {
                Some(_) => format!("{}.zip", Path::new(source).components().as_path().display()),
                // Such as `.`, whose zip must not land inside it.
                None => format!("{}.zip", files::resolve(source, access)?.display()),
            },
            (None, None) => return Ok(None),
        };
        let unusable = |problem: &str| ErrorType::ValueError.because(format!("'{shown}' {problem}."));
        let given = Path::new(&shown);
        // So that a tool which only reads can replace nothing but an archive.
        let is_zip = given.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("zip"));
        let name = given.file_name().filter(|_| is_zip).ok_or_else(|| unusable("must end in .zip"))?;
        let folder = given.parent().and_then(Path::to_str).filter(|folder| !folder.is_empty()).unwrap_or(".");
        let path = files::resolve(folder, access)?.join(name);
        let overwrite = arguments["overwrite"] == true;
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => Err(unusable("is a folder; name a file in it")),
            Ok(_) if !overwrite => Err(unusable("exists. Choose another path, or set `overwrite`")),
            _ => Ok(Some(Self { shown, path, overwrite })),
        }
    }

    /// The result, with the file's path in place of its content.
    pub fn save(&self, result: &str) -> Result<String, ToolError> {
        let save = || -> anyhow::Result<String> {
            let mut result: Value = serde_json::from_str(result)?;
            let file = result["file"].as_object_mut().context("the result holds no file")?;
            let content = file.shift_remove("base64").unwrap_or_default();
            let content = BASE64_STANDARD.decode(content.as_str().context("the result holds no file")?)?;
            write(&self.path, &content, self.overwrite)?;
            file.insert("path".into(), self.shown.as_str().into());
            Ok(result.to_string())
        };
        save().map_err(|error| {
            ErrorType::HostError.because(format!("'{}' was not written: {error:#}.", self.shown))
        })
    }
}

/// Writes all of a file or none of it. A link at `path` is never followed.
pub fn write(path: &Path, content: &[u8], overwrite: bool) -> std::io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made as any other file is, and not for its owner's eyes only.
    let mut new = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    new.write_all(content)?;
    new.as_file().sync_all()?;
    let placed = if overwrite { new.persist(path) } else { new.persist_noclobber(path) };
    placed.map(drop).map_err(|refusal| refusal.error)
}
