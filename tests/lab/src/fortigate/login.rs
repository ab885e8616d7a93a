//! Who may ask: tokens, the two password logins, sessions and the lock-out.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::json;

use super::{Behaviour, COOKIE_PREFIX};
use crate::{Reply, Request};

const FAILURES_TO_LOCK_OUT: u32 = 3;
const LOGIN_PAGE: &str = "<!DOCTYPE html>\n<html><body><fos-root>Log in</fos-root></body></html>\n";

#[derive(Clone, Debug)]
pub struct Account {
    pub username: String,
    pub password: String,
    pub token: String,
    /// Any other VDOM answers 403, and so does a request that names none, unless this is `root`.
    pub vdom: Option<String>,
}

impl Account {
    pub fn new(username: &str, password: &str, token: &str) -> Self {
        Self { username: username.into(), password: password.into(), token: token.into(), vdom: None }
    }

    pub fn limited_to(self, vdom: &str) -> Self {
        Self { vdom: Some(vdom.into()), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LoginFlow {
    /// `POST /logincheck`, as before 7.6.3. The newer path answers 401.
    Logincheck,
    /// `POST /api/v2/authentication`, as from 7.6.3. `/logincheck` answers 200 and sets no cookie.
    Authentication,
}

#[derive(Default)]
pub struct Gate {
    /// By the value of the session cookie.
    sessions: HashMap<String, Session>,
    cookies_issued: u64,
    failures: u32,
    locked_until: Option<Instant>,
}

struct Session {
    account: Account,
    last_used: Instant,
    at_banner: bool,
}

enum Refusal {
    Wrong,
    LockedOut,
}

impl Gate {
    pub fn expire_sessions(&mut self) {
        self.sessions.clear();
    }

    pub fn open_sessions(&self) -> usize {
        self.sessions.len()
    }

    /// Answers the requests that need no credential.
    pub fn login_or_logout(&mut self, behaviour: &Behaviour, request: &Request) -> Option<Reply> {
        use LoginFlow::{Authentication, Logincheck};
        Some(match (request.method.as_str(), request.path.as_str(), behaviour.login_flow) {
            ("POST", "/logincheck", Logincheck) => self.logincheck(behaviour, request),
            ("POST", "/logincheck", Authentication) => Reply::html(200, LOGIN_PAGE),
            ("POST", "/logindisclaimer", Logincheck) => {
                if let Some(session) = self.session_key(request).and_then(|key| self.sessions.get_mut(key)) {
                    session.at_banner &= form_field(request, "confirm") != "1";
                }
                Reply::html(200, "1document.location=\"/ng/\";\n")
            }
            ("POST", "/api/v2/authentication", Authentication) => self.authentication(behaviour, request),
            ("GET" | "POST", "/logout", Logincheck)
            | ("DELETE", "/api/v2/authentication", Authentication) => {
                if let Some(key) = self.session_key(request) {
                    self.sessions.remove(key);
                }
                Reply::html(200, LOGIN_PAGE)
            }
            _ => return None,
        })
    }

    /// The account behind the request's token or session cookie.
    pub fn admit(&mut self, behaviour: &Behaviour, request: &Request) -> Result<Account, Reply> {
        let bearer =
            request.header("authorization").map(|value| value.strip_prefix("Bearer ").unwrap_or_default());
        if let Some(token) = bearer.or(request.param("access_token")) {
            return self.check(behaviour, |account| account.token == token).map_err(
                |refusal| match refusal {
                    Refusal::Wrong => Reply::error_page(401),
                    Refusal::LockedOut => Reply::error_page(429),
                },
            );
        }
        self.sessions.retain(|_, session| session.last_used.elapsed() < behaviour.idle_timeout);
        let session = self.session_key(request).and_then(|key| self.sessions.get_mut(key));
        let session = session.filter(|session| !session.at_banner).ok_or_else(|| Reply::error_page(401))?;
        session.last_used = Instant::now();
        Ok(session.account.clone())
    }

    /// Every verdict comes with status 200. With `ajax=1` it is the body's first character.
    fn logincheck(&mut self, behaviour: &Behaviour, request: &Request) -> Reply {
        let (username, password) = (form_field(request, "username"), form_field(request, "secretkey"));
        let verdict =
            self.check(behaviour, |account| account.username == username && account.password == password);
        let (digit, next_page) = match verdict {
            Ok(_) if behaviour.banner => ('1', "/logindisclaimer?viewOnly&redir=%2Fng%2F"),
            Ok(_) => ('1', "/ng/prompt?viewOnly&redir=%2Fng%2F"),
            Err(Refusal::Wrong) => ('0', "/login"),
            Err(Refusal::LockedOut) => ('2', "/login"),
        };
        let redirect = format!("document.location=\"{next_page}\";\n");
        let body = match (form_field(request, "ajax") == "1", &verdict) {
            (true, Ok(_)) => format!("{digit}{redirect}"),
            (true, Err(_)) => format!("{digit}\n"),
            (false, _) => format!("<script language=\"javascript\">\n{redirect}</script>\n"),
        };
        let reply = Reply::html(200, body);
        match verdict {
            Ok(account) => {
                let session = Session { account, last_used: Instant::now(), at_banner: behaviour.banner };
                self.set_cookies(reply, ["APSCOOKIE_10443_ab12cd", "ccsrftoken_10443_ab12cd"], Some(session))
            }
            Err(_) => reply,
        }
    }

    /// Sets cookies whatever the verdict; only `status_message` tells.
    fn authentication(&mut self, behaviour: &Behaviour, request: &Request) -> Reply {
        let body = request.json();
        let verdict = self.check(behaviour, |account| {
            body["username"] == account.username.as_str() && body["password"] == account.password.as_str()
        });
        let (code, message, account) = match verdict {
            Ok(_) if behaviour.banner && body["ack_post_disclaimer"] != true => {
                (2, "LOGIN_ACCEPT_POST_LOGIN_DISCLAIMER", None)
            }
            Ok(account) => (5, "LOGIN_SUCCESS", Some(account)),
            Err(Refusal::Wrong) => (-1, "LOGIN_FAILED", None),
            Err(Refusal::LockedOut) => (-4, "LOGIN_LOCKED_OUT", None),
        };
        let session = account.map(|account| Session { account, last_used: Instant::now(), at_banner: false });
        let reply = Reply::json(200, &json!({"status_code": code, "status_message": message}));
        self.set_cookies(reply, ["session_key_10443_ab12cd", "ccsrf_token_10443_ab12cd"], session)
    }

    fn set_cookies(
        &mut self,
        reply: Reply,
        [session_name, csrf_name]: [&str; 2],
        session: Option<Session>,
    ) -> Reply {
        self.cookies_issued += 1;
        let key = format!("{COOKIE_PREFIX}SESSION{}", self.cookies_issued);
        let csrf = format!("{COOKIE_PREFIX}CSRF{}", self.cookies_issued);
        let reply = reply
            .with_header(
                "set-cookie",
                &format!("{session_name}=\"{key}\"; path=/; HttpOnly; SameSite=Strict"),
            )
            .with_header("set-cookie", &format!("{csrf_name}=\"{csrf}\"; path=/; SameSite=Strict"));
        self.sessions.extend(session.map(|session| (key, session)));
        reply
    }

    fn session_key<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let cookies = request.header("cookie")?.split(';').filter_map(|cookie| cookie.split_once('='));
        cookies
            .map(|(_, value)| value.trim().trim_matches('"'))
            .find(|value| self.sessions.contains_key(*value))
    }

    /// The third failure in a row starts the lock-out, during which even a right credential is refused.
    fn check(
        &mut self,
        behaviour: &Behaviour,
        is_theirs: impl Fn(&Account) -> bool,
    ) -> Result<Account, Refusal> {
        if self.locked_until.is_some_and(|until| Instant::now() < until) {
            return Err(Refusal::LockedOut);
        }
        if let Some(account) = behaviour.accounts.iter().find(|account| is_theirs(account)) {
            self.failures = 0;
            return Ok(account.clone());
        }
        self.failures += 1;
        if self.failures < FAILURES_TO_LOCK_OUT {
            return Err(Refusal::Wrong);
        }
        self.failures = 0;
        self.locked_until = Some(Instant::now() + behaviour.lockout);
        Err(Refusal::LockedOut)
    }
}

fn form_field(request: &Request, name: &str) -> String {
    let mut fields = form_urlencoded::parse(&request.body);
    fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
}
