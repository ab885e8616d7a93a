//! The evaluation's stub connector. With `Settings::python` the uploaded code really runs, and its
//! listener is really called. Without it, the lab answers from the fixtures in its place.

use serde_json::{Value, json};

use super::python::{self, Sandbox};
use super::string;
use crate::fortisoar::call::{Answer, Call, Outcome, items};
use crate::fortisoar::{State, connectors};

const NAME: &str = "fsr-ai-eval-stub";

#[derive(Default)]
pub struct Stub {
    real: Option<Sandbox>,
    port: Option<u64>,
    is_running: bool,
    servers: Value,
    log: Vec<Value>,
}

pub fn route(state: &mut State, call: &Call) -> Option<Outcome> {
    match (call.method, call.path) {
        ("POST", ["api", "3", "solutionpacks", "install"]) => {
            let real = &mut state.ai_admin.stub.real;
            let python = state.settings.python.as_ref()?;
            real.get_or_insert_with(|| Sandbox::new(python, NAME)).unpack(connectors::file_part(call)?);
            // The connector service installs it.
            None
        }
        ("POST", ["api", "integration", "execute", ""]) => {
            let body = Value::Object(call.object().ok()?);
            (body["connector"] == NAME).then(|| execute(state, call, &body))
        }
        _ => None,
    }
}

fn execute(state: &mut State, call: &Call, body: &Value) -> Outcome {
    // The connector service checks the operation, its parameters and the configuration.
    let mut answer = connectors::route(state, call).expect("it serves this route")?;
    let config = state.connectors.revealed(NAME, "ai-eval").unwrap_or_default()["config"].take();
    let (stub, operation) = (&mut state.ai_admin.stub, string(&body["operation"]));
    stub.port = config["port"].as_u64();
    answer.body["data"] = match &stub.real {
        Some(real) => {
            real.execute(&config, operation, &body["params"]).map_err(|why| Answer::message(400, why))?
        }
        None => stub.imitate(operation, &body["params"]),
    };
    Ok(answer)
}

impl Stub {
    /// The result of an MCP request, or None if `url` is not the stub's.
    pub fn ask(&mut self, url: &str, method: &str, params: Value) -> Option<Result<Value, String>> {
        let port = self.port?;
        let key = url.strip_prefix(&format!("http://127.0.0.1:{port}/mcp/"))?;
        let tools = items(&self.servers[key]["tools"]);
        Some(match method {
            _ if self.real.is_some() => python::ask(port, key, method, &params),
            _ if !self.is_running || tools.is_empty() => Err("All connection attempts failed".into()),
            "tools/list" => {
                let listed =
                    |it: &Value| json!({"name": it["name"], "inputSchema": {"properties": it["params"]}});
                Ok(json!({"tools": tools.iter().map(listed).collect::<Value>()}))
            }
            _ => {
                let (rule, result) =
                    choose(tools.iter().find(|it| it["name"] == params["name"])?, &params["arguments"]);
                let (ts, tool, args) = (self.log.len(), &params["name"], &params["arguments"]);
                self.log.push(json!({"ts": ts, "server": key, "tool": tool, "args": args, "rule": rule}));
                let text = json!({"status": "success", "result": result, "error": null}).to_string();
                Ok(json!({"content": [{"type": "text", "text": text}]}))
            }
        })
    }

    fn imitate(&mut self, operation: &str, params: &Value) -> Value {
        match operation {
            "get_call_log" => {
                let calls =
                    if params["clear"] == true { std::mem::take(&mut self.log) } else { self.log.clone() };
                return json!({"count": calls.len(), "calls": calls});
            }
            "load_fixtures" => {
                (self.servers, self.is_running) = (params["fixtures"]["servers"].clone(), true)
            }
            "start_server" | "stop_server" => self.is_running = operation == "start_server",
            _ => {}
        }
        let servers = self.servers.as_object().into_iter().flatten();
        let tools: usize = servers.clone().map(|(_, server)| items(&server["tools"]).len()).sum();
        let keys: Vec<&String> = servers.map(|(key, _)| key).collect();
        json!({"servers": keys, "tools": tools, "running": self.is_running, "port": self.port})
    }
}

/// Enough for patterns in lower case: each is looked for in all the arguments.
fn choose(tool: &Value, arguments: &Value) -> (Value, Value) {
    let text = arguments.to_string().to_lowercase();
    let holds = |rule: &Value| {
        let mut patterns = rule["match"].as_object().into_iter().flatten();
        patterns.all(|(_, pattern)| string(pattern).split('|').any(|part| text.contains(part)))
    };
    match items(&tool["rules"]).iter().position(holds) {
        Some(index) => (index.into(), tool["rules"][index]["result"].clone()),
        None => ("default".into(), tool["default"].clone()),
    }
}
