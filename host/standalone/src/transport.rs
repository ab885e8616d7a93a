//! The one exit to the network: `wasi:http`.

use std::{
    io::Read,
    time::{Duration, Instant},
};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use fortitape_driver::http::{self, Fault, MAX_REPLY_BYTES, Outgoing};
use fortitape_interface::{Request, Response, Target};
use fortitape_wire::{Broken, Transport};
use tokio::sync::Semaphore;
use wstd::{
    future::FutureExt,
    http::{Body, BodyExt, Client, ErrorCode},
};

use crate::live::TRUST;

pub struct Http {
    target: Target,
    slots: Semaphore,
    created: Instant,
}

impl Http {
    pub fn new(target: Target) -> Self {
        Self { target, slots: Semaphore::new(http::MAX_CONCURRENT_REQUESTS), created: Instant::now() }
    }

    fn build(&self, request: &Request) -> anyhow::Result<(wstd::http::Request<Body>, Duration)> {
        let Outgoing { url, headers, body, timeout } = Outgoing::new(&self.target, request)?;
        let mut builder = wstd::http::Request::builder().method(request.method.as_str()).uri(url.as_str());
        for (name, value) in headers.into_iter().chain([("accept-encoding", "gzip")]) {
            builder = builder.header(name, value);
        }
        if let Some(body) = body {
            builder = builder.header("content-length", body.len());
        }
        Ok((builder.body(body.unwrap_or_default().into())?, timeout))
    }

    fn explain(&self, request: &Request, error: &anyhow::Error) -> Broken {
        use ErrorCode::*;
        let cause = error.root_cause().to_string().replace("ErrorCode::", "");
        let fault = match error.downcast_ref() {
            Some(TlsCertificateError | TlsProtocolError | TlsAlertReceived(_)) => {
                Fault::Tls(format!("The TLS handshake with {} failed ({cause}). {TRUST}.", self.target.url))
            }
            Some(ConnectionTimeout | DnsTimeout) => Fault::ConnectTimedOut,
            Some(
                ConnectionRefused
                | DnsError(_)
                | DestinationNotFound
                | DestinationIpProhibited
                | DestinationIpUnroutable
                | HttpRequestDenied,
            ) => Fault::NoConnection(&cause),
            Some(ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout) => Fault::TimedOut,
            _ => Fault::BrokeOff(&cause),
        };
        fault.explain(&self.target, request)
    }
}

impl Transport for Http {
    async fn send(&self, request: &Request) -> Result<Response, Broken> {
        let fail = |fault: Fault| fault.explain(&self.target, request);
        let (built, timeout) = self.build(request).map_err(|_| fail(Fault::Invalid))?;
        let _slot = self.slots.acquire().await;
        let exchanged = exchange(built, timeout).timeout(wstd::time::Duration::from(timeout)).await;
        let reply =
            exchanged.map_err(|_| fail(Fault::TimedOut))?.map_err(|error| self.explain(request, &error))?;
        reply.ok_or_else(|| fail(Fault::TooLarge))
    }

    async fn pause(&self, duration: Duration) {
        wstd::task::sleep(duration.into()).await;
    }

    fn uptime(&self) -> Duration {
        self.created.elapsed()
    }
}

/// None if the reply is too large.
async fn exchange(request: wstd::http::Request<Body>, timeout: Duration) -> anyhow::Result<Option<Response>> {
    let mut client = Client::new();
    client.set_connect_timeout(timeout.mul_f32(http::CONNECT_SHARE));
    // Runtimes have their own defaults, which may be shorter.
    client.set_first_byte_timeout(timeout);
    client.set_between_bytes_timeout(timeout);
    let (mut head, body) = client.send(request).await?.into_parts();
    let Some(mut body) = read(body, MAX_REPLY_BYTES).await? else { return Ok(None) };
    if head.headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        head.headers.remove("content-encoding");
        let packed = std::mem::take(&mut body);
        MultiGzDecoder::new(packed.as_slice()).take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut body)?;
    }
    let headers =
        http::reply_headers(head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    Ok((body.len() <= MAX_REPLY_BYTES).then(|| Response {
        status: head.status.as_u16(),
        headers,
        body: body.into(),
    }))
}

/// None if it is over `limit` bytes.
pub async fn read(body: Body, limit: usize) -> anyhow::Result<Option<Vec<u8>>> {
    let (mut body, mut content) = (body.into_boxed_body(), Vec::new());
    while let Some(frame) = body.frame().await {
        let chunk: Bytes = frame?.into_data().unwrap_or_default();
        if content.len() + chunk.len() > limit {
            return Ok(None);
        }
        content.extend_from_slice(&chunk);
    }
    Ok(Some(content))
}
