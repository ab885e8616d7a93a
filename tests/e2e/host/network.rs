use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::atomic::{AtomicUsize, Ordering},
};

use fortitape_lab::{Certificate, Fault, Options, Reply};

use super::*;

fn https(certificate: Certificate) -> (Lab, User) {
    let lab = Lab::start_https(FortiGate::company(), certificate);
    let user = User::new().fortigate(&lab);
    (lab, user)
}

fn try_arp(user: User) -> crate::support::Ran {
    user.call(arp().0, arp().1)
}

#[test]
fn a_factory_certificate_is_refused_with_the_fingerprint_that_then_works_as_a_pin() {
    let (lab, user) = https(Certificate::factory());
    let message = try_arp(user.clone()).message("SSLError");
    let fingerprint = message.split([' ', '.']).find(|word| word.len() == 64).unwrap();
    assert!(
        try_arp(user.clone().env("FORTIGATE_PIN_SHA256", &"0".repeat(64)))
            .message("SSLError")
            .contains("does not match the pin")
    );
    assert!(lab.requests().is_empty(), "the token was sent");

    let as_openssl_prints: Vec<String> =
        fingerprint.as_bytes().chunks(2).map(|pair| String::from_utf8_lossy(pair).to_uppercase()).collect();
    for pin in [fingerprint, &format!("sha256 Fingerprint={}", as_openssl_prints.join(":"))] {
        try_arp(user.clone().env("FORTIGATE_PIN_SHA256", pin)).ok();
    }
}

#[test]
fn a_ca_file_trusts_its_certificates_and_no_others() {
    let (lab, user) = https(Certificate::issued_by_lab_ca());
    user.write("ca.pem", &lab.certificate().unwrap().ca_pem);
    user.write("other.pem", Certificate::issued_by_lab_ca().ca_pem);
    try_arp(user.clone().env("FORTIGATE_CA_FILE", "ca.pem")).ok();
    try_arp(user.clone().env("FORTIGATE_VERIFY_SSL", "./ca.pem")).ok();
    try_arp(user.clone().env("FORTIGATE_CA_FILE", "other.pem")).error("SSLError");

    let (lab, user) = https(Certificate::issued_for(&["other.example.com"]));
    user.write("ca.pem", &lab.certificate().unwrap().ca_pem);
    assert!(
        try_arp(user.env("FORTIGATE_CA_FILE", "ca.pem")).message("SSLError").contains("not valid for name")
    );
}

#[test]
fn only_a_plain_no_turns_verification_off() {
    let (lab, user) = https(Certificate::factory());
    let verify = |value: &str| try_arp(user.clone().env("FORTIGATE_VERIFY_SSL", value));
    verify("flase").exits(2).says("FORTIGATE_VERIFY_SSL is 'flase'");
    verify("missing/lab-ca.pem").exits(2).says("lab-ca.pem");
    verify(" ").error("SSLError");
    assert!(lab.requests().is_empty());
    verify("No").ok();
}

#[test]
fn tls_to_a_plain_port_and_a_closed_port_are_named() {
    let (_, lab, user) = firewall();
    let secure = user.clone().env("FORTIGATE_HOST", &lab.address().to_string());
    assert!(try_arp(secure).message("SSLError").contains("http://"));
    lab.set_faults(|_| Some(Fault::Hang));
    assert!(try_arp(user.clone().env("FORTIGATE_TIMEOUT", "1")).message("TimeoutError").contains("1 s"));
    drop(lab);
    assert!(try_arp(user).message("ConnectionError").contains("Could not connect"));
}

#[test]
fn a_redirect_is_not_followed() {
    let (_, lab, user) = firewall();
    let elsewhere = Lab::start(FortiGate::company());
    let location = format!("{}/api/v2/cmdb/firewall/policy", elsewhere.url());
    lab.set_faults(move |_| Some(Fault::Reply(Reply::empty(302).with_header("location", &location))));
    assert!(user.call("list_policies", json!({})).exits(1).stdout.contains("302"));
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_read_is_tried_again_after_a_passing_fault_and_only_its_answer_is_recorded() {
    let (_, lab, user) = firewall();
    let tries = AtomicUsize::new(0);
    lab.set_faults(move |_| {
        [Some(Fault::status(503)), Some(Fault::DropBefore), None][tries.fetch_add(1, Ordering::SeqCst).min(2)]
            .clone()
    });
    assert_eq!(try_arp(user.with(RECORD)).ok()["source_status"], "ok");
    assert_eq!(paths(&lab).len(), 3);
    assert!(!user.decompressed(CASSETTE).contains("\"status\":503"));
}

#[test]
fn at_most_eight_requests_go_at_once() {
    let lab = Lab::start_with(
        FortiGate::company(),
        Options { latency: Duration::from_millis(60), ..Options::default() },
    )
    .unwrap();
    let mut mcp = User::new().fortigate(&lab).mcp();
    for _ in 0..4 {
        mcp.send("tools/call", json!({"name": "find_references", "arguments": {"object_name": "all"}}));
    }
    for _ in 0..4 {
        assert_eq!(mcp.receive()["result"]["structuredContent"]["verdict"], "referenced");
    }
    assert!((2..=8).contains(&lab.peak_concurrency()), "{}", lab.peak_concurrency());
}

#[test]
fn a_reply_that_announces_over_128_mib_is_refused() {
    let (_, lab, user) = firewall();
    lab.set_faults(|_| Some(Fault::Reply(Reply::new(200, "application/json", vec![b' '; 129 << 20]))));
    assert!(user.call("list_vips", json!({})).message("LimitExceeded").contains("128 MiB"));
}

#[test]
fn a_proxy_is_used_unless_excepted_and_never_in_replay() {
    let (lab, user) = https(Certificate::factory());
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
    let user = user.env("FORTIGATE_VERIFY_SSL", "false").env("HTTPS_PROXY", &proxy_url);

    std::thread::scope(|scope| {
        let call = scope.spawn(|| try_arp(user.clone()).ok());
        let (mut client, _) = proxy.accept().unwrap();
        let head: Vec<String> =
            BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert_eq!(head[0], format!("CONNECT {} HTTP/1.1", lab.address()));
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let mut appliance = std::net::TcpStream::connect(lab.address()).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), appliance.try_clone().unwrap());
        scope.spawn(move || {
            let _ = std::io::copy(&mut from, &mut to);
            to.shutdown(std::net::Shutdown::Both)
        });
        let _ = std::io::copy(&mut appliance, &mut client);
        call.join().unwrap();
    });

    try_arp(user.clone().env("NO_PROXY", "127.0.0.1").with(RECORD)).ok();
    let connections = lab.connections();
    try_arp(user.with(&["--replay", CASSETTE])).ok();
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err(), "the proxy was contacted again");
    assert_eq!(lab.connections(), connections);
}
