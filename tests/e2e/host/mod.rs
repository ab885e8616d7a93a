use fortitape_lab::{Lab, fortisoar::FortiSoar};
use serde_json::json;

use crate::support::User;

#[test]
fn a_call_replays_with_the_server_gone() {
    let lab = Lab::start(FortiSoar::company());
    let user = User::new().fortisoar(&lab);
    let live =
        user.with(&["--record", "c.jsonl.zst"]).call("search_records", json!({"module": "alerts"})).exits(0);
    drop(lab);
    assert_eq!(
        user.replaying("c.jsonl.zst").mcp().call_text("search_records", json!({"module": "alerts"})),
        live.stdout.trim()
    );
}
