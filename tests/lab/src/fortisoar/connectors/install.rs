//! Installing a connector from an uploaded archive.

use std::io;

use flate2::read::GzDecoder;
use memchr::memmem;
use serde_json::{Value, json};

use super::SELF_AGENT;
use crate::fortisoar::call::{Answer, Call, Outcome};
use crate::fortisoar::{State, ai_admin, ids};

pub(super) fn upload(state: &mut State, call: &Call) -> Outcome {
    if call.param("$type") != Some("connector") {
        return Err(Answer::invalid("The lab installs only $type=connector"));
    }
    if !state.settings.allow_custom_connectors && !ai_admin::is_allowed(&state.store, "allowCustomConnector")
    {
        return Err(Answer::invalid("Custom connectors are not allowed: turn on allowCustomConnector"));
    }
    let archive = file_part(call).ok_or_else(|| Answer::invalid("The multipart part `file` is missing"))?;
    let (files, info) = unpack(archive).map_err(|error| Answer::invalid(format!("Bad archive: {error}")))?;
    let [Some(name), Some(version), Some(label)] = ["name", "version", "label"].map(|key| info[key].as_str())
    else {
        return Err(Answer::invalid("The archive needs <folder>/info.json with name, version and label"));
    };
    let connectors = &mut state.connectors;
    let existing = connectors.installs.iter_mut().find(|it| it.agent == SELF_AGENT && it.is(name, version));
    match existing {
        Some(_) if !call.flag("$replace") => {
            return Err(Answer::invalid(format!("{name} {version} is already installed")));
        }
        _ if state.settings.imports_fail => {}
        Some(install) => install.info = info.clone(),
        None => _ = connectors.install(SELF_AGENT, info.clone()),
    }
    connectors.uploaded_files = files;
    let job = ids::uuid(&format!("import {}", connectors.imports.len()));
    connectors.imports.insert(job.clone(), 0);
    let uuid = ids::uuid(&format!("connector {name} {version}"));
    Ok(Answer::ok(json!({
        "@context": "/api/3/contexts/Connector", "@id": ids::iri("connectors", &uuid), "@type": "Connector",
        "name": name, "label": label, "version": version, "type": "connector", "installed": true,
        "importJob": job_record(&job, "import in progress"), "uuid": uuid, "id": connectors.imports.len(),
    })))
}

pub(super) fn job(state: &mut State, uuid: &str) -> Option<Answer> {
    let polls = state.connectors.imports.get_mut(uuid)?;
    *polls += 1;
    let mut job = job_record(uuid, "import in progress");
    if *polls > state.settings.import_polls {
        job["status"] = json!(if state.settings.imports_fail { "Error" } else { "Import Complete" });
        job["errorMessage"] = json!(state.settings.imports_fail.then_some("A requirement failed to install"));
    }
    Some(Answer::ok(job))
}

fn job_record(uuid: &str, status: &str) -> Value {
    json!({"@id": ids::iri("import_jobs", uuid), "@type": "ImportJob", "uuid": uuid, "status": status})
}

pub fn file_part<'a>(call: &Call<'a>) -> Option<&'a [u8]> {
    let (_, boundary) = call.content_type.split_once("boundary=")?;
    let end = format!("\r\n--{}", boundary.trim_matches('"'));
    let part = &call.bytes[memmem::find(call.bytes, b" name=\"file\"")?..];
    let content = &part[memmem::find(part, b"\r\n\r\n")? + 4..];
    Some(&content[..memmem::find(content, end.as_bytes())?])
}

/// The paths of the files in a `.tgz`, and its `info.json`.
fn unpack(archive: &[u8]) -> io::Result<(Vec<String>, Value)> {
    let (mut files, mut info) = (Vec::new(), Value::Null);
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.to_string_lossy().into_owned();
            if matches!(path.split_once('/'), Some((_, "info.json"))) {
                info = serde_json::from_reader(entry)?;
            }
            files.push(path);
        }
    }
    Ok((files, info))
}
