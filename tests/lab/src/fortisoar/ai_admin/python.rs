//! Runs an uploaded connector in a folder of its own, and speaks to the listener that it starts.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Sandbox {
    python: PathBuf,
    connector: &'static str,
    folder: TempDir,
}

impl Sandbox {
    pub fn new(python: &Path, connector: &'static str) -> Self {
        Self { python: python.into(), connector, folder: TempDir::new().expect("a temporary folder") }
    }

    pub fn unpack(&self, tgz: &[u8]) {
        // The connector service reports a bad archive.
        let _ = tar::Archive::new(GzDecoder::new(tgz)).unpack(self.folder.path());
    }

    pub fn execute(&self, config: &Value, operation: &str, params: &Value) -> Result<Value, String> {
        let run = || {
            let mut child = Command::new(&self.python)
                .args(["-c", include_str!("run_connector.py"), self.connector, "execute"])
                .current_dir(self.folder.path())
                .env("TMPDIR", self.folder.path())
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let arguments = json!([config, operation, params]).to_string();
            child.stdin.take().expect("it is piped").write_all(arguments.as_bytes())?;
            child.wait_with_output()
        };
        let output = run().map_err(|error| error.to_string())?;
        serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.execute(&json!({}), "stop_server", &json!({}));
    }
}

/// One JSON-RPC request to the listener on loopback.
pub fn ask(port: u64, key: &str, method: &str, params: &Value) -> Result<Value, String> {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    let exchange = || {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port as u16))?;
        write!(stream, "POST /mcp/{key} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).map(|_| reply)
    };
    let reply = exchange().map_err(|error| error.to_string())?;
    let answer = reply.split_once("\r\n\r\n").and_then(|(_, body)| serde_json::from_str::<Value>(body).ok());
    answer.and_then(|answer| answer.get("result").cloned()).ok_or(reply)
}
