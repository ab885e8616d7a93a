use fortitape_lab::fortigate::{FortiGate, LoginFlow, PASSWORD, TOKEN, USERNAME};
use fortitape_lab::{Appliance, Reply, Request};
use serde_json::json;

use crate::json_of;

fn logincheck(firewall: &FortiGate, password: &str) -> Reply {
    let fields = [("username", USERNAME), ("secretkey", password), ("ajax", "1")];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    firewall.answer(&Request::new("POST", "/logincheck").with_body(form))
}

fn authenticate(firewall: &FortiGate, password: &str) -> Reply {
    let body = json!({"username": USERNAME, "password": password}).to_string();
    firewall.answer(&Request::new("POST", "/api/v2/authentication").with_body(body))
}

fn cookies(login: &Reply) -> String {
    let lines = login.headers.iter().filter(|(name, _)| name == "set-cookie");
    Vec::from_iter(lines.filter_map(|(_, line)| line.split(';').next())).join("; ")
}

fn status_with(firewall: &FortiGate, header: &str, value: &str) -> u16 {
    firewall.answer(&Request::new("GET", "/api/v2/monitor/system/status").with_header(header, value)).status
}

#[test]
fn three_bad_tokens_lock_out_the_good_one() {
    let firewall = FortiGate::empty();
    let statuses = [TOKEN, "bad", "bad", "bad", TOKEN]
        .map(|token| status_with(&firewall, "authorization", &format!("Bearer {token}")));
    assert_eq!(statuses, [200, 401, 401, 429, 429]);
    assert!(logincheck(&firewall, PASSWORD).body.starts_with(b"2"));
}

#[test]
fn a_session_works_until_it_expires_or_logs_out() {
    let firewall = FortiGate::empty();
    assert!(logincheck(&firewall, "wrong").body.starts_with(b"0"));
    let session = cookies(&logincheck(&firewall, PASSWORD));
    assert_eq!(status_with(&firewall, "cookie", &session), 200);
    firewall.expire_sessions();
    assert_eq!(status_with(&firewall, "cookie", &session), 401);

    let session = cookies(&logincheck(&firewall, PASSWORD));
    assert_eq!(firewall.open_sessions(), 1);
    firewall.answer(&Request::new("GET", "/logout").with_header("cookie", &session));
    assert_eq!(firewall.open_sessions(), 0);
}

#[test]
fn newer_firmware_sets_cookies_only_on_the_newer_path_even_for_a_failure() {
    let firewall = FortiGate::empty();
    assert_eq!(authenticate(&firewall, PASSWORD).status, 401);
    firewall.configure(|behaviour| behaviour.login_flow = LoginFlow::Authentication);
    assert_eq!(cookies(&logincheck(&firewall, PASSWORD)), "");
    for (password, verdict, status) in [("wrong", "LOGIN_FAILED", 401), (PASSWORD, "LOGIN_SUCCESS", 200)] {
        let login = authenticate(&firewall, password);
        assert!(cookies(&login).contains("ccsrf_token_"));
        assert_eq!(status_with(&firewall, "cookie", &cookies(&login)), status);
        assert_eq!(json_of(login)["status_message"], verdict);
    }
}

#[test]
fn a_banner_holds_the_session_until_it_is_accepted() {
    let firewall = FortiGate::empty();
    firewall.configure(|behaviour| behaviour.banner = true);
    let session = cookies(&logincheck(&firewall, PASSWORD));
    assert_eq!(status_with(&firewall, "cookie", &session), 401);
    firewall.answer(
        &Request::new("POST", "/logindisclaimer").with_header("cookie", &session).with_body("confirm=1"),
    );
    assert_eq!(status_with(&firewall, "cookie", &session), 200);
}
