//! The `cassette` commands.

mod anonymize;
mod import;
mod inspect;
mod rewrite;
mod secrets;

use fortitape_lab::{Lab, fortigate::FortiGate, fortisoar::FortiSoar};
use serde_json::{Value, json};

use crate::support::{Ran, User};

const IN: &str = "in.jsonl.zst";
const OUT: &str = "out.jsonl.zst";

fn cassette(user: &User, words: &[&str]) -> Ran {
    user.run(&[&["cassette"], words].concat())
}

/// Runs a command from [`IN`] to [`OUT`]. The input must be untouched, and the output must verify.
#[track_caller]
fn rewritten(user: &User, command: &str, flags: &[&str]) -> Ran {
    let before = user.read(IN);
    let ran = cassette(user, &[&[command, IN, "-o", OUT, "--force"], flags].concat()).exits(0);
    assert!(user.read(IN) == before);
    user.run(&["verify", OUT]).exits(0);
    ran
}

/// A user with the company's FortiSOAR, whose calls go into [`IN`].
fn recording_soar() -> (Lab, User) {
    let lab = Lab::start(FortiSoar::company());
    let user = User::new().fortisoar(&lab).with(&["--record", IN, "--allow", "write"]);
    (lab, user)
}

/// A user with a snapshot of this firewall in [`IN`].
fn with_snapshot(firewall: &FortiGate) -> User {
    let lab = Lab::start(firewall.clone());
    let user = User::new().fortigate(&lab);
    user.run(&["snapshot", IN]).exits(0);
    user
}

fn comment(content: &str) -> (&'static str, Value) {
    ("create_record", json!({"module": "comments", "data": {"content": content}}))
}

fn comments() -> (&'static str, Value) {
    ("search_records", json!({"module": "comments"}))
}

fn lines_with(user: &User, file: &str, key: &str) -> Vec<Value> {
    let lines = user.decompressed(file);
    let contents = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take());
    contents.filter(|content| !content.is_null()).collect()
}

fn tools(user: &User, file: &str) -> Vec<String> {
    lines_with(user, file, "call").iter().map(|call| call["tool"].as_str().unwrap().to_owned()).collect()
}

/// Changes [`IN`] as an editor would.
fn edit(user: &User, change: impl FnOnce(String) -> String) {
    user.write(IN, zstd::encode_all(change(user.decompressed(IN)).as_bytes(), 1).unwrap());
}

/// One result for each call. The script is a file, since long ones would block in the pipes.
#[track_caller]
fn answers(user: &User, file: &str, calls: &[(&str, Value)]) -> Vec<Value> {
    let line =
        |(tool, arguments): &(&str, Value)| format!("{}\n", json!({"tool": tool, "arguments": arguments}));
    user.write("calls.jsonl", calls.iter().map(line).collect::<String>());
    let ran = Ran::from(user.replaying(file).flagged(&["run", "calls.jsonl"]).output().unwrap());
    assert_eq!(ran.lines().len(), calls.len(), "{}", ran.stderr);
    ran.lines()
}
