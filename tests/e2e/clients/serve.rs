use std::{io::Read, time::Duration};

use fortitape_lab::{
    Lab, Reply, Request,
    fortigate::FortiGate,
    fortisoar::{self, FortiSoar},
};
use proptest::{collection::vec, proptest};
use serde_json::json;

use super::{CASSETTE, NOT_RECORDED, counting, firewall_user, proxy, recorded, serve, soar_user};
use crate::support::{User, seeded};

const MISS: u64 = NOT_RECORDED as u64;
const JSON: &[&str] = &["Content-Type: application/json"];

#[test]
fn a_poll_advances_then_holds_and_can_be_skipped_or_reset() {
    let user = recorded(&["GET /run", "GET /other", "GET /run", "GET /run"]);
    let server = serve(&user, &[]);
    assert_eq!(server.numbers(&["GET /run"; 6]), [1, 3, 4, 4, 4, 4]);
    server.send("POST /_fortitape/reset", &[], "").is(200, "");
    assert_eq!(server.numbers(&["GET /run"; 2]), [1, 3]);
    server.stop().exits(0);
    assert_eq!(serve(&user, &["--skip-polls"]).numbers(&["GET /run"; 2]), [4, 4]);
}

#[test]
fn a_read_never_crosses_a_write_and_a_write_replays_once() {
    let server = serve(&recorded(&["GET /a", "GET /before", "PUT /a", "GET /a", "GET /after"]), &[]);
    assert_eq!(server.numbers(&["GET /a", "GET /a", "GET /a", "GET /before"]), [1, 1, 1, 2]);
    server.get("/after").is(NOT_RECORDED, "only after the write PUT /a");
    assert_eq!(server.get("/_fortitape/status").json()["writes_left"], 1);
    assert_eq!(
        server.numbers(&["PUT /a", "GET /a", "GET /after", "GET /before", "PUT /a"]),
        [3, 4, 5, MISS, MISS]
    );

    let report = server.send("POST /_fortitape/reset", &[], "").json();
    assert_eq!((&report["misses"], &report["writes_left"]), (&json!(3), &json!(0)));
    assert_eq!(server.get("/_fortitape/status").json()["misses"], 0);
    assert_eq!(server.numbers(&["GET /a", "PUT /a", "GET /a"]), [1, 3, 4]);
    server.stop().exits(3).says("3 request(s) were not recorded");
}

proptest! {
    #![proptest_config(seeded(6))]
    #[test]
    fn any_session_replays_as_it_went_again_and_again(steps in vec(0..5usize, 1..40)) {
        let requests: Vec<&str> = steps.iter().map(|step| ["GET /a", "GET /a", "GET /b", "PUT /a", "POST /b"][*step]).collect();
        let server = serve(&recorded(&requests), &[]);
        for _ in 0..2 {
            assert_eq!(server.numbers(&requests), (1..=requests.len() as u64).collect::<Vec<_>>());
            server.send("POST /_fortitape/reset", &[], "");
        }
    }
}

#[test]
fn eight_clients_record_at_once_and_replay_in_another_order() {
    let lab = Lab::start(|request: &Request| Reply::text(200, request.path.repeat(200)));
    let user = firewall_user(&lab);
    let all_at_once = |server: &super::Server, order: fn(usize) -> usize| {
        std::thread::scope(|scope| {
            for client in 0..8 {
                scope.spawn(move || {
                    for path in (0..100).map(|call| format!("/row/{}", order(client * 100 + call))) {
                        assert_eq!(server.get(&path).text(), path.repeat(200));
                    }
                });
            }
        })
    };
    let proxy = proxy(&user, &[]);
    all_at_once(&proxy, |call| call);
    user.run(&["proxy", "--record", CASSETTE]).exits(2).says("another fortitape is recording");
    proxy.stop().exits(0);
    all_at_once(&serve(&user, &[]), |call| call * 337 % 800);
}

