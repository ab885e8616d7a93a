use super::{CASSETTE, NOT_RECORDED, counting, firewall_user, proxy, recorded, serve, server::Got};

#[test]
fn malformed_and_oversized_requests_are_refused_and_the_server_goes_on() {
    let lab = counting();
    let long = |kilobytes: usize| "a".repeat(kilobytes << 10);
    let end = "Connection: close\r\n\r\n";
    for server in [serve(&recorded(&["GET /a"]), &[]), proxy(&firewall_user(&lab), &["--allow", "write"])] {
        let _stalled = server.raw(b"POST /a HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf");
        for (request, status, text) in [
            ("not http at all\r\n\r\n".to_owned(), 400, ""),
            (format!("GET /{} HTTP/1.1\r\n{end}", long(70)), 414, ""),
            (format!("GET /a HTTP/1.1\r\nX-Long: {}\r\n{end}", long(1000)), 431, ""),
            (format!("POST /a HTTP/1.1\r\nContent-Length: -1\r\n{end}"), 400, ""),
            (format!("POST /a HTTP/1.1\r\nContent-Length: 99999999999\r\n{end}"), 413, "64 MiB"),
            (format!("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n{end}zz\r\n"), 400, "chunks"),
            (format!("POST /a HTTP/1.1\r\nContent-Encoding: gzip\r\n{end}"), 415, "compressing"),
            (format!("GET /a?name=%FF HTTP/1.1\r\n{end}"), 400, "UTF-8"),
            (format!("GET {}/a HTTP/1.1\r\n{end}", lab.url()), 400, "no forward proxy"),
            (format!("CONNECT {} HTTP/1.1\r\n{end}", lab.address()), 400, "no forward proxy"),
            (format!("RECALL /a HTTP/1.1\r\n{end}"), 405, ""),
            (
                format!("GET /a HTTP/1.1\r\nHost: rebound.example.net\r\n{end}"),
                400,
                "--name rebound.example.net",
            ),
        ] {
            Got::read(server.raw(request.as_bytes())).is(status, text);
        }
        assert!(lab.requests().is_empty());
        server.get("/a").is(200, "1");
        server.stop().exits(0);
    }
}

#[test]
fn deep_or_endless_bodies_are_a_miss_or_too_large() {
    let server = serve(&recorded(&["POST /a"]), &["--name", "fw.example.com"]);
    server.send("POST /a", &[], "[".repeat(200_000)).is(NOT_RECORDED, "");
    let chunk = format!("100000\r\n{}\r\n", "a".repeat(1 << 20));
    let head = "POST /a HTTP/1.1\r\nHost: fw.example.com\r\nTransfer-Encoding: chunked\r\n\r\n";
    Got::read(server.raw(format!("{head}{}", chunk.repeat(65)).as_bytes())).is(413, "64 MiB");
    assert_eq!(server.numbers(&["POST /a"]), [1]);
}

#[test]
fn a_flood_of_misses_cannot_fill_the_pipe_of_stderr() {
    let server = serve(&recorded(&["GET /a"]), &[]);
    for _ in 0..100 {
        server.get(&format!("/{}", "b".repeat(5000))).is(NOT_RECORDED, "");
    }
    server.stop().exits(3).says("100 request(s)");
}

#[test]
fn bad_files_and_flags_are_named_and_nothing_is_overwritten() {
    let user = recorded(&["GET /a"]);
    let cassette = user.read(CASSETTE);
    user.run(&["serve", CASSETTE, "--tls", "--cert", CASSETTE]).exits(2).says("holds something else");
    user.run(&["serve", CASSETTE, "--fault", "503,times=many"]).exits(2).says("times=N");
    user.run(&["serve", "absent"]).exits(2).says("cannot read");
    user.write("pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    user.run(&["serve", "pointer"]).exits(2).says("git lfs pull");
    for _ in 0..2 {
        serve(&user, &["--tls", "--cert", "ca.pem"]).stop().exits(0).says("listening: https://127.0.0.1:");
    }
    assert_eq!(user.read(CASSETTE), cassette);
}
