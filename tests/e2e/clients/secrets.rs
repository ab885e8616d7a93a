use fortitape_lab::{
    Fault, Lab, Reply, Request,
    fortigate::{self, FortiGate},
    fortisoar::{self, FortiSoar, secrets},
};
use serde_json::{Value, json};

use super::{CASSETTE, NOT_RECORDED, Server, firewall_user, proxy, serve, soar_user};
use crate::support::User;

const JSON: &str = "Content-Type: application/json";
const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

/// Stops the proxy. None of `secrets` may be in the cassette or on stderr.
#[track_caller]
fn assert_kept_out(user: &User, proxy: Server, secrets: &[&str]) {
    let kept = proxy.stop().stderr + &user.decompressed(CASSETTE);
    for secret in secrets {
        assert!(!kept.contains(secret), "{secret} is in {kept}");
    }
}

#[test]
fn a_credential_is_masked_wherever_it_is_sent_and_echoed_and_any_other_then_matches() {
    let lab = Lab::start(|_: &Request| {
        Reply::json(500, &json!({"raw": "bad p@ss w/rd", "nested": r#"{"x":"p@ss w\/rd"}"#}))
            .with_header("Location", "/login?back=p%40ss%20w%2Frd")
    });
    let send = |server: &Server, password: &str, encoded: &str| {
        let part = format!(
            "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n{password}\r\n--b--\r\n"
        );
        let nested = json!({"outer": json!({"password": password}).to_string()}).to_string();
        [
            server.send("POST /nested", &[JSON], nested),
            server.send("POST /form", &[FORM], format!("name=a&passwd={encoded}")),
            server.send("POST /multipart", &["Content-Type: multipart/form-data; boundary=b"], part),
            server.get(&format!("/query?access_token={encoded}")),
            server.send("GET /header", &[&format!("Authorization: Bearer {password}")], ""),
        ]
    };
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &["--allow", "write"]);
    for live in send(&proxy, "p@ss w/rd", "p%40ss+w%2Frd") {
        live.is(500, "bad p@ss w/rd");
    }
    proxy.send("DELETE /refused?access_token=p%40ss+w%2Frd", &[], "").is(403, "");
    assert_kept_out(&user, proxy, &["p@ss", "p%40ss", "access_token"]);

    let server = serve(&user, &[]);
    for replayed in send(&server, "another", "another") {
        replayed.is(500, "bad [secret:");
    }
    let miss = server.send("POST /form", &[FORM], "name=b&passwd=hunter22").is(NOT_RECORDED, "body.name");
    assert!(!(miss.text() + &server.stop().stderr).contains("hunter22"));
}

#[test]
fn a_gzipped_reply_is_masked_and_one_that_cannot_be_is_not_stored() {
    let lab = Lab::start(|request: &Request| {
        let reply = Reply::json(200, &json!({"psksecret": "hunter22"}));
        match request.path.as_str() {
            "/gzip" => reply.gzipped(),
            "/odd" => Reply::text(200, "hunter22").with_header("Content-Encoding", "br"),
            _ => Reply::text(200, "config system snmp community\n set name hunter22\nend\n"),
        }
    });
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &[]);
    let backup = "/api/v2/monitor/system/config/backup?scope=global";
    for target in ["/gzip", "/odd", backup] {
        proxy.get(target).is(200, "hunter22");
    }
    assert_kept_out(&user, proxy, &["hunter22"]);
    let server = serve(&user, &[]);
    server.get("/gzip").is(200, r#"{"psksecret":"[secret:"#);
    server.get(backup).is(NOT_RECORDED, "holds every secret");
}

#[test]
fn a_password_that_is_a_word_leaves_the_data_alone() {
    let data = json!({"role": "administrator", "name": "admin"});
    let shown = data.clone();
    let lab = Lab::start(move |_: &Request| Reply::json(200, &shown));
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &[]);
    proxy.send("POST /logincheck", &[FORM], "username=root&secretkey=admin");
    proxy.get("/users/admin");
    assert_kept_out(&user, proxy, &["logincheck"]);
    let server = serve(&user, &[]);
    assert_eq!(server.get("/users/admin").json(), data);
    server.get("/users/other").is(NOT_RECORDED, "");
}

#[test]
fn a_fortigate_password_session_leaves_no_trace() {
    let lab = Lab::start(FortiGate::company());
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &[]);
    let client =
        User::new().env("FORTIGATE_HOST", &proxy.url()).env("FORTIGATE_USERNAME", fortigate::USERNAME);
    client.env("FORTIGATE_PASSWORD", fortigate::PASSWORD).call("list_interfaces", json!({})).ok();
    let bearer = format!("Authorization: Bearer {}", fortigate::TOKEN);
    proxy.send("GET /api/v2/cmdb/system.snmp/community", &[&bearer], "").is(200, fortigate::SNMP_COMMUNITY);
    let secrets =
        [fortigate::COOKIE_PREFIX, fortigate::CIPHERTEXT_PREFIX, fortigate::SNMP_COMMUNITY, "p@ss", "p%40ss"];
    assert_kept_out(&user, proxy, &secrets);
}

