//! The handle to a running server.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::server::Server;
use crate::{Appliance, Certificate, Fault, Request};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// 0 lets the system choose.
    pub port: u16,
    /// Serve HTTPS with this certificate.
    pub certificate: Option<Certificate>,
    /// Added to every request. Requests wait side by side, as they do on a slow link.
    pub latency: Duration,
}

/// An appliance listening on 127.0.0.1. Once this is dropped, the port and every connection are closed.
///
/// The server has a thread of its own, so blocking and async tests can both use it.
pub struct Lab {
    address: SocketAddr,
    server: Arc<Server>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Lab {
    /// Serves plain HTTP on a free port.
    pub fn start(appliance: impl Appliance) -> Self {
        Self::start_with(appliance, Options::default()).expect("starting the lab")
    }

    /// Serves HTTPS on a free port.
    pub fn start_https(appliance: impl Appliance, certificate: Certificate) -> Self {
        let options = Options { certificate: Some(certificate), ..Options::default() };
        Self::start_with(appliance, options).expect("starting the lab")
    }

    pub fn start_with(appliance: impl Appliance, options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let server = Arc::new(Server::new(appliance, options));
        runtime.spawn(Arc::clone(&server).listen(listener));

        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            runtime.block_on(stopped).ok();
            runtime.shutdown_background();
        });
        Ok(Self { address, server, running: Some((stop, thread)) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Such as `https://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        let scheme = if self.certificate().is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.address)
    }

    pub fn certificate(&self) -> Option<&Certificate> {
        self.server.options.certificate.as_ref()
    }

    /// From now on, asks `hook` about each request before the appliance sees it. Replaces the previous hook.
    pub fn set_faults(&self, hook: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static) {
        *self.server.faults.lock().unwrap() = Arc::new(hook);
    }

    pub fn clear_faults(&self) {
        self.set_faults(|_| None);
    }

    /// Every request so far, faulted ones included, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.server.log.lock().unwrap().clone()
    }

    /// Like [`Lab::requests`], and empties the log.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.server.log.lock().unwrap())
    }

    /// The most requests that were ever waiting for their answers at once.
    pub fn peak_concurrency(&self) -> usize {
        self.server.peak.load(SeqCst)
    }

    /// How many connections were accepted, even those that never carried a request.
    pub fn connections(&self) -> usize {
        self.server.connections.load(SeqCst)
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
