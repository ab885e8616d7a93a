use fortitape_lab::{Fault, Reply, fortigate, fortisoar};

use super::*;

#[test]
fn no_credential_cookie_or_ciphertext_reaches_a_cassette() {
    let (_, _lab, user) = firewall();
    let calls = [
        ("list_interfaces", json!({"include_internal": true})),
        ("search_config", json!({"term": "ENC"})),
        arp(),
    ];
    user.with(RECORD).script(&calls).exits(0);
    let by_password = user.clone().env("FORTIGATE_TOKEN", "").env("FORTIGATE_USERNAME", fortigate::USERNAME);
    by_password.env("FORTIGATE_PASSWORD", fortigate::PASSWORD).with(RECORD).script(&calls).exits(0);

    let cassette = user.decompressed(CASSETTE);
    assert!(cassette.contains("[secret:"));
    for secret in [
        fortigate::TOKEN,
        "p@ss",
        "p%40ss",
        fortigate::COOKIE_PREFIX,
        fortigate::CIPHERTEXT_PREFIX,
        "\\\"ENC ",
    ] {
        assert!(!cassette.contains(secret), "{secret}");
    }
}

#[test]
fn a_credential_that_the_server_echoes_is_shown_nowhere() {
    let (_, lab, user) = firewall();
    lab.set_faults(|_| {
        let body = r#"{"cli_error":"bad p@ss w\/rd","sent":{"json":"{\"t\":\"p@ss w\\\/rd\"}","form":"a=p%40ss+w%2Frd"}}"#;
        let reply = Reply::new(500, "application/json", body).with_header("location", "/login?access_token=p%40ss%20w%2Frd&x=p%40ss+w%2frd");
        Some(Fault::Reply(reply))
    });
    let ran =
        user.clone().env("FORTIGATE_TOKEN", "p@ss w/rd").with(RECORD).call("list_vips", json!({})).exits(1);
    let everything = [ran.stdout, ran.stderr, user.decompressed(CASSETTE)].concat();
    assert!(
        everything.contains("bad [secret:") && !everything.contains("p@ss") && !everything.contains("p%40ss"),
        "{everything}"
    );
}

#[test]
fn a_credential_pasted_into_an_argument_is_not_recorded() {
    let (_, _lab, user) = firewall();
    let ran = user.with(RECORD).call("search_config", json!({"term": fortigate::TOKEN})).exits(0);
    assert!(![ran.stdout, user.decompressed(CASSETTE)].concat().contains(fortigate::TOKEN));
}

