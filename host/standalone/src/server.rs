//! `wasi:http/incoming-handler`: MCP at `/mcp`. Each request stands alone, so that any instance on
//! any machine can answer it.

use anyhow::{Context, ensure};
use fortitape_driver::{
    mcp::{TOKEN_VARIABLE, Token},
    settings::given,
};
use fortitape_interface::Safety;
use wasip2::http::types::{IncomingRequest, ResponseOutparam};
use wstd::{
    http::{
        Body, BodyExt, Method, Request, Response, StatusCode, request::try_from_incoming, server::Responder,
    },
    runtime::block_on,
};

use crate::{
    mcp,
    source::{ALLOW, Environment, Source},
};

const MAX_REQUEST_BYTES: usize = 4 << 20;

struct Server;

wasip2::http::proxy::export!(Server);

impl wasip2::exports::http::incoming_handler::Guest for Server {
    // Not wstd's `http_server`, which runs the whole handler in its executor: a tool blocks on that
    // executor for each batch, and it cannot be nested.
    fn handle(request: IncomingRequest, out: ResponseOutparam) {
        let responder = Responder::new(out);
        match try_from_incoming(request) {
            Ok(request) => {
                let (Ok(response) | Err(response)) = answer(request).map_err(Refusal::into_response);
                // A client that has left needs no answer.
                let _ = block_on(responder.respond(response));
            }
            Err(error) => responder.fail(error),
        }
    }
}

struct Refusal(StatusCode, String);

fn answer(request: Request<Body>) -> Result<Response<Body>, Refusal> {
    let (head, body) = request.into_parts();
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
    if head.uri.path().trim_end_matches('/') != "/mcp" {
        return Err(Refusal(StatusCode::NOT_FOUND, "MCP is served at /mcp.".to_owned()));
    }
    // This server has no pages, so every origin is a foreign one.
    if head.headers.contains_key("origin") {
        return Err(Refusal(StatusCode::FORBIDDEN, "Requests from web pages are refused.".to_owned()));
    }
    let environment = Environment::read().map_err(misconfigured)?;
    let admitted = token(&environment).map_err(misconfigured)?.admit(header("authorization"));
    admitted.map_err(|advice| Refusal(StatusCode::UNAUTHORIZED, advice))?;
    if head.method != Method::POST {
        return Err(Refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "This server keeps no sessions or streams.".to_owned(),
        ));
    }
    let too_large = format!("A request may have at most {} MiB.", MAX_REQUEST_BYTES >> 20);
    let message = block_on(read(body))
        .map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("The request broke off: {error:#}.")))?
        .ok_or(Refusal(StatusCode::PAYLOAD_TOO_LARGE, too_large))?;

    let source = open(environment).map_err(misconfigured)?;
    Ok(match mcp::answer(&source, &message, header) {
        (status, Some(json)) => response(status, "application/json", json.to_string()),
        (status, None) => response(status, "text/plain", String::new()),
    })
}

/// None if it is too large.
async fn read(body: Body) -> anyhow::Result<Option<Vec<u8>>> {
    let (mut body, mut content) = (body.into_boxed_body(), Vec::new());
    while let Some(frame) = body.frame().await {
        content.extend_from_slice(&frame?.into_data().unwrap_or_default());
        if content.len() > MAX_REQUEST_BYTES {
            return Ok(None);
        }
    }
    Ok(Some(content))
}

/// Always needed: a component cannot see whether its runtime listens on loopback only.
fn token(environment: &Environment) -> anyhow::Result<Token> {
    let token = given(&environment.variables, TOKEN_VARIABLE).with_context(|| {
        format!("set {TOKEN_VARIABLE}, and have clients send `Authorization: Bearer TOKEN`")
    })?;
    Token::new(token.to_owned())
}

fn open(mut environment: Environment) -> anyhow::Result<Source> {
    if environment.is_replay() {
        ensure!(
            *environment.choices.allow.get_or_insert(Safety::Read) == Safety::Read,
            "a replay served from here only reads, since the next request would not see a write; unset {ALLOW}, or \
             use `fortitape mcp --replay`"
        );
    }
    environment.open()
}

fn misconfigured(error: anyhow::Error) -> Refusal {
    let message = format!("fortitape cannot serve: {error:#}.");
    eprintln!("{message}");
    Refusal(StatusCode::INTERNAL_SERVER_ERROR, message)
}

impl Refusal {
    fn into_response(self) -> Response<Body> {
        response(self.0, "text/plain; charset=utf-8", format!("{}\n", self.1.trim_end()))
    }
}

fn response(status: StatusCode, content_type: &str, body: String) -> Response<Body> {
    let builder = Response::builder()
        .status(status)
        .header("content-type", content_type)
        .header("content-length", body.len());
    let builder = match status {
        StatusCode::UNAUTHORIZED => builder.header("www-authenticate", "Bearer"),
        StatusCode::METHOD_NOT_ALLOWED => builder.header("allow", "POST"),
        _ => builder,
    };
    builder.body(body.into()).expect("these headers are valid")
}
