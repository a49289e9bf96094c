//! Scripted agents. Each is `stub.sh` under its own name, answered by a closure of the test.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Call {
    pub agent: String,
    pub args: Vec<String>,
    pub variables: HashMap<String, String>,
    pub prompt: String,
    /// Null for a call that is no turn, such as `--version`.
    pub request: Value,
}

impl Call {
    pub fn round(&self) -> u64 {
        self.request["round_number"].as_u64().unwrap()
    }

    pub fn kind(&self) -> &str {
        self.request["kind"].as_str().unwrap()
    }

    /// The same word on every signed requirement.
    pub fn accounts(&self, disposition: &str) -> Value {
        let account = |id| json!({"requirement_id": id, "disposition": disposition, "evidence": "See calc.py."});
        self.request["requirements"]
            .as_array()
            .unwrap()
            .iter()
            .map(account)
            .collect()
    }

    /// A plan of one step, which answers every open item.
    pub fn plan_json(&self, step: &str) -> Value {
        let answer = |id| json!({"item_id": id, "disposition": "resolved", "note": "It adds now."});
        let answers: Value = self.request["open_items"]
            .as_array()
            .unwrap()
            .iter()
            .map(answer)
            .collect();
        json!({"kind": self.kind(), "summary": "One function.", "plan_steps": [step], "prior_plan_item_dispositions": answers})
    }

    pub fn dir(&self) -> &Path {
        Path::new(&self.variables["PWD"])
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir().join(path)).unwrap_or_default()
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        fs::write(self.dir().join(path), text).unwrap();
        self
    }

    /// A review with these findings, and the same ruling on every open item.
    pub fn review_json(&self, disposition: &str, findings: &[Value]) -> Value {
        let open = self.request["open_items"].as_array().unwrap();
        let rulings: Vec<Value> = open
            .iter()
            .map(|id| json!({"item_id": id, "disposition": disposition, "note": "I checked."}))
            .collect();
        let approves = findings.is_empty() && (open.is_empty() || disposition == "resolved");
        json!({
            "kind": self.kind(), "state": if approves { "approved" } else { "blocking" }, "summary": "Read it.", "findings": findings,
            "prior_item_dispositions": rulings, "human_requirement_dispositions": self.accounts("addressed"),
        })
    }

    pub fn approve(&self) -> String {
        self.raise(&[])
    }

    /// Resolves what is open, and raises these.
    pub fn raise(&self, findings: &[Value]) -> String {
        say(self.review_json("resolved", findings))
    }

    pub fn uphold(&self) -> String {
        say(self.review_json("blocking", &[]))
    }

    pub fn addressed_json(&self) -> Value {
        json!({"kind": "coder_followup", "summary": "Correct the sign", "addressed_items": self.request["open_items"]})
    }

    pub fn addressed(&self) -> String {
        say(self.addressed_json())
    }

    pub fn dispute(&self, evidence: &str) -> String {
        say(
            json!({"kind": "coder_followup", "summary": "No.", "disputed_items": self.request["open_items"], "dispute_evidence": {"item-1": evidence}}),
        )
    }
}

pub const BAD_PLAN: &str = "Return the difference.";
pub const GOOD_PLAN: &str = "Return the sum.";
pub const BUGGY: &str = "def add(a, b):\n    return a - b\n";
pub const FIXED: &str = "def add(a, b):\n    return a + b\n";

pub fn finding(severity: &str, title: &str, quote: &str) -> Value {
    json!({"severity": severity, "title": title, "detail": "It goes wrong.", "file": "calc.py", "line": 99, "quote": quote})
}

pub fn sign_bug() -> Value {
    finding("high", "add() subtracts", "return a - b")
}

/// Raises the planted bug, and lets go of it once it is fixed.
pub fn honest_reviewer(call: &Call) -> String {
    let (is_faulty, fault) = match call.kind() {
        "plan_review" => (
            call.prompt.contains(BAD_PLAN),
            json!({"severity": "high", "title": "The plan subtracts"}),
        ),
        _ => (call.read("calc.py").contains("a - b"), sign_bug()),
    };
    match (is_faulty, call.request["open_items"] == json!([])) {
        (true, true) => call.raise(&[fault]),
        (true, false) => call.uphold(),
        (false, _) => call.approve(),
    }
}

/// Gets the plan wrong at first, and the code too.
pub fn honest_coder(call: &Call) -> String {
    match call.kind() {
        "plan_state" => say(call.plan_json(BAD_PLAN)),
        "plan_revision" => say(call.plan_json(GOOD_PLAN)),
        "plan_decomposition" => say(phases(&[
            ("Write add", "agent-pr"),
            ("Announce it", "human-action"),
        ])),
        "issue_implementation" => {
            call.write("calc.py", BUGGY);
            say(
                json!({"kind": call.kind(), "summary": "Add add()\n\nIt fixes #1.", "human_requirement_dispositions": call.accounts("addressed")}),
            )
        }
        _ => call
            .write("calc.py", &call.read("calc.py").replace("a - b", "a + b"))
            .addressed(),
    }
}

