use std::{
    io::{BufRead, BufReader},
    process::Command,
};

use fortitape::{Options, Record, Safety, Toolbox, settings::Settings};
use fortitape_lab::{Fault, Reply, fortisoar};

use super::*;

fn numbered_calls(count: usize) -> Vec<(&'static str, Value)> {
    (0..count).map(|number| ("get_arp_table", json!({"limit": number + 1}))).collect()
}

fn write_script(user: &User, calls: &[(&str, Value)]) {
    let lines =
        calls.iter().map(|(tool, arguments)| format!("{}\n", json!({"tool": tool, "arguments": arguments})));
    user.write("calls.jsonl", lines.collect::<String>());
}

/// Every reply is different and does not compress, so that no call can be answered from another's.
fn vary_replies(lab: &Lab, padding: usize) {
    use std::hash::BuildHasher;
    let noise = std::hash::RandomState::new();
    let count = std::sync::atomic::AtomicUsize::new(0);
    lab.set_faults(move |_| {
        let number = count.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        let padding: Vec<u64> = (0..padding).map(|word| noise.hash_one((number, word))).collect();
        let row =
            json!({"ip": "192.0.2.1", "mac": "00:00:5e:00:53:01", "interface": format!("port{number}")});
        Some(Fault::Reply(Reply::json(200, &json!({"results": [row], "vdom": "root", "padding": padding}))))
    });
}

