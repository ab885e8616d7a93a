//! Agents' configurations, and importing, exporting and removing agents.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};
use serde_json::{Value, json};

use super::{detail, string};
use crate::fortisoar::call::{Answer, Call, Outcome, items, merged};
use crate::fortisoar::connectors::file_part;
use crate::fortisoar::{Release, State, ids};

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    let path = match call.path {
        ["ai", "agent", "import"] if call.method == "POST" => return Some(import(state, call)),
        ["api", "ai", "agent", path @ ..] => path,
        _ => return None,
    };
    let agents = &mut state.fortiai.agents;
    Some(match (call.method, path) {
        ("GET", ["config", "default"]) => Ok(Answer::ok(json!({
            "agent_name": null, "agent_version": null, "name": "Default Configuration", "default": true,
            "config_id": ids::uuid("default configuration"),
            "config": {
                "name": "Default Configuration", "config_type": "default", "llm_provider": ids::uuid("llm 1"),
                "mcp_server": [], "masking_agent": null,
            },
        }))),
        ("GET", ["config", name, _]) => {
            let row = state.ai_admin.configurations.get(*name).cloned();
            row.map(Answer::ok).ok_or_else(|| detail(500, "Internal Server Error"))
        }
        ("POST", ["config"]) => call.object().and_then(|row| {
            let row = merged(row.into(), json!({"default": false}));
            if !row["config_id"].is_string() || !agents.iter().any(|agent| agent["name"] == row["agent_name"])
            {
                return Err(detail(500, "Internal Server Error"));
            }
            state.ai_admin.configurations.insert(string(&row["agent_name"]).into(), row.clone());
            Ok(Answer::ok(row))
        }),
        ("PUT", ["config"]) => Err(Answer::denied()),
        ("POST", ["llm", "config"]) if state.settings.release == Release::V8_0_1 => Err(Answer::denied()),
        ("POST", ["llm", "config"]) => {
            for row in items(&serde_json::from_slice(call.bytes).unwrap_or_default()) {
                agents
                    .iter_mut()
                    .filter(|it| it["uuid"] == row["uuid"])
                    .for_each(|it| it["llmconfig"] = row["llm"].clone());
            }
            Ok(Answer::ok(json!({"status": "success"})))
        }
        ("POST", ["activate"]) => call.object().map(|body| {
            let uuids = body.get("uuids").map_or(&[][..], items);
            for agent in agents.iter_mut().filter(|agent| uuids.contains(&agent["uuid"])) {
                agent["active"] = call.flag("active").into();
            }
            Answer::ok(json!({"status": "success"}))
        }),
        ("POST", ["export", id]) => {
            let agent = agents.iter().find(|agent| agent["id"].as_u64() == id.parse().ok());
            let package = agent.and_then(|agent| state.ai_admin.packages.get(string(&agent["name"])));
            package
                .cloned()
                .map(Answer::binary)
                .ok_or_else(|| detail(400, "CS-AI-AGENT-24: cannot export this agent"))
        }
        // 200 whether or not there is such an agent.
        ("DELETE", [name, version]) => {
            agents.retain(|agent| agent["name"] != *name || agent["version"] != *version);
            state.ai_admin.configurations.remove(*name);
            Ok(Answer::ok(json!({"status": "success"})))
        }
        _ => return None,
    })
}

fn import(state: &mut State, call: &Call) -> Outcome {
    let zip = file_part(call).ok_or_else(|| detail(422, "The part `file` is missing"))?;
    let files = unzip(zip).ok_or_else(|| detail(400, "The file is not a zip"))?;
    let top = files.keys().next().and_then(|path| path.split('/').next()).unwrap_or_default();
    let info =
        files.get(&format!("{top}/info.json")).and_then(|info| serde_json::from_slice::<Value>(info).ok());
    let info =
        info.filter(|info| info["name"] == top).ok_or_else(|| detail(400, "NAME/info.json is missing"))?;
    if ["label", "agentclass", "category", "publisher"].iter().any(|key| info[key].is_null()) {
        return Err(detail(500, "Internal Server Error"));
    }
    let version = info["version"].as_str().unwrap_or("1.0.0");
    let agents = &mut state.fortiai.agents;
    let is_same = |agent: &Value| agent["name"] == top && agent["version"] == version;
    if agents.iter().any(is_same) && !call.flag("replace") {
        return Err(detail(400, "An agent of this name and version exists"));
    }
    agents.retain(|agent| !is_same(agent));
    let own = json!({
        "id": agents.iter().filter_map(|agent| agent["id"].as_u64()).max().unwrap_or(0) + 1,
        "uuid": ids::uuid(&format!("agent {top} {version}")), "version": version,
        "active": false, "system": false, "installed": true, "llmconfig": null,
    });
    let record = merged(info.clone(), own);
    agents.push(record.clone());
    state.ai_admin.packages.insert(top.into(), zip.to_vec());
    Ok(Answer::ok(record))
}

pub fn unzip(zip: &[u8]) -> Option<BTreeMap<String, Vec<u8>>> {
    let archive = ZipArchive::from_slice(zip).ok()?;
    let (mut entries, mut files) = (archive.entries(), BTreeMap::new());
    while let Some(entry) = entries.next_entry().ok()? {
        let mut content = archive.get_entry(entry.wayfinder()).ok()?.data().to_vec();
        if entry.compression_method() == CompressionMethod::DEFLATE {
            DeflateDecoder::new(std::mem::take(&mut content).as_slice()).read_to_end(&mut content).ok()?;
        }
        files.insert(String::from_utf8_lossy(entry.file_path().as_bytes()).into_owned(), content);
    }
    Some(files)
}
