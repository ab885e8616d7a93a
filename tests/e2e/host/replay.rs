use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::support::seeded;

/// A call to each of mcfortigate's tools.
fn the_seventeen() -> Vec<(&'static str, Value)> {
    let bare = "list_targets get_system_status list_address_objects list_address_groups list_services list_policies list_vips \
        list_interfaces list_vlans list_static_routes get_routing_table list_wifi_clients list_dhcp_leases get_arp_table";
    let asking = [
        ("search_config", json!({"term": "fin"})),
        ("find_references", json!({"object_name": "dc-01"})),
        ("find_device", json!({"query": "fin-ws-07"})),
    ];
    bare.split_whitespace().map(|tool| (tool, json!({}))).chain(asking).collect()
}

#[test]
fn all_seventeen_recorded_over_mcp_replay_in_reverse_to_the_same_bytes() {
    let (_, lab, user) = firewall();
    let mut live = user.with(RECORD).mcp();
    let recorded: Vec<_> = the_seventeen()
        .into_iter()
        .map(|(tool, arguments)| (tool, arguments.clone(), live.call_text(tool, arguments)))
        .collect();
    live.close().exits(0);
    drop(lab);
    let cassette = user.read(CASSETTE);

    let mut empty = user.replaying(CASSETTE).flagged(&["mcp"]);
    empty.env_clear();
    let mut replay = crate::support::Mcp::start(empty);
    assert_eq!(recorded.len(), 17);
    for (tool, arguments, bytes) in recorded.into_iter().rev() {
        assert!(!bytes.starts_with("{\"error\""), "{bytes}");
        assert_eq!(replay.call_text(tool, arguments), bytes);
    }
    replay.close().exits(0);
    assert_eq!(user.read(CASSETTE), cassette);
}

#[test]
fn a_filter_that_was_never_recorded_works_on_a_recorded_table() {
    let (_, _lab, user) = firewall();
    user.with(RECORD).call("list_policies", json!({})).ok();
    let filter = json!({"address": "finance-hosts", "enabled_only": true});
    let replayed = user.replaying(CASSETTE).call("list_policies", filter.clone()).ok();
    assert!(replayed["policies"].as_array().unwrap().iter().any(|policy| policy["id"] == 12));
    assert_eq!(replayed, user.call("list_policies", filter).ok());
}