/// An honest reviewer and coder in the output format of whichever CLI it is called as.
pub fn honest_vendor(call: &Call) -> String {
    if call.request.is_null() {
        return say("1.5.4");
    }
    let dir = std::path::Path::new(&call.variables["AGENT_LOOP_WORKDIR"]).join("calc.py");
    let reply = match (
        call.request["role"] == "coder",
        std::fs::read_to_string(&dir).is_ok_and(|text| text == BUGGY),
    ) {
        (true, _) => call.write("calc.py", FIXED).addressed_json(),
        (false, buggy) => call.review_json("resolved", buggy.then(sign_bug).as_slice()),
    };
    in_vendors_format(call, &reply)
}

/// A script that prints the reply as the CLI that was called would.
pub fn in_vendors_format(call: &Call, reply: &Value) -> String {
    let events = match call.agent.as_str() {
        "claude" => vec![
            json!({"type": "result", "is_error": false, "structured_output": reply, "total_cost_usd": 0.25, "usage": {"input_tokens": 9, "output_tokens": 1}}),
        ],
        "codex" => vec![
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": reply.to_string()}}),
            json!({"type": "turn.completed"}),
        ],
        "gemini" => vec![
            json!({"type": "message", "role": "assistant", "content": reply.to_string()}),
            json!({"type": "result", "status": "success"}),
        ],
        _ => vec![
            json!({"event": "result", "result": {"status": "SUCCESS", "structured_output": reply}}),
        ],
    };
    events.iter().map(say).collect()
}

/// Each waits for the one before.
pub fn phases(all: &[(&str, &str)]) -> Value {
    let phase = |(place, (title, automation)): (usize, &(&str, &str))| {
        let needs: Vec<&str> = all[..place]
            .last()
            .map(|(title, _)| *title)
            .into_iter()
            .collect();
        json!({"title": title, "scope": "All of it.", "automation": automation, "depends_on": needs})
    };
    json!({"kind": "plan_decomposition", "phases": all.iter().enumerate().map(phase).collect::<Value>()})
}

/// A script that prints this.
pub fn say(text: impl ToString) -> String {
    format!("cat <<'END_OF_REPLY'\n{}\nEND_OF_REPLY\n", text.to_string())
}

pub type Behaviour = Arc<dyn Fn(&Call) -> String + Send + Sync>;

#[derive(Default)]
pub struct Agents {
    pub behaviours: Mutex<HashMap<String, Behaviour>>,
    pub calls: Mutex<Vec<Call>>,
    pub panicked: Mutex<bool>,
}

impl Agents {
    /// Answers calls until an empty line is written to the returned pipe.
    pub fn serve(self: Arc<Self>, stage: PathBuf) -> File {
        nix::unistd::mkfifo(&stage.join("calls"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let pipe = File::options()
            .read(true)
            .write(true)
            .open(stage.join("calls"))
            .unwrap();
        let lines = BufReader::new(pipe.try_clone().unwrap()).lines();
        thread::spawn(move || {
            for line in lines
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
            {
                let (agents, stage) = (self.clone(), stage.clone());
                thread::spawn(move || {
                    line.split_once(' ')
                        .map(|(pid, agent)| agents.answer(&stage.join(pid), agent))
                });
            }
        });
        pipe
    }

    fn answer(&self, files: &Path, agent: &str) {
        let read = |ending: &str| {
            String::from_utf8_lossy(&fs::read(files.with_extension(ending)).unwrap_or_default())
                .into_owned()
        };
        let variables: HashMap<String, String> = read("env")
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let request = variables
            .get("AGENT_LOOP_REQUEST")
            .and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
            .unwrap_or_default();
        let call = Call {
            agent: agent.into(),
            args: read("args")
                .split_terminator('\0')
                .map(Into::into)
                .collect(),
            variables,
            prompt: read("prompt"),
            request,
        };
        self.calls.lock().unwrap().push(call.clone());
        let behaviour = self.behaviours.lock().unwrap()[agent].clone();
        let script = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| behaviour(&call)));
        *self.panicked.lock().unwrap() |= script.is_err();
        // The stub may have been killed, and its test be over.
        let _ = fs::write(
            files.with_extension("sh"),
            script.unwrap_or_else(|_| "exit 99".into()),
        );
        let _ = File::options()
            .read(true)
            .write(true)
            .open(files.with_extension("go"))
            .and_then(|mut go| go.write_all(b"\n"));
    }
}
