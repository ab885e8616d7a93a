//! Standard input and output. Tokio's own hand every read and write to another thread, which takes
//! longer than a replayed call, so pipes are polled directly.

use tokio::io::{AsyncRead, AsyncWrite};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub fn transport() -> (Input, Output) {
    pipes().unwrap_or_else(|_| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

/// Fails unless both are pipes.
#[cfg(target_os = "linux")]
fn pipes() -> std::io::Result<(Input, Output)> {
    let [input, output] = ["/proc/self/fd/0", "/proc/self/fd/1"];
    // A named pipe that is opened after its writer has gone never reports its end.
    if !std::fs::read_link(input)?.to_string_lossy().starts_with("pipe:") {
        return Err(std::io::ErrorKind::Unsupported.into());
    }
    // Opened anew, so that whoever else holds these pipes does not find them non-blocking.
    let pipe = tokio::net::unix::pipe::OpenOptions::new();
    Ok((Box::new(pipe.open_receiver(input)?), Box::new(pipe.open_sender(output)?)))
}

#[cfg(not(target_os = "linux"))]
fn pipes() -> std::io::Result<(Input, Output)> {
    Err(std::io::ErrorKind::Unsupported.into())
}
