//! MCP on standard input and output. rmcp reads the messages; they are written here.

use std::{
    future::ready,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, JsonRpcMessage, JsonRpcResponse, ServerJsonRpcMessage, ServerResult},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::mpsc::{UnboundedSender, unbounded_channel},
};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub struct Stdio {
    /// It answers unreadable requests itself, through the same outbox.
    reader: AsyncRwTransport<RoleServer, Input, Outbox>,
    outbox: Outbox,
}

/// The transport, and a future that writes its messages and ends after it is dropped.
pub fn open() -> (Stdio, impl Future<Output = io::Result<()>>) {
    // Tokio's own stdio hands every read and write to a thread, which takes longer than a replayed call.
    let (input, mut output) =
        pipes().unwrap_or_else(|_| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())));
    let (sender, mut lines) = unbounded_channel::<Vec<u8>>();
    let writer = async move {
        while let Some(line) = lines.recv().await {
            output.write_all(&line).await?;
            output.flush().await?;
        }
        Ok(())
    };
    (Stdio { reader: AsyncRwTransport::new(input, Outbox(sender.clone())), outbox: Outbox(sender) }, writer)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(line(&message).and_then(|line| self.outbox.put(line)))
    }

    fn receive(&mut self) -> impl Future<Output = Option<ClientJsonRpcMessage>> + Send {
        self.reader.receive()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.reader.close()
    }
}

/// A tool's result is JSON already. Copying it in as `structuredContent` saves building a tree of
/// it only to print that again.
fn line(message: &ServerJsonRpcMessage) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    if let JsonRpcMessage::Response(JsonRpcResponse { result: ServerResult::CallToolResult(result), .. }) =
        message
        && result.is_error != Some(true)
        && let Some(content) = result.content.first().and_then(|content| content.as_text())
    {
        // `result` is the message's last member.
        const END: &[u8] = b"}}";
        line.truncate(line.len() - END.len());
        [br#","structuredContent":"#, content.text.as_bytes(), END]
            .iter()
            .for_each(|part| line.extend_from_slice(part));
    }
    line.push(b'\n');
    Ok(line)
}

struct Outbox(UnboundedSender<Vec<u8>>);

impl Outbox {
    fn put(&self, line: Vec<u8>) -> io::Result<()> {
        self.0.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl AsyncWrite for Outbox {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, line: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.put(line.to_vec()).map(|()| line.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Fails unless both are pipes.
#[cfg(target_os = "linux")]
fn pipes() -> io::Result<(Input, Output)> {
    let [input, output] = ["/proc/self/fd/0", "/proc/self/fd/1"];
    // A named pipe that is opened after its writer has gone never reports its end.
    if !std::fs::read_link(input)?.to_string_lossy().starts_with("pipe:") {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // Opened anew, so that whoever else holds these pipes does not find them non-blocking.
    let pipe = tokio::net::unix::pipe::OpenOptions::new();
    Ok((Box::new(pipe.open_receiver(input)?), Box::new(pipe.open_sender(output)?)))
}

#[cfg(not(target_os = "linux"))]
fn pipes() -> io::Result<(Input, Output)> {
    Err(io::ErrorKind::Unsupported.into())
}
