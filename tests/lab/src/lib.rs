//! Stand-ins for appliances, served over real sockets on 127.0.0.1.
//!
//! The lab shares no logic with the product, so that the two cannot agree on a mistake by construction.
//!
//! ```
//! use fortitape_lab::{Fault, Lab, Reply, Request};
//!
//! let lab = Lab::start(|_: &Request| Reply::text(200, "hello"));
//! lab.set_faults(|request| request.path.ends_with("/policy").then(Fault::forbidden));
//! assert!(lab.url().starts_with("http://127.0.0.1:"));
//! ```

mod captures;
mod certificate;
mod fault;
pub mod fortigate;
pub mod fortisoar;
mod lab;
mod message;
mod server;

pub use captures::{Captures, NOT_CAPTURED};
pub use certificate::Certificate;
pub use fault::Fault;
pub use lab::{Lab, Options};
pub use message::{Appliance, Reply, Request};
