//! The one exit to the network.

use std::{
    error::Error,
    io,
    time::{Duration, Instant},
};

use fortitape_interface::{FailureKind, Request, Response, Target};
use fortitape_wire::{Broken, Transport};
use reqwest::{Client, Method, redirect};
use tokio::sync::Semaphore;

use super::tls;
use crate::settings::Trust;

const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_CONCURRENT_REQUESTS: usize = 8;
/// They describe one connection, not the reply.
const CONNECTION_HEADERS: [&str; 4] = ["connection", "content-length", "keep-alive", "transfer-encoding"];

pub struct Http {
    origin: String,
    timeout: Duration,
    client: Client,
    slots: Semaphore,
    created: Instant,
}

impl Http {
    pub fn new(target: &Target, trust: Trust) -> anyhow::Result<Self> {
        let timeout = Duration::from_secs(target.timeout_seconds.into());
        let client = Client::builder()
            .tls_backend_preconfigured(tls::config(trust)?)
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Shorter than the whole, so that a write which never connected is known not to have happened.
            .connect_timeout(timeout.mul_f32(0.9))
            .user_agent(concat!("fortitape/", env!("CARGO_PKG_VERSION")))
            .build()?;
        let slots = Semaphore::new(MAX_CONCURRENT_REQUESTS);
        Ok(Self { origin: target.url.clone(), timeout, client, slots, created: Instant::now() })
    }

    fn build(&self, request: &Request) -> anyhow::Result<reqwest::Request> {
        let mut url = url::Url::parse(&format!("{}{}", self.origin, request.path))?;
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        let timeout = request.timeout_ms.map_or(self.timeout, |ms| Duration::from_millis(ms.into()));
        let mut builder =
            self.client.request(Method::from_bytes(request.method.as_bytes())?, url).timeout(timeout);
        if request.header("accept").is_none() {
            builder = builder.header("accept", "application/json");
        }
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT") {
            builder = builder.body(request.body.as_bytes().to_vec());
        }
        Ok(builder.build()?)
    }

    /// The message leaves the URL's query out, since secrets have been restored into it.
    fn explain(&self, error: reqwest::Error) -> Broken {
        let origin = &self.origin;
        let causes =
            || std::iter::successors(Some(&error as &(dyn Error + 'static)), |error| cause_of(*error));
        let cause =
            causes().skip(1).last().map_or_else(|| "no cause was given".to_owned(), ToString::to_string);
        let failure = match causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            Some(refusal) if error.is_connect() => FailureKind::Tls.because(tls::explain(origin, refusal)),
            _ if error.is_connect() && error.is_timeout() => FailureKind::TimedOut.because(format!(
                "Could not connect to {origin} in time. Check the address and the route to it."
            )),
            _ if error.is_connect() => FailureKind::Unreachable.because(format!(
                "Could not connect to {origin}: {cause}. Check the scheme, address and port."
            )),
            _ if error.is_timeout() => FailureKind::TimedOut.because(format!(
                "{origin} did not answer in time. The target's time-out is {} s.",
                self.timeout.as_secs()
            )),
            _ => FailureKind::Unreachable.because(format!("The exchange with {origin} broke off: {cause}.")),
        };
        Broken { failure, maybe_sent: !error.is_connect() }
    }
}

impl Transport for Http {
    async fn send(&self, request: &Request) -> Result<Response, Broken> {
        let built = self.build(request).map_err(|_| Broken {
            failure: FailureKind::Refused
                .because(format!("{} {} is not a valid HTTP request.", request.method, request.path)),
            maybe_sent: false,
        })?;
        let _slot = self.slots.acquire().await;
        let mut reply = self.client.execute(built).await.map_err(|error| self.explain(error))?;

        let expected = usize::try_from(reply.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
        let mut body = Vec::with_capacity(expected.min(MAX_REPLY_BYTES));
        while let Some(chunk) = reply.chunk().await.map_err(|error| self.explain(error))? {
            if expected.max(body.len() + chunk.len()) > MAX_REPLY_BYTES {
                let message = format!("The reply to {} is over {} MiB.", request.path, MAX_REPLY_BYTES >> 20);
                return Err(Broken { failure: FailureKind::TooLarge.because(message), maybe_sent: true });
            }
            body.extend_from_slice(&chunk);
        }
        let headers = (reply.headers().iter())
            .filter(|(name, _)| !CONNECTION_HEADERS.contains(&name.as_str()))
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
        Ok(Response { status: reply.status().as_u16(), headers: headers.collect(), body: body.into() })
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    fn uptime(&self) -> Duration {
        self.created.elapsed()
    }
}

/// `source` would skip the error that an `io::Error` wraps.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