#[test]
fn a_gzipped_reply_is_decoded_and_masked() {
    let (_, lab, user) = firewall();
    let envelope = json!({"results": [{"name": "tunnel", "psksecret": "hunter22"}], "vdom": "root", "status": "success"});
    lab.set_faults(move |_| Some(Fault::Reply(Reply::json(200, &envelope).gzipped())));
    assert_eq!(user.with(RECORD).call("list_vips", json!({})).ok()["vips"][0]["name"], "tunnel");
    let cassette = user.decompressed(CASSETTE);
    assert!(
        cassette.contains(r#"psksecret\":\"[secret:"#)
            && !cassette.contains("hunter22")
            && !cassette.contains("gzip")
    );
}

#[test]
fn a_password_that_is_also_a_name_leaves_the_data_alone() {
    let (firewall, _lab, user) = firewall();
    firewall.configure(|behaviour| {
        behaviour.accounts = vec![fortigate::Account::new("admin", "admin", "unused")]
    });
    firewall.add(
        "root",
        "cmdb/firewall/address",
        json!({"name": "admin", "comment": "administrator", "subnet": "10.9.9.9 255.255.255.255"}),
    );
    let user =
        user.env("FORTIGATE_TOKEN", "").env("FORTIGATE_USERNAME", "admin").env("FORTIGATE_PASSWORD", "admin");
    let calls = [
        ("list_address_objects", json!({"name_contains": "administr"})),
        ("search_config", json!({"term": "10.9.9.9"})),
        ("find_references", json!({"object_name": "admin"})),
    ];
    let live = user.with(RECORD).script(&calls).exits(0);
    assert!(
        live.stdout.contains(r#""name":"admin""#) && live.stdout.contains(r#""comment":"administrator""#)
    );
    assert_eq!(live.lines()[2]["verdict"], "no_references");
    assert_eq!(user.replaying(CASSETTE).script(&calls).stdout, live.stdout);
}

#[test]
fn a_record_field_that_the_schema_calls_a_password_is_masked_on_a_plain_read() {
    let (soar, _lab, user) = soar();
    let asset = soar.records("assets").into_iter().find(|asset| asset["consoleCode"].is_string()).unwrap();
    let read = user.with(RECORD).call("get_record", json!({"module": "assets", "ref": asset["uuid"]})).ok();
    assert!(read["consoleCode"].as_str().unwrap().starts_with("[secret:"));
    assert!(!user.decompressed(CASSETTE).contains(asset["consoleCode"].as_str().unwrap()));
}

#[test]
fn a_password_in_a_call_that_fails_early_is_not_recorded() {
    let (_, _lab, user) = soar();
    let config = json!({"site_word": "synthetic-typed-secret"});
    let calls = [
        (
            "create_connector_configuration",
            json!({"connector": "directory", "name": "x", "config": config, "typo": 1}),
        ),
        ("create_connector_configuration", json!({"connector": "directroy", "name": "x", "config": config})),
        (
            "create_connector_configuration",
            json!({"connector": "directory", "name": "x", "config": "{site_word: synthetic-typed-secret"}),
        ),
        (
            "create_connector_configuration",
            json!({"connector": "directory", "name": "x", "config": config, "instance": "other"}),
        ),
    ];
    let live = user.with(RECORD).with(&["--allow", "write"]).script(&calls);
    assert!(
        live.lines().iter().all(|line| line["error"].is_object()) && !live.stdout.contains("typed-secret"),
        "{live:?}"
    );
    let cassette = user.decompressed(CASSETTE);
    assert!(!cassette.contains("typed-secret") && !cassette.contains(fortisoar::API_KEY));
    assert_eq!(user.replaying(CASSETTE).script(&calls).stdout, live.stdout);
}

#[test]
fn a_call_with_a_password_replays_its_own_schema_and_not_a_later_fault() {
    let (_, lab, user) = soar();
    let create = |user: &User, hostname: &str, code: &str| {
        let arguments = json!({"module": "assets", "data": {"hostname": hostname, "consoleCode": code}});
        user.with(&["--allow", "write"]).call("create_record", arguments)
    };
    let created = create(&user.with(RECORD), "first", "synthetic-typed-secret").ok();
    lab.set_faults(|request| request.path.ends_with("staging_model_metadatas").then(Fault::html_page));
    create(&user.with(RECORD), "second", "synthetic-typed-secret").error("ResponseParseError");

    assert_eq!(create(&user.replaying(CASSETTE), "first", "synthetic-other-secret").ok(), created);
    create(&user.replaying(CASSETTE), "second", "synthetic-typed-secret").error("ResponseParseError");
}

#[test]
fn no_record_is_shown_or_stored_while_it_is_unknown_which_fields_are_passwords() {
    let (soar, lab, user) = soar();
    let asset = soar.records("assets").into_iter().find(|asset| asset["consoleCode"].is_string()).unwrap();
    let read = || user.with(RECORD).call("get_record", json!({"module": "assets", "ref": asset["uuid"]}));
    for fault in [Fault::status(500), Fault::forbidden(), Fault::html_page()] {
        lab.set_faults(move |request| request.path.ends_with("model_metadatas").then(|| fault.clone()));
        assert!(read().message("NotAllowed").contains("which fields are passwords"));
    }
    lab.set_faults(|request| request.path.ends_with("staging_model_metadatas").then(Fault::forbidden));
    assert!(read().ok()["consoleCode"].as_str().unwrap().starts_with("[secret:"));
    assert!(!user.decompressed(CASSETTE).contains(fortisoar::secrets::ASSET_CONSOLE_CODE));
}