#[test]
fn after_kill_9_every_answered_call_replays_and_the_cassette_can_be_added_to() {
    let (_, lab, user) = firewall();
    vary_replies(&lab, 0);
    let calls = numbered_calls(900);
    write_script(&user, &calls);
    for kill_after in [1, 7, 40] {
        let cassette = format!("killed-{kill_after}.jsonl.zst");
        let mut recorder = user.command(&["run", "calls.jsonl", "--record", &cassette]).spawn().unwrap();
        let mut lines = BufReader::new(recorder.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut answered: Vec<String> = lines.by_ref().take(kill_after).collect();
        recorder.kill().unwrap();
        recorder.wait().unwrap();
        answered.extend(lines);

        let replay = || user.replaying(&cassette).script(&calls[..answered.len()]).exits(0);
        assert_eq!(replay().says("is not sealed").stdout.lines().collect::<Vec<_>>(), answered);
        user.with(&["--record", &cassette])
            .call("list_targets", json!({}))
            .says("its intact part was kept")
            .ok();
        let replayed = replay();
        assert_eq!(
            (replayed.stdout.lines().collect::<Vec<_>>(), replayed.stderr.as_str()),
            (answered.iter().map(String::as_str).collect(), "")
        );
    }
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_calls_fail_and_those_that_returned_replay() {
    let (_, lab, user) = firewall();
    vary_replies(&lab, 30_000);
    let calls = numbered_calls(40);
    write_script(&user, &calls);
    // A limit on the size of files gives the same failing writes as a full disk.
    let mut limited = Command::new("/bin/sh");
    let fortitape = user.command(&[]);
    limited
        .args(["-c", r#"trap '' XFSZ; ulimit -f 6000; exec "$0" run calls.jsonl --record c.jsonl.zst"#])
        .arg(fortitape.get_program());
    limited
        .current_dir(user.path(""))
        .env_clear()
        .envs(fortitape.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = crate::support::Ran::from(limited.output().unwrap()).exits(1).says("Nothing was sent");

    let answered: Vec<&str> = ran.stdout.lines().take_while(|line| !line.contains("HostError")).collect();
    assert!((1..40).contains(&answered.len()), "{ran:?}");
    assert_eq!(
        user.replaying(CASSETTE).script(&calls[..answered.len()]).exits(0).stdout.lines().collect::<Vec<_>>(),
        answered
    );
}

#[test]
fn eight_clients_record_at_once_and_all_800_calls_replay_shuffled() {
    let (_, lab, user) = soar();
    let variables = [("FSR_BASE_URL", lab.url().as_str()), ("FSR_API_KEY", fortisoar::API_KEY)]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let options = Options { allow: Some(Safety::Write), ..Options::default() };
    let record = Some(Record::Append(user.path(CASSETTE)));
    let live = Toolbox::live(Settings::from_variables(&variables.into()).unwrap(), record, options).unwrap();
    let call = |toolbox: &Toolbox, number: usize| match number % 10 {
        0 => toolbox
            .call(
                "create_record",
                json!({"module": "incidents", "data": {"name": format!("number {number}")}}),
            )
            .unwrap(),
        _ => toolbox
            .call("resolve_picklist", json!({"picklist": "Severity", "value": format!("value {number}")}))
            .unwrap(),
    };
    let by_eight_clients = |toolbox: &Toolbox, order: &[usize]| {
        let mut results: Vec<(usize, Value)> = std::thread::scope(|scope| {
            let clients: Vec<_> = (order.chunks(100))
                .map(|share| {
                    scope.spawn(move || {
                        share.iter().map(|&number| (number, call(toolbox, number))).collect::<Vec<_>>()
                    })
                })
                .collect();
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        results.sort_by_key(|(number, _)| *number);
        results
    };
    let recorded = by_eight_clients(&live, &(0..800).collect::<Vec<_>>());
    user.with(RECORD).call("list_modules", json!({})).exits(2).says("another fortitape is recording");
    live.close(true).unwrap();
    drop(lab);

    let shuffled: Vec<usize> = (0..800).map(|number| number * 337 % 800).collect();
    assert_eq!(
        by_eight_clients(&Toolbox::replay(&[user.path(CASSETTE)], Options::default()).unwrap(), &shuffled),
        recorded
    );
}

#[test]
fn a_good_cassette_is_untouched_while_the_appliance_answers_401() {
    let (_, lab, user) = firewall();
    user.with(RECORD).script(&[arp()]).exits(0);
    let good = user.read(CASSETTE);
    lab.set_faults(|_| Some(Fault::status(401)));
    user.with(RECORD).script(&[arp()]).exits(1).says("were not recorded");
    user.with(&["--rerecord", CASSETTE])
        .script(&[("list_targets", json!({})), arp()])
        .exits(1)
        .says("is unchanged");
    let mut mcp = user.with(&["--rerecord", CASSETTE]).mcp();
    mcp.call(arp().0, arp().1);
    mcp.close().says("is unchanged");
    assert_eq!(user.read(CASSETTE), good);

    lab.clear_faults();
    user.with(&["--rerecord", CASSETTE]).call("list_vips", json!({})).ok();
    user.replaying(CASSETTE).call(arp().0, arp().1).exits(3);
    assert!(!user.path("c.jsonl.zst.new").exists());
}

#[test]
fn a_file_that_is_not_a_cassette_is_never_written_to() {
    let (_, _lab, user) = firewall();
    user.write("notes.txt", "my notes");
    for flag in ["--record", "--rerecord"] {
        user.with(&[flag, "notes.txt"]).call(arp().0, arp().1).exits(2).says("notes.txt is not a cassette");
    }
    assert_eq!(user.read("notes.txt"), b"my notes");
}

#[test]
fn one_alias_cannot_stand_for_two_appliances() {
    let ((_, _first, user), (_, second, _)) = (firewall(), firewall());
    user.with(RECORD).script(&[arp()]).exits(0);
    let moved = user.clone().fortigate(&second);
    moved.with(RECORD).script(&[arp()]).exits(2).says("their answers would mix");
    moved.env("FORTIGATE_NAME", "branch").with(RECORD).script(&[arp()]).exits(0);

    let replaying = user.replaying(CASSETTE);
    assert!(
        replaying.call("get_arp_table", json!({"limit": 1})).message("ValueError").contains("branch, lab")
    );
    assert_eq!(replaying.with(&["--instance", "branch"]).call(arp().0, arp().1).ok()["target"], "branch");
}
