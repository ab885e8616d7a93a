use super::*;

#[test]
fn pruning_a_write_takes_the_calls_that_saw_it_and_their_bodies() {
    let (_lab, user) = recording_soar();
    let long = "a remark to be forgotten ".repeat(100);
    user.script(&[comments(), comment(&long), comments(), ("list_picklists", json!({}))]).exits(0);

    let ran = rewritten(&user, "prune", &["--call", "2"])
        .says("call 3 search_records: it was recorded after the write of call 2");
    assert!(ran.stdout.contains("2 call(s), 1 removed, 1 dropped"), "{ran:?}");
    assert_eq!(tools(&user, OUT), ["search_records", "list_picklists"]);
    assert!(!user.decompressed(OUT).contains("to be forgotten"));
    let (tool, arguments) = comment(&long);
    user.replaying(OUT).call(tool, arguments).error("NotRecorded");
}

#[test]
fn pruning_keeps_sessions_overlaps_and_unsettled_writes() {
    let (_lab, user) = recording_soar();
    let reads = ["list_modules", "list_picklists", "list_connectors"].map(|tool| (tool, json!({})));
    user.script(&reads).exits(0);
    user.with(&["--toolset", "all"]).script(&[comments(), comment("never answered")]).exits(0);
    // The fourth call began before the second ended, and the recorder stopped during the fifth.
    edit(&user, |text| {
        let text = text.replace(
            r#"{"call":{"tool":"search_records","#,
            r#"{"call":{"overlaps":2,"tool":"search_records","#,
        );
        text[..text.rfind(r#"{"call""#).unwrap()].to_owned()
    });

    rewritten(&user, "prune", &["--tool", "list_picklists"]);
    let overlaps: Vec<Value> =
        lines_with(&user, OUT, "call").iter().map(|call| call["overlaps"].clone()).collect();
    assert_eq!(overlaps, [Value::Null, Value::Null, json!(1)]);
    assert_eq!(lines_with(&user, OUT, "session"), lines_with(&user, IN, "session"));
    user.replaying(OUT)
        .call("list_modules", json!({}))
        .exits(0)
        .says("recording stopped during POST /api/3/comments");
}

#[test]
fn pruning_picks_unused_calls_failed_calls_and_targets() {
    let (_soar, user) = recording_soar();
    let lab = Lab::start(FortiGate::company());
    let user = user.fortigate(&lab);
    let missing = ("get_record", json!({"module": "alerts", "ref": "00000000-0000-4000-8000-000000000000"}));
    user.script(&[("list_targets", json!({})), ("list_vips", json!({})), missing, comments()]).exits(1);

    rewritten(&user, "prune", &["--failed"]);
    assert_eq!(tools(&user, OUT), ["list_targets", "list_vips", "search_records"]);
    rewritten(&user, "prune", &["--target", "lab"]);
    assert!(!user.decompressed(OUT).contains(&lab.url()) && !tools(&user, OUT).contains(&"list_vips".into()));
    user.replaying(IN).with(&["--state", "state.json"]).call("list_vips", json!({})).ok();
    rewritten(&user, "prune", &["--unused", "state.json"]);
    assert_eq!(tools(&user, OUT), ["list_vips"]);

    for (flags, message) in [
        (["--call", "1-4"], "no call of in.jsonl.zst would be left"),
        (["--call", "9"], "has no call 9"),
        (["--call", "3-1"], "give a number or a range"),
        (["--tool", "list_vip"], "has no call of 'list_vip'"),
        (["--target", "edge"], "has no target 'edge'"),
        (["--unused", "absent.json"], "does not exist"),
    ] {
        cassette(&user, &[&["prune", IN, "-o", "never.zst"], &flags[..]].concat()).exits(2).says(message);
    }
    assert!(!user.path("never.zst").exists());
}

#[test]
fn merged_cassettes_replay_in_order_and_share_their_bodies() {
    let lab = Lab::start(FortiSoar::company());
    let user = User::new().fortisoar(&lab).with(&["--allow", "write"]);
    let first = user.with(&["--record", "a.zst"]).script(&[comment("one"), comments()]).exits(0).lines();
    let second = user.with(&["--record", "b.zst"]).script(&[comment("two"), comments()]).exits(0).lines();

    cassette(&user, &["merge", "a.zst", "b.zst", "-o", OUT]).exits(0).says("replay only after those writes");
    user.run(&["verify", OUT]).exits(0);
    let calls = [comment("one"), comments(), comment("two"), comments()];
    assert_eq!(answers(&user, OUT, &calls), [first, second].concat());
    let bodies = |file| lines_with(&user, file, "body").len();
    assert!(bodies(OUT) < bodies("a.zst") + bodies("b.zst"));

    let other = Lab::start(FortiSoar::company());
    user.clone().fortisoar(&other).with(&["--record", "c.zst"]).script(&[comments()]).exits(0);
    cassette(&user, &["merge", "a.zst", "c.zst", "-o", "never.zst"]).exits(2).says("their answers would mix");
}

#[test]
fn no_command_overwrites_unasked_or_writes_over_its_input() {
    let (_lab, user) = recording_soar();
    user.script(&[comments(), ("list_modules", json!({}))]).exits(0);
    let before = user.read(IN);
    user.write("notes.txt", "mine");
    std::fs::hard_link(user.path(IN), user.path("link.zst")).unwrap();
    let commands: [&[&str]; 6] =
        [&["prune", "--call", "1"], &["merge", IN], &["mask"], &["anonymize"], &["export"], &["import"]];
    for command in commands {
        let to = |flags: &[&str]| cassette(&user, &[command, &[IN, "-o"], flags].concat()).exits(2);
        to(&["notes.txt"]).says("add --force");
        to(&["link.zst", "--force"]).says("is also an input");
        to(&[".", "--force"]).says("is not a plain file");
    }
    cassette(&user, &["anonymize", IN, "-o", OUT, "--mapping", "./out.jsonl.zst"])
        .exits(2)
        .says("name one file");
    assert!(user.read(IN) == before && user.read("notes.txt") == b"mine" && !user.path(OUT).exists());
}
