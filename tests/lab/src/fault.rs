//! Ways for one request to go wrong.

use std::time::Duration;

use serde_json::json;

use crate::Reply;

#[derive(Clone, Debug)]
pub enum Fault {
    /// Send this; the appliance never sees the request.
    Reply(Reply),
    /// Let the appliance act, then send this in place of its answer, as a failing gateway does.
    ReplyAfter(Reply),
    /// Compress the appliance's answer, whether or not the client asked for that.
    Gzip,
    /// Let the appliance act, then hold its answer back for this long.
    Delay(Duration),
    /// Never answer; the appliance never sees the request.
    Hang,
    /// Close the connection before the appliance has acted.
    DropBefore,
    /// Close the connection after the appliance has acted.
    DropAfter,
}

impl Fault {
    /// That status, with an HTML error page.
    pub fn status(status: u16) -> Self {
        Self::Reply(Reply::error_page(status))
    }

    pub fn forbidden() -> Self {
        Self::status(403)
    }

    /// A login page with status 200, where JSON was expected.
    pub fn html_page() -> Self {
        Self::Reply(Reply::html(
            200,
            "<!DOCTYPE html>\n<html><body><form>Please log in</form></body></html>\n",
        ))
    }

    /// A FortiOS error envelope under status 200.
    pub fn error_envelope() -> Self {
        let body = json!({"http_method": "GET", "status": "error", "http_status": 500, "error": -3});
        Self::Reply(Reply::json(200, &body))
    }
}
