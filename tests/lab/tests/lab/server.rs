use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use fortitape_lab::{Fault, Lab, Reply, Request};

fn fetch(address: SocketAddr, target: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {target} HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n").unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    String::from_utf8_lossy(&answer).into_owned()
}

#[test]
fn requests_are_logged_and_connections_end_with_the_lab() {
    let lab = Lab::start(|request: &Request| Reply::text(200, request.segments().join("|")));
    let mut idle = TcpStream::connect(lab.address()).unwrap();
    assert!(fetch(lab.address(), "/a/b%2Fc?x=1+2").ends_with("\r\n\r\na|b/c"));
    let request = &lab.requests()[0];
    assert_eq!((request.path.as_str(), request.param("x")), ("/a/b%2Fc", Some("1 2")));
    drop(lab);
    assert_eq!(idle.read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn a_fault_strikes_before_or_after_the_appliance_acts() {
    let acted = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&acted);
    let lab = Lab::start(move |_: &Request| {
        counter.fetch_add(1, SeqCst);
        Reply::empty(204)
    });
    for (fault, first_line, acts) in [
        (Fault::forbidden(), Some("HTTP/1.1 403 Forbidden"), 0),
        (Fault::ReplyAfter(Reply::error_page(502)), Some("HTTP/1.1 502 Bad Gateway"), 1),
        (Fault::DropBefore, None, 0),
        (Fault::DropAfter, None, 1),
    ] {
        lab.set_faults(move |_| Some(fault.clone()));
        assert_eq!((fetch(lab.address(), "/").lines().next(), acted.swap(0, SeqCst)), (first_line, acts));
    }
}

#[test]
fn requests_are_answered_side_by_side() {
    let all_arrived = Barrier::new(3);
    let lab = Lab::start(move |_: &Request| {
        all_arrived.wait();
        Reply::empty(204)
    });
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| fetch(lab.address(), "/"));
        }
    });
    assert_eq!(lab.peak_concurrency(), 3);
}
