//! `kill -9` at random moments: while starting, repairing, calling, writing and sealing.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use fastrand::Rng;
use fortitape_lab::{Lab, Reply, Request, fortisoar::FortiSoar};
use serde_json::{Value, json};

use crate::{each_seed, number_in, support::User};

const CASSETTE: &str = "c.jsonl.zst";
const KILLS_OF_ONE_CASSETTE: u64 = 10;

type Call = (&'static str, Value);

/// No two replies are alike, so that no call can be answered from another's recording.
fn restless_firewall() -> Lab {
    let count = AtomicU64::new(0);
    Lab::start(move |_: &Request| {
        let mut random = Rng::with_seed(count.fetch_add(1, Ordering::SeqCst));
        let row =
            json!({"ip": "192.0.2.1", "mac": "00:00:5e:00:53:01", "interface": random.u64(..).to_string()});
        let padding: Vec<u64> = (0..random.usize(..3000)).map(|_| random.u64(..)).collect();
        Reply::json(200, &json!({"results": [row], "vdom": "root", "padding": padding}))
    })
}

fn script(user: &User, run: u64) -> Vec<Call> {
    let call = |step: u64| match step % 4 {
        0 => (
            "create_record",
            json!({"module": "incidents", "data": {"name": format!("run {run} step {step}.")}}),
        ),
        _ => ("get_arp_table", json!({"limit": 20 * run + step})),
    };
    let calls: Vec<Call> = (1..=12).map(call).collect();
    let line = |(tool, arguments): &Call| format!("{}\n", json!({"tool": tool, "arguments": arguments}));
    user.write("calls.jsonl", calls.iter().map(line).collect::<String>());
    calls
}

/// Gives how many calls each killed recorder had answered.
fn kill_and_resume(seed: u64) -> Vec<usize> {
    let mut random = Rng::with_seed(seed);
    let soar = FortiSoar::company();
    let labs = (restless_firewall(), Lab::start(soar.clone()));
    let user = User::new().fortigate(&labs.0).fortisoar(&labs.1);
    let (mut calls, mut answers, mut killed) = (Vec::new(), String::new(), Vec::new());
    let mut usual_length = None;
    for run in 0..49 {
        let planned = script(&user, run);
        let began = Instant::now();
        let words = ["run", "calls.jsonl", "--allow", "write", "--record", CASSETTE];
        let mut recorder =
            user.command(&words).stdout(std::fs::File::create(user.path("out")).unwrap()).spawn().unwrap();
        if let Some(length) = usual_length {
            std::thread::sleep(std::time::Duration::mul_f64(length, random.f64()));
            recorder.kill().unwrap();
        }
        let ended = recorder.wait_with_output().unwrap();
        let printed = String::from_utf8(user.read("out")).unwrap();
        let whole_lines = &printed[..printed.rfind('\n').map_or(0, |end| end + 1)];
        match ended.status.code() {
            None => killed.push(whole_lines.lines().count()),
            Some(0) => {
                usual_length = Some(usual_length.map_or(began.elapsed(), |length| length.mul_f64(0.9)))
            }
            Some(_) => panic!("{ended:?}"),
        }
        calls.extend(planned.into_iter().take(whole_lines.lines().count()));
        answers += whole_lines;

        assert_eq!(user.replaying(CASSETTE).script(&calls).exits(0).stdout, answers);
        let stored = user.decompressed(CASSETTE);
        let is_noted = |name: &str| stored.contains(name);
        assert!(soar.writes().iter().all(|write| is_noted(write.body["name"].as_str().unwrap())));
        if killed.len() as u64 == KILLS_OF_ONE_CASSETTE {
            return killed;
        }
    }
    panic!("the recorder always ended before it was killed")
}

#[test]
fn whenever_a_recorder_is_killed_every_answer_replays_and_every_write_is_noted() {
    let killed =
        each_seed(number_in("FORTITAPE_KILLS", 20).div_ceil(KILLS_OF_ONE_CASSETTE), kill_and_resume).concat();
    let by_answers: Vec<usize> =
        (0..=12).map(|answers| killed.iter().filter(|it| **it == answers).count()).collect();
    eprintln!("{} kills; after 0 to 12 answers: {by_answers:?}", killed.len());
}