#[test]
fn a_miss_exits_3_and_shows_the_nearest_request() {
    let (_, _lab, user) = firewall();
    user.with(RECORD).script(&[arp(), ("list_policies", json!({}))]).exits(0);
    let replaying = user.replaying(CASSETTE);
    let miss = replaying.call("list_policies", json!({"vdom": "tenant"})).exits(3).message("NotRecorded");
    assert!(
        miss.contains("nearest recorded request is GET /api/v2/cmdb/firewall/policy?vdom=root"),
        "{miss}"
    );
    assert!(miss.contains(r#"query.vdom is "tenant", recorded "root""#), "{miss}");
    // These two tolerate tables that fail live, and must not tolerate a miss.
    replaying.call("search_config", json!({"term": "fin"})).exits(3);
    replaying.call("find_device", json!({"query": "fin"})).exits(3);
    let mut mcp = replaying.mcp();
    mcp.call("list_vips", json!({}));
    mcp.close().exits(3);
}

#[test]
fn replay_reads_no_settings() {
    let (_, _lab, user) = firewall();
    let live = user.with(RECORD).script(&[arp()]).stdout;
    user.write(".pyfsr/instances.toml", "not toml");
    assert_eq!(
        user.replaying(CASSETTE).env("FORTIGATE_TARGETS", "not json").script(&[arp()]).exits(0).stdout,
        live
    );
}

#[test]
fn a_cassette_that_cannot_be_read_is_named_with_its_cause() {
    let (_, _lab, user) = firewall();
    user.with(RECORD).script(&[arp()]).exits(0);
    let mut flipped = user.read(CASSETTE);
    flipped[60] ^= 1;
    user.write("flipped.zst", flipped);
    user.write("empty.zst", "");
    user.write("lfs.zst", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    for (file, cause) in [
        ("flipped.zst", "is damaged"),
        ("empty.zst", "is empty"),
        ("lfs.zst", "git lfs pull"),
        ("absent.zst", "cannot read"),
    ] {
        user.replaying(file).call(arp().0, arp().1).exits(2).says(file).says(cause);
    }
}

#[test]
fn a_clone_that_converts_line_endings_replays() {
    let (_, _lab, user) = firewall();
    let live = user.with(&["--record", "origin/c.jsonl.zst"]).script(&[arp()]).stdout;
    for words in [
        "init -q origin",
        "-C origin add .",
        "-C origin -c user.name=t -c user.email=t@example.com commit -qm t",
        "clone -q origin clone",
    ] {
        let mut git = Command::new("git");
        git.args(["-c", "core.autocrlf=true"]).args(words.split(' ')).current_dir(user.path(""));
        assert!(git.env_clear().env("PATH", std::env::var("PATH").unwrap()).status().unwrap().success());
    }
    assert_eq!(user.replaying("clone/c.jsonl.zst").script(&[arp()]).exits(0).stdout, live);
}

#[test]
fn ids_and_times_are_the_recorded_ones_in_another_time_zone_after_other_calls() {
    let (_, _lab, user) = soar();
    let user = user.with(&["--allow", "write"]);
    let create = ("create_module", json!({"module": "widgets"}));
    let schedule = (
        "schedule_playbook",
        json!({"name": "s", "cron": "0 3 * * *", "playbook": "Daily Report", "timezone": "Europe/Berlin"}),
    );
    let unrelated = ("list_picklists", json!({}));
    let live = user.with(RECORD).script(&[unrelated.clone(), create.clone(), schedule.clone()]).exits(0);
    assert!(user.decompressed(CASSETTE).contains("\"entropy\""));

    let elsewhere = user.replaying(CASSETTE).env("TZ", "Pacific/Auckland").env("LC_ALL", "tr_TR.UTF-8");
    let replayed = elsewhere.script(&[unrelated.clone(), unrelated, create, schedule]).exits(0);
    assert_eq!(replayed.lines()[1..], live.lines());
}

#[test]
fn shuffled_and_concurrent_reads_never_change_a_result() {
    let ((firewall, _fortigate_lab, user), (_, soar_lab, _)) = (firewall(), soar());
    let user = user.fortisoar(&soar_lab).with(&["--allow", "write"]);
    let alert = json!({"module": "alerts", "ref": fortitape_lab::fortisoar::CRITICAL_ALERT});
    let mut update = alert.clone();
    update["data"] = json!({"description": "revised"});
    let mut reads = the_seventeen();
    reads.extend([
        ("get_record", alert),
        ("list_modules", json!({})),
        ("search_records", json!({"module": "alerts"})),
    ]);

    // The firewall changes under the recording, so that reads of one table disagree with each other.
    let mut live = user.with(RECORD).mcp();
    let read_all = |live: &mut crate::support::Mcp, reads: &[(&str, Value)]| -> Vec<String> {
        let read = |(position, (tool, arguments)): (usize, &(&str, Value))| {
            firewall.update(
                "root",
                "cmdb/firewall/policy",
                "12",
                json!({"comments": format!("fin {position}")}),
            );
            live.call_text(tool, arguments.clone())
        };
        reads.iter().enumerate().map(read).collect()
    };
    let before = read_all(&mut live, &reads);
    let written = live.call_text("update_record", update.clone());
    let after = [&before[..17], &read_all(&mut live, &reads[17..])].concat();
    live.close().exits(0);
    assert_ne!(before[17], after[17]);

    let order = || prop::collection::vec(0..reads.len(), 0..30);
    proptest!(seeded(6), |(first in order(), second in order())| {
        let mut replay = user.replaying(CASSETTE).mcp();
        for (order, expected) in [(first, &before), (second, &after)] {
            let send = |position: &usize| (replay.send("tools/call", json!({"name": reads[*position].0, "arguments": reads[*position].1})), *position);
            let sent: std::collections::HashMap<u64, usize> = order.iter().map(send).collect();
            for _ in &order {
                let reply = replay.receive();
                prop_assert_eq!(&reply["result"]["content"][0]["text"], &expected[sent[&reply["id"].as_u64().unwrap()]]);
            }
            if expected == &before {
                prop_assert_eq!(&replay.call_text("update_record", update.clone()), &written);
            }
        }
    });
}
