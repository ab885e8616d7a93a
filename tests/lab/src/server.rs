//! From sockets to an [`Appliance`] and back.

use std::io::{self, ErrorKind::ConnectionAborted};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::{Appliance, Fault, Options, Reply, Request};

type FaultHook = dyn Fn(&Request) -> Option<Fault> + Send + Sync;

pub(crate) struct Server {
    appliance: Arc<dyn Appliance>,
    pub options: Options,
    pub faults: Mutex<Arc<FaultHook>>,
    pub log: Mutex<Vec<Request>>,
    pub connections: AtomicUsize,
    pub peak: AtomicUsize,
    in_flight: AtomicUsize,
}

impl Server {
    pub fn new(appliance: impl Appliance, options: Options) -> Self {
        Self {
            appliance: Arc::new(appliance),
            options,
            faults: Mutex::new(Arc::new(|_| None)),
            log: Mutex::default(),
            connections: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            in_flight: AtomicUsize::new(0),
        }
    }

    pub async fn listen(self: Arc<Self>, listener: TcpListener) {
        loop {
            if let Ok((stream, _)) = listener.accept().await {
                self.connections.fetch_add(1, SeqCst);
                tokio::spawn(Arc::clone(&self).serve_socket(stream));
            }
        }
    }

    async fn serve_socket(self: Arc<Self>, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match &self.options.certificate {
            Some(certificate) => {
                let stream = TlsAcceptor::from(Arc::clone(&certificate.config)).accept(stream).await?;
                self.serve_http(stream).await
            }
            None => self.serve_http(stream).await,
        }
    }

    async fn serve_http(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let service =
            service_fn(|request| async { to_hyper(self.exchange(from_hyper(request).await?).await?) });
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    /// An error makes hyper close the connection without an answer.
    async fn exchange(&self, request: Request) -> io::Result<Reply> {
        let _counted = InFlight::enter(self);
        self.log.lock().unwrap().push(request.clone());
        if !self.options.latency.is_zero() {
            sleep(self.options.latency).await;
        }

        // Hooks and appliances are written by tests and may block.
        let hook = Arc::clone(&self.faults.lock().unwrap());
        let (fault, request) = spawn_blocking(move || (hook(&request), request)).await?;
        let appliance = Arc::clone(&self.appliance);
        let act = || spawn_blocking(move || appliance.answer(&request));
        match fault {
            None => Ok(act().await?),
            Some(Fault::Reply(reply)) => Ok(reply),
            Some(Fault::ReplyAfter(reply)) => Ok(act().await.map(|_| reply)?),
            Some(Fault::Gzip) => Ok(act().await?.gzipped()),
            Some(Fault::Delay(delay)) => {
                let reply = act().await?;
                sleep(delay).await;
                Ok(reply)
            }
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::DropBefore) => Err(ConnectionAborted.into()),
            Some(Fault::DropAfter) => {
                act().await?;
                Err(ConnectionAborted.into())
            }
        }
    }
}

/// Counts a request until it is answered or its client goes away.
struct InFlight<'a>(&'a AtomicUsize);

impl<'a> InFlight<'a> {
    fn enter(server: &'a Server) -> Self {
        server.peak.fetch_max(server.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        Self(&server.in_flight)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

async fn from_hyper(request: hyper::Request<Incoming>) -> io::Result<Request> {
    let (head, body) = request.into_parts();
    let target = head.uri.path_and_query().map_or("", |target| target.as_str());
    let mut request = Request::new(head.method.as_str(), target)
        .with_body(body.collect().await.map_err(io::Error::other)?.to_bytes());
    for (name, value) in &head.headers {
        request = request.with_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
    }
    Ok(request)
}

fn to_hyper(reply: Reply) -> io::Result<hyper::Response<Full<Bytes>>> {
    let mut response = hyper::Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    response.body(Full::new(reply.body)).map_err(io::Error::other)
}
