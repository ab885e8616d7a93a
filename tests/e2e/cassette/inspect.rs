use std::process::Command;

use super::*;

#[test]
fn ls_show_and_cat_say_what_was_recorded() {
    let (_lab, user) = recording_soar();
    user.script(&[comments(), comment("seen \u{1b}[2J by analyst1")]).exits(0);

    let listed = cassette(&user, &["ls", IN]).exits(0).stdout;
    let rows: Vec<&str> = listed.lines().collect();
    assert!(
        rows.len() == 3 && rows[1].contains("search_records") && rows[2].contains("ok, writes"),
        "{listed}"
    );

    let shown = cassette(&user, &["show", IN, "2"]).exits(0).stdout;
    assert!(shown.contains("POST /api/3/comments to 'default'") && !shown.contains("search_records"));
    assert!(shown.contains(r"seen \u001b[2J") && !shown.contains('\u{1b}'));
    cassette(&user, &["show", IN, "3"]).exits(2).says("has no call 3; it has 2");
    cassette(&user, &["show", IN, "0"]).exits(2).says("has no call 0");

    assert_eq!(cassette(&user, &["cat", IN]).exits(0).stdout, user.decompressed(IN));
    user.write("pointer", "version https://git-lfs.github.com/spec/v1\n");
    cassette(&user, &["ls", "pointer"]).exits(2).says("git lfs pull");
}

#[test]
fn git_shows_only_what_changed_between_two_recordings() {
    let firewall = FortiGate::company();
    let lab = Lab::start(firewall.clone());
    let user = User::new().fortigate(&lab).with(&["--rerecord", IN]);
    let git = |words: &[&str]| {
        let mut git = Command::new("git");
        git.args(words).current_dir(user.path("")).env("HOME", user.path("")).env_remove("GIT_DIR");
        Ran::from(git.output().unwrap()).exits(0).stdout
    };
    git(&["init", "--quiet"]);
    user.write(".gitattributes", "*.jsonl.zst binary diff=cassette\n");
    let program = env!("CARGO_BIN_EXE_fortitape");
    git(&["config", "diff.cassette.textconv", &format!("'{program}' cassette show --stable")]);
    user.call("list_policies", json!({})).ok();
    git(&["add", IN]);

    user.call("list_policies", json!({})).ok();
    assert_eq!(git(&["diff"]), "");
    firewall.update("root", "cmdb/firewall/policy", "12", json!({"comments": "Reviewed in March"}));
    user.call("list_policies", json!({})).ok();
    let diff = git(&["diff"]);
    assert!(diff.lines().any(|line| line.starts_with('+') && line.contains("Reviewed in March")), "{diff}");
    assert!(diff.lines().count() < 60, "{diff}");
}
