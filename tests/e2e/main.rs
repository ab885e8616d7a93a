//! The real binary and component against the lab. One test program, so that it is linked once.

mod host;
mod support;
