//! Lets everyone in. Cassettes hold no logins, and these session keys open nothing.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use fortitape_interface::{Product, Request};
use hyper::StatusCode;
use serde_json::json;

use crate::front::Reply;

/// In 2100.
const EXPIRY: u64 = 4_102_444_800;

pub fn answer(product: Product, request: &Request) -> Reply {
    let reply = match product {
        Product::FortiSoar => Reply::json(StatusCode::OK, &json!({"token": web_token()})),
        Product::FortiGate if request.path.starts_with("/api/") => {
            let granted = json!({"status_code": 5, "status_message": "LOGIN_SUCCESS", "session_key": "fortitape-session"});
            Reply::json(StatusCode::OK, &granted)
                .with_header("set-cookie", "session_key_443=fortitape-session; Path=/; HttpOnly")
                .with_header("set-cookie", "ccsrf_token_443=fortitape-csrf; Path=/")
        }
        Product::FortiGate => Reply::new(StatusCode::OK, "text/html", "1document.location=\"/ng/\";\n")
            .with_header("set-cookie", "APSCOOKIE_443=\"fortitape-session\"; Path=/; HttpOnly")
            .with_header("set-cookie", "ccsrftoken=\"fortitape-csrf\"; Path=/"),
    };
    reply.marked("login")
}

/// Clients try a token on these reads and look only at the status. If the cassette lacks one, the
/// reply is a 200 that is not JSON, so that a client which does want the data fails.
pub fn probe(product: Product, request: &Request) -> Option<Reply> {
    let path = match product {
        Product::FortiGate => "/api/v2/monitor/system/status",
        Product::FortiSoar => "/api/3/people",
    };
    let text = "fortitape accepts any credential, but the cassette has no answer to this request.\n";
    (request.method == "GET" && request.path == path && request.query.is_empty())
        .then(|| Reply::new(StatusCode::OK, "text/plain", text).marked("login"))
}

/// Shaped as FortiSOAR's, for clients that read the expiry out of it.
fn web_token() -> String {
    let parts =
        [json!({"alg": "none"}).to_string(), json!({"exp": EXPIRY}).to_string(), "fortitape".to_owned()];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}
