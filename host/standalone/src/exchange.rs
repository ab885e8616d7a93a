//! One request and its reply over `wasi:http`.
//!
//! Not wstd's client: when the runtime closes a request's body early, as it does for a GET or a
//! refused connection, that client reports the closed body in place of the reply or the real cause.

use anyhow::{Context, anyhow, ensure};
use fortitape_driver::http::{self, CONNECT_SHARE, MAX_REPLY_BYTES, Outgoing};
use fortitape_interface::Response;
use wasip2::http::{
    outgoing_handler,
    types::{Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme},
};
use wstd::io::{AsyncInputStream, AsyncOutputStream, AsyncPollable};

pub struct Exchange<'a> {
    request: OutgoingRequest,
    options: RequestOptions,
    body: &'a [u8],
}

impl<'a> Exchange<'a> {
    /// None if it is no valid HTTP request.
    pub fn new(method: &str, Outgoing { url, headers, body, timeout }: Outgoing<'a>) -> Option<Self> {
        let fields = Fields::new();
        let length = body.map(|body| body.len().to_string());
        let own = [("accept-encoding", "gzip")]
            .into_iter()
            .chain(length.as_deref().map(|it| ("content-length", it)));
        for (name, value) in headers.into_iter().chain(own) {
            fields.append(name, value.as_bytes()).ok()?;
        }
        let request = OutgoingRequest::new(fields);
        let path =
            url.query().map_or_else(|| url.path().to_owned(), |query| format!("{}?{query}", url.path()));
        request.set_method(&named(method)).ok()?;
        request.set_scheme(Some(if url.scheme() == "http" { &Scheme::Http } else { &Scheme::Https })).ok()?;
        request.set_authority(Some(url.authority())).ok()?;
        request.set_path_with_query(Some(&path)).ok()?;

        // A runtime may decline these. The caller times the whole exchange anyway.
        let (options, nanoseconds) = (RequestOptions::new(), timeout.as_nanos() as u64);
        let _ = options.set_connect_timeout(Some(timeout.mul_f32(CONNECT_SHARE).as_nanos() as u64));
        let _ = options.set_first_byte_timeout(Some(nanoseconds));
        let _ = options.set_between_bytes_timeout(Some(nanoseconds));
        Some(Self { request, options, body: body.unwrap_or_default() })
    }

    /// None if the reply is too large. An error holds an `ErrorCode` if the runtime gave one.
    pub async fn run(self) -> anyhow::Result<Option<Response>> {
        let outgoing = self.request.body().map_err(taken)?;
        let pending = outgoing_handler::handle(self.request, Some(self.options))?;
        let stream = AsyncOutputStream::new(outgoing.write().map_err(taken)?);
        // If the body cannot go out, the reply says why.
        let _ = stream.write_all(self.body).await;
        drop(stream);
        let _ = OutgoingBody::finish(outgoing, None);
        AsyncPollable::new(pending.subscribe()).wait_for().await;
        read(pending.get().context("the runtime gave no reply")?.map_err(taken)??).await
    }
}

async fn read(reply: IncomingResponse) -> anyhow::Result<Option<Response>> {
    let incoming = reply.consume().map_err(taken)?;
    let stream = AsyncInputStream::new(incoming.stream().map_err(taken)?);
    let (mut body, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    while let length @ 1.. = stream.read(&mut buffer).await? {
        body.extend_from_slice(&buffer[..length]);
        if body.len() > MAX_REPLY_BYTES {
            return Ok(None);
        }
    }
    let mut headers = reply.headers().entries();
    headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
    let declared = headers.iter().find(|(name, _)| name == "content-length").map(|(_, value)| value);
    let declared = declared.and_then(|value| str::from_utf8(value).ok()?.parse::<usize>().ok());
    ensure!(declared.is_none_or(|length| length == body.len()), "the reply was cut short");
    let headers = http::reply_headers(headers.iter().map(|(name, value)| (name.as_str(), value.as_slice())));
    Ok(Some(Response { status: reply.status(), headers, body: body.into() }))
}

fn named(method: &str) -> Method {
    match method {
        "GET" => Method::Get,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "DELETE" => Method::Delete,
        other => Method::Other(other.to_owned()),
    }
}

fn taken(_: ()) -> anyhow::Error {
    anyhow!("the runtime withheld a part of the exchange")
}