fn reset_password(account: &str, new_value: &str) -> Value {
    json!({
        "connector": "directory", "version": "1.4.2", "config": "", "operation": "reset_password",
        "params": {"account": account, "new_value": new_value},
    })
}

#[test]
fn fields_that_only_a_schema_calls_passwords_are_masked_though_the_client_never_reads_it() {
    let lab = Lab::start(FortiSoar::company());
    let user = soar_user(&lab);
    let key = format!("Authorization: API-KEY {}", fortisoar::API_KEY);
    let post = |server: &Server, path: &str, body: Value| {
        server.send(&format!("POST {path}"), &[&key, JSON], body.to_string())
    };
    let proxy = proxy(&user, &["--allow", "destructive"]);
    let assets = proxy.send("GET /api/3/assets", &[&key], "");
    assert!(secrets::ALL.iter().any(|secret| assets.text().contains(secret)));
    post(&proxy, "/api/3/assets", json!({"hostname": "new", "consoleCode": "swordfish"}))
        .is(201, "swordfish");
    post(&proxy, "/api/integration/execute/", reset_password("analyst1", "marlin")).is(200, "");
    assert_kept_out(&user, proxy, &[&secrets::ALL[..], &["swordfish", "marlin", "model_metadatas"]].concat());

    let server = serve(&user, &[]);
    post(&server, "/api/3/assets", json!({"hostname": "new", "consoleCode": "other"})).is(201, "[secret:");
    let miss = post(&server, "/api/integration/execute/", reset_password("analyst2", "tuna"));
    assert!(!miss.is(NOT_RECORDED, "body.params.account").text().contains("tuna"));
    post(&server, "/api/integration/execute/", reset_password("analyst1", "tuna")).is(200, "");
    assert!(!server.stop().stderr.contains("tuna"));
}

#[test]
fn without_the_schema_a_record_is_answered_but_not_stored() {
    for status in [503, 403] {
        let lab = Lab::start(FortiSoar::company());
        lab.set_faults(move |request| {
            request.path.contains("model_metadatas").then(|| Fault::status(status))
        });
        let user = soar_user(&lab);
        let key = format!("Authorization: API-KEY {}", fortisoar::API_KEY);
        let proxy = proxy(&user, &["--allow", "write"]);
        let asset = r#"{"hostname":"new","consoleCode":"swordfish"}"#;
        proxy.send("POST /api/3/assets", &["Authorization: API-KEY wrong", JSON], asset).is(401, "");
        proxy.send("POST /api/3/assets", &[&key, JSON], asset).is(201, "swordfish");
        proxy.send("GET /api/3/assets", &[&key], "").is(200, "swordfish");
        lab.set_faults(|request| request.path.contains("staging_model").then(Fault::forbidden));
        proxy.send("GET /api/3/assets?$limit=99", &[&key], "").is(200, "swordfish");
        assert_kept_out(&user, proxy, &[&secrets::ALL[..], &["swordfish"]].concat());
        let server = serve(&user, &[]);
        server.get("/api/3/assets").is(NOT_RECORDED, "");
    }
}

#[test]
fn an_archive_that_holds_a_secret_is_neither_uploaded_nor_stored() {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    let (mut header, code) = (tar::Header::new_gnu(), "password = 'Tr0ub4dor'\n");
    header.set_size(code.len() as u64);
    tar.append_data(&mut header, "c/config.py", code.as_bytes()).unwrap();
    let archive = tar.into_inner().unwrap().finish().unwrap();
    let download = archive.clone();
    let lab = Lab::start(move |_: &Request| Reply::new(200, "application/gzip", download.clone()));
    let user = firewall_user(&lab);
    let proxy = proxy(&user, &["--allow", "write"]);
    let form =
        [b"--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n", &archive[..], b"\r\n--b--\r\n"];
    let upload =
        proxy.send("POST /upload", &["Content-Type: multipart/form-data; boundary=b"], form.concat());
    upload.is(500, "line 1 of 'archive/c/config.py' seems to hold a password");
    assert!(lab.requests().is_empty());
    proxy.get("/download").is(200, "");
    assert_kept_out(&user, proxy, &["Tr0ub4dor", "base64"]);
}
