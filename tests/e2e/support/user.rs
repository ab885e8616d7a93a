use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::Arc,
};

use fortitape_lab::{Lab, fortigate, fortisoar};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Mcp;

/// Someone with a folder of their own, as home and working directory, and no variables but those given.
/// Clones share the folder.
#[derive(Clone)]
pub struct User {
    folder: Arc<TempDir>,
    variables: BTreeMap<String, String>,
    flags: Vec<String>,
}

impl User {
    pub fn new() -> Self {
        Self { folder: Arc::new(TempDir::new().unwrap()), variables: BTreeMap::new(), flags: Vec::new() }
    }

    /// With the lab's token, under the alias `lab`.
    pub fn fortigate(self, lab: &Lab) -> Self {
        self.env("FORTIGATE_HOST", &lab.url())
            .env("FORTIGATE_NAME", "lab")
            .env("FORTIGATE_TOKEN", fortigate::TOKEN)
    }

    /// With the lab's API key, under the alias `default`.
    pub fn fortisoar(self, lab: &Lab) -> Self {
        self.env("FSR_BASE_URL", &lab.url()).env("FSR_API_KEY", fortisoar::API_KEY)
    }

    /// An empty value removes the variable.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self.variables.retain(|_, value| !value.is_empty());
        self
    }

    /// The same user, adding these flags to `call`, `script` and `mcp`.
    pub fn with(&self, flags: &[&str]) -> Self {
        let mut user = self.clone();
        user.flags.extend(flags.iter().map(|flag| (*flag).to_owned()));
        user
    }

    /// The same folder with no variables, replaying a cassette in it.
    pub fn replaying(&self, cassette: &str) -> Self {
        Self { folder: self.folder.clone(), variables: BTreeMap::new(), flags: Vec::new() }
            .with(&["--replay", cassette])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A cassette as `zstdcat` shows it, as far as it goes.
    pub fn decompressed(&self, cassette: &str) -> String {
        let mut text = Vec::new();
        let _ = zstd::stream::copy_decode(self.read(cassette).as_slice(), &mut text);
        assert!(!text.is_empty(), "{cassette} holds nothing");
        String::from_utf8(text).unwrap()
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fortitape"));
        command
            .args(words)
            .current_dir(self.folder.path())
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(&self.variables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Exactly these words.
    pub fn run(&self, words: &[&str]) -> Ran {
        finish(self.command(words), String::new())
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Ran {
        finish(self.flagged(&["call", tool, "-"]), arguments.to_string())
    }

    /// Several calls in one process.
    pub fn script(&self, calls: &[(&str, Value)]) -> Ran {
        let lines = calls
            .iter()
            .map(|(tool, arguments)| format!("{}\n", json!({"tool": tool, "arguments": arguments})));
        finish(self.flagged(&["run", "-"]), lines.collect())
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::start(self.flagged(&["mcp"]))
    }

    pub fn flagged(&self, words: &[&str]) -> Command {
        let mut command = self.command(words);
        command.args(&self.flags);
        command
    }
}

fn finish(mut command: Command, input: String) -> Ran {
    let mut child = command.spawn().unwrap();
    // A command that refuses its flags never reads this.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap().into()
}

#[derive(Debug)]
pub struct Ran {
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// The result of a call that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }

    /// The inside of `{"error": ...}`, which must be of this type.
    #[track_caller]
    pub fn error(self, kind: &str) -> Value {
        let error = serde_json::from_str::<Value>(&self.stdout).unwrap_or_default()["error"].take();
        assert!(error["type"] == kind && self.status != Some(0), "expected a {kind}: {self:#?}");
        error
    }

    /// The message of an error that must be of this type.
    #[track_caller]
    pub fn message(self, kind: &str) -> String {
        self.error(kind)["message"].as_str().unwrap().to_owned()
    }

    /// One value for each line of stdout.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Asserts that stderr holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr: {self:#?}");
        self
    }
}