#[test]
fn another_spelling_hits_and_another_request_misses_naming_the_difference() {
    let upload = |boundary: &str, content: &str| {
        let part = "Content-Disposition: form-data; name=\"file\"; filename=\"a.txt\"";
        let body = format!("--{boundary}\r\n{part}\r\n\r\n{content}\r\n--{boundary}--\r\n");
        (format!("Content-Type: multipart/form-data; boundary={boundary}"), body)
    };
    let lab = counting();
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &["--allow", "write"]);
    proxy.get("/net%2F24?$limit=5&b=2");
    proxy.send("POST /query", JSON, r#"{"filters":[1],"sort":["a","b"]}"#);
    let (header, body) = upload("first", "content");
    proxy.send("POST /upload", &[&header], body);
    proxy.stop().exits(0);

    let server = serve(&user, &[]);
    server.get("/net%2f24?b=2&%24limit=5").is(200, "1");
    let miss = server.get("/net%2F24?$limit=6&b=2").is(NOT_RECORDED, "GET /net%2F24?$limit=5&b=2");
    assert_eq!(miss.headers("x-fortitape"), ["NotRecorded"]);
    server
        .send("POST /query", JSON, r#"{"filters":[1,2],"sort":["a","b"]}"#)
        .is(NOT_RECORDED, "body.filters.1");
    server.send("POST /query", JSON, r#"{"filters":[1],"sort":["b","a"]}"#).is(NOT_RECORDED, "body.sort.0");
    server.send("POST /query", JSON, r#"{"sort": ["a","b"], "filters": [1]}"#).is(200, "2");
    for (content, status, text) in [("contenu", NOT_RECORDED, "parts.0.content"), ("content", 200, "3")] {
        let (header, body) = upload("second", content);
        server.send("POST /upload", &[&header], body).is(status, text);
    }
    server.stop().exits(3).says("query.$limit is \"6\"");
}

#[test]
fn any_bytes_an_empty_reply_and_repeated_headers_come_back() {
    let bytes: Vec<u8> = (0..=255).collect();
    let sent = bytes.clone();
    let lab = Lab::start(move |request: &Request| match request.path.as_str() {
        "/bytes" => Reply::new(200, "application/octet-stream", sent.clone()),
        _ => Reply::empty(204)
            .with_header("Set-Cookie", "b=one; Path=/; Secure")
            .with_header("Set-Cookie", "a=two"),
    });
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &[]);
    assert_eq!(proxy.get("/bytes").body, bytes);
    assert_eq!(proxy.get("/empty").headers("set-cookie"), ["b=one; Path=/", "a=two"]);
    proxy.stop().exits(0);

    let server = serve(&user, &[]);
    assert_eq!(server.get("/bytes").body, bytes);
    let empty = server.get("/empty").is(204, "");
    assert!(empty.body.is_empty());
    let cookies: Vec<&str> = empty.headers("set-cookie").iter().map(|line| &line[..10]).collect();
    assert_eq!(cookies, ["b=[secret:", "a=[secret:"]);
}

#[test]
fn links_to_the_appliance_lead_to_the_server_and_no_redirect_is_followed() {
    let elsewhere = counting();
    let other = format!("{}/trap", elsewhere.url());
    let away = other.clone();
    let lab = Lab::start(move |request: &Request| {
        let own = format!("http://{}/next", request.header("host").unwrap());
        match request.path.as_str() {
            "/own" => Reply::json(302, &json!({"next": own})).with_header("Location", &own),
            "/away" => Reply::empty(302).with_header("Location", &away),
            _ => Reply::text(200, "found"),
        }
    });
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &[]);
    let live = proxy.get("/own").is(302, &lab.url());
    assert_eq!(live.headers("location"), [format!("{}/next", proxy.url())]);
    assert_eq!(proxy.send("GET /away", &["Authorization: Bearer abc"], "").headers("location"), [&other]);
    proxy.get(&format!("/search?link={}/next", lab.url()));
    proxy.stop().exits(0);

    let server = serve(&user, &[]);
    let (replayed, next) = (server.get("/own"), format!("{}/next", server.url()));
    assert_eq!((replayed.headers("location"), replayed.json()), (vec![next.as_str()], json!({"next": next})));
    server.get(&format!("/search?link={next}")).is(200, "found");
    assert_eq!(server.get("/away").headers("location"), [&other]);
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn faults_strike_as_often_as_asked_and_use_up_no_recording() {
    let user = recorded(&["GET /a", "GET /a", "PUT /b"]);
    let server = serve(&user, &["--fault", "503,times=2,after=1", "--fault", "429,path=/b"]);
    server.send("POST /logincheck", &[], "").is(200, "1");
    assert_eq!(
        server.numbers(&["GET /a", "GET /a", "GET /a", "GET /a", "PUT /b", "PUT /b"]),
        [1, 503, 503, 2, 429, 3]
    );
    server.stop().exits(0);

    let server = serve(&user, &[]);
    server.send("POST /_fortitape/reset?fault=expired-login", &[], "");
    assert_eq!(server.numbers(&["GET /a", "GET /a"]), [401, 1]);
    server.send("POST /_fortitape/reset?fault=404", &[], "").is(400, "no fault");
    server.send("POST /_fortitape/reset?fault=timeout,times=all,path=/b", &[], "");
    let mut waiting = server.begin("PUT /b", &[], b"");
    waiting.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(waiting.read(&mut [0]).is_err());
    assert_eq!(server.numbers(&["GET /a"]), [1]);
    server.stop().exits(0);
}

#[test]
fn the_recorded_latency_is_replayed_on_request() {
    let lab = counting();
    let delay = Duration::from_millis(400);
    lab.set_faults(move |_| Some(fortitape_lab::Fault::Delay(delay)));
    let user = firewall_user(&lab);
    proxy(&user, &[]).get("/slow").is(200, "1");
    let server = serve(&user, &["--latency"]);
    let sent = std::time::Instant::now();
    server.get("/slow").is(200, "1");
    assert!(sent.elapsed() >= delay);
}

#[test]
fn our_own_tools_sign_in_to_it_and_get_what_they_recorded() {
    let (firewall, soar) = (Lab::start(FortiGate::company()), Lab::start(FortiSoar::company()));
    let user = User::new().fortigate(&firewall).fortisoar(&soar).with(&["--allow", "write"]);
    let policies = [("list_policies", json!({}))];
    let wait = [
        ("create_record", json!({"module": "alerts", "data": {"name": "Served"}})),
        ("wait_for_playbook_run", json!({"playbook": "Enrich New Alert", "poll_interval": 0.01})),
    ];
    let recorder = user.with(&["--record", CASSETTE]);
    let [listed, waited] = [&policies[..], &wait].map(|calls| recorder.script(calls).exits(0).stdout);
    let polls = |lab: &Lab| lab.requests().iter().filter(|it| it.path == "/api/wf/api/workflows/").count();
    assert!(polls(&soar) > 1);
    user.run(&["serve", CASSETTE]).exits(2).says("--instance: lab (FortiGate), default (FortiSOAR)");
    user.run(&["serve", CASSETTE, "--instance", "other"]).exits(2).says("no instance 'other'");

    let server = serve(&user, &["--instance", "lab"]);
    let client = user.clone().env("FORTIGATE_HOST", &server.url()).env("FORTIGATE_TOKEN", "");
    let client = client.env("FORTIGATE_USERNAME", "anyone").env("FORTIGATE_PASSWORD", "anything");
    assert_eq!(client.script(&policies).exits(0).stdout, listed);
    server.get("/api/v2/cmdb/firewall/policy").is(200, r#""vdom":"root""#);
    server.get("/api/v2/cmdb/firewall/policy?global=1").is(NOT_RECORDED, "");
    server.send("POST /api/v2/authentication", JSON, "{}").is(200, "LOGIN_SUCCESS");
    assert!(server.get("/api/v2/monitor/system/status").is(200, "no answer").json().is_null());

    let server = serve(&user, &["--instance", "default", "--fault", "expired-login,after=2"]);
    let client = user.clone().env("FSR_BASE_URL", &server.url()).env("FSR_API_KEY", "");
    let client = client.env("FSR_USERNAME", "anyone").env("FSR_PASSWORD", "anything");
    assert_eq!(client.script(&wait).exits(0).stdout, waited);
    server.stop().exits(0);
}

#[test]
fn a_snapshot_is_simulated_and_a_reset_undoes_its_writes() {
    let lab = Lab::start(FortiSoar::company());
    let user = soar_user(&lab).env("FSR_API_KEY", fortisoar::API_KEY);
    user.run(&["snapshot", CASSETTE]).exits(0);
    let (create, find) = (r#"{"name":"Invented"}"#, "/api/3/alerts?name=Invented");
    serve(&user, &[]).send("POST /api/3/alerts", JSON, create).is(NOT_RECORDED, "");

    let server = serve(&user, &["--simulate"]);
    let found = || server.get(find).is(200, "").json()["hydra:totalItems"].clone();
    assert_eq!([found(), found()], [0, 0]);
    assert_eq!(
        server.send("POST /api/3/alerts", JSON, create).is(201, "").headers("x-fortitape"),
        ["simulated"]
    );
    assert_eq!(found(), 1);
    server.send("POST /_fortitape/reset", &[], "");
    assert_eq!(found(), 0);
}
