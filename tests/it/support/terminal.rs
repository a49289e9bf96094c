//! A scripted implementer in a real tmux, on the world's own socket. The test writes its transcript.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{PATIENCE, Place, Served};

pub struct Implementer {
    place: Place,
    pub transcript: PathBuf,
    messages: mpsc::Receiver<String>,
    pipe: File,
}

impl Implementer {
    /// Puts it on PATH as claude and codex. `None` without tmux, which a full run does not accept.
    pub fn new(place: &Place) -> Option<Self> {
        if which::which("tmux").is_err() {
            assert!(
                std::env::var_os("AGENT_LOOP_FULL_MATRIX").is_none(),
                "tmux is not installed"
            );
            eprintln!("skipped: tmux is not installed");
            return None;
        }
        for name in ["claude", "codex"] {
            let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/support/terminal.sh");
            symlink(script, place.root.join("bin").join(name)).unwrap();
        }
        let typed = place.root.join("home/terminal.typed");
        nix::unistd::mkfifo(&typed, nix::sys::stat::Mode::S_IRWXU).unwrap();
        let pipe = File::options().read(true).write(true).open(typed).unwrap();
        let (lines, (sender, messages)) = (
            BufReader::new(pipe.try_clone().unwrap()).lines(),
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            let mut message = String::new();
            for line in lines.map_while(Result::ok).take_while(|line| line != "\0") {
                message += &format!("{line}\n");
                if line.contains("Please do as that says") {
                    let _ = sender.send(std::mem::take(&mut message));
                }
            }
        });
        let transcript = place
            .root
            .join("home/.claude/projects/repo/11111111-2222-4333-8444-555555555555.jsonl");
        let implementer = Self {
            place: place.clone(),
            transcript,
            messages,
            pipe,
        };
        implementer.shows("Ready.\n");
        Some(implementer)
    }

    /// For the panes that are opened from now on.
    pub fn shows(&self, screen: &str) {
        fs::write(self.place.root.join("home/terminal.screen"), screen).unwrap();
    }

    /// In the pane that is open.
    pub fn draws(&self, screen: &str) {
        let terminal = self.tmux("list-panes -a -F '#{pane_tty}'");
        fs::write(terminal.trim(), screen).unwrap();
    }

    pub fn spawn(&mut self, server: &Served) -> Value {
        let answer = server.ask(
            "POST /api/spawn",
            json!({"engine": "claude", "cwd": self.place.repo}),
            200,
        );
        self.transcript = answer["path"].as_str().unwrap().into();
        answer
    }

    /// With `rev` as the reviewer, and from `main`.
    pub fn start_flow(&self, server: &Served, more: Value) -> Value {
        let roles = json!({"implementer": {"engine": "claude"}, "reviewer": {"engine": "rev"}});
        let mut order =
            json!({"implementerPath": self.transcript, "roles": roles, "baseMode": "merge-base"});
        order
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        server.ask("POST /api/flows", order, 200)["flow"].clone()
    }

    pub fn writes(&self, record: Value) {
        fs::create_dir_all(self.transcript.parent().unwrap()).unwrap();
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&self.transcript)
            .unwrap();
        file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    pub fn is_told(&self, text: &str) {
        self.writes(json!({"type": "user", "cwd": self.place.repo, "message": {"content": text}}));
    }

    pub fn says(&self, text: &str) {
        self.writes(json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}}));
    }

    /// The next message that is sent in its pane, which goes into the transcript.
    pub fn hears(&self) -> String {
        let message = self
            .messages
            .recv_timeout(PATIENCE)
            .expect("nothing was sent");
        self.is_told(&message);
        message
    }

    pub fn has_heard_no_more(&self) -> bool {
        self.messages.try_recv().is_err()
    }

    pub fn started_with(&self, what: &str) -> String {
        fs::read_to_string(self.place.root.join(format!("home/terminal.{what}"))).unwrap()
    }

    /// Closes its pane, and keeps the tmux server, which takes a moment to go.
    pub fn quits(&self) {
        self.tmux("set-option -s exit-empty off ; kill-session");
    }

    pub fn tmux(&self, args: &str) -> String {
        String::from_utf8(
            self.place
                .command(which::which("tmux").unwrap(), args)
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    }
}

impl Drop for Implementer {
    fn drop(&mut self) {
        self.tmux("kill-server");
        let _ = self.pipe.write_all(b"\n\0\n");
    }
}
