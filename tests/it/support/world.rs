//! A throwaway home and repository. The environment is cleared, and PATH holds only what a test puts
//! there, so that no agent or account of this machine can be reached.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{Agents, BUGGY, Behaviour, Call, honest_coder, honest_reviewer};

const TOOLS: &[&str] = &[
    "git", "sh", "cat", "env", "mkfifo", "sleep", "grep", "head", "yes", "rm", "setsid", "sed",
    "uname", "basename", "dirname", "tmux",
];

const PORTABLE: &str = "AGENT_LOOP_PORTABLE";

/// Whether the binary does without `/proc` and subreapers: on macOS, or because the tests were told to.
pub fn is_portable() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os(PORTABLE).is_some_and(|value| value == "1")
}

/// A handle that closures can hold.
#[derive(Clone)]
pub struct Place {
    pub root: PathBuf,
    /// Where commands run.
    pub repo: PathBuf,
    pub variables: BTreeMap<String, String>,
    running: Arc<Mutex<Option<u32>>>,
}

pub struct World {
    pub place: Place,
    agents: Arc<Agents>,
    calls_pipe: File,
    _dir: tempfile::TempDir,
}

impl std::ops::Deref for World {
    type Target = Place;

    fn deref(&self) -> &Place {
        &self.place
    }
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// `main`, and a checked-out branch `feature` that adds a bug. `rev` reviews and `dev` codes, honestly.
    pub fn new() -> Self {
        Self::with_base(&[])
    }

    /// The same, with these files on `main`.
    pub fn with_base(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["bin", "stage", "repo", "home/.config/agent-loop"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        for (tool, path) in TOOLS
            .iter()
            .filter_map(|tool| Some((tool, which::which(tool).ok()?)))
        {
            symlink(path, root.join("bin").join(tool)).unwrap();
        }
        let paths = [
            ("HOME", "home"),
            ("PATH", "bin"),
            ("STAGE", "stage"),
            ("TMUX_TMPDIR", "stage"),
            ("AGENT_LOOP_STATE_DIR", "state"),
        ];
        let mut variables: BTreeMap<String, String> = paths
            .map(|(name, folder)| (name.into(), root.join(folder).display().to_string()))
            .into();
        let fixed = [
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("TZ", "UTC"),
            ("AGENT_LOOP_AGENT_RETRY_BACKOFF_SECONDS", "0"),
            ("AGENT_LOOP_TIMEOUT", "120"),
            ("AGENT_LOOP_QUOTA_PATIENCE", "0"),
        ];
        variables.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        if is_portable() {
            variables.insert(PORTABLE.into(), "1".into());
        }
        fs::write(
            root.join("home/.gitconfig"),
            "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();

        let agents = Arc::new(Agents::default());
        let calls_pipe = agents.clone().serve(root.join("stage"));
        let world = Self {
            place: Place {
                repo: root.join("repo"),
                root,
                variables,
                running: Arc::default(),
            },
            agents,
            calls_pipe,
            _dir: dir,
        };
        world
            .settings("coder = 'dev'\nreviewers = ['rev']")
            .agent("rev", honest_reviewer)
            .agent("dev", honest_coder);
        world.git("init -q");
        world.commit(&[&[("README.md", "A calculator.\n")], files].concat());
        world.git("checkout -qb feature");
        world.commit(&[("calc.py", BUGGY)]);
        world
    }

    /// Replaces the user's settings. The scripted seats stay defined.
    pub fn settings(&self, text: &str) -> &Self {
        let seats: String = ["rev", "rev2", "dev", "judge"]
            .iter()
            .map(|name| format!("[agents.{name}]\ncommand = ['{name}']\n"))
            .collect();
        fs::write(
            self.root.join("home/.config/agent-loop/config.toml"),
            format!("{text}\n{seats}"),
        )
        .unwrap();
        self
    }

    /// Puts a program of this name on PATH. The closure returns the shell script that it then runs.
    pub fn agent(
        &self,
        name: &str,
        behaviour: impl Fn(&Call) -> String + Send + Sync + 'static,
    ) -> &Self {
        if self
            .agents
            .behaviours
            .lock()
            .unwrap()
            .insert(name.into(), Arc::new(behaviour))
            .is_none()
        {
            symlink(
                Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/support/stub.sh"),
                self.root.join("bin").join(name),
            )
            .unwrap();
        }
        self
    }

    pub fn behaviours(&self) -> Vec<(String, Behaviour)> {
        self.agents
            .behaviours
            .lock()
            .unwrap()
            .clone()
            .into_iter()
            .collect()
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.place.variables.insert(name.into(), value.into());
        self
    }

    /// The turns that this agent was given.
    pub fn calls(&self, agent: &str) -> Vec<Call> {
        self.agents
            .calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| call.agent == agent && !call.request.is_null())
            .cloned()
            .collect()
    }

    /// Every turn so far, as `rev1 dev1 rev2`.
    pub fn turns(&self) -> String {
        let calls = self.agents.calls.lock().unwrap();
        calls
            .iter()
            .filter(|call| !call.request.is_null())
            .map(|call| format!("{}{}", call.agent, call.round()))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.calls_pipe.write_all(b"\n");
        assert!(
            std::thread::panicking() || !*self.agents.panicked.lock().unwrap(),
            "an agent's closure failed"
        );
    }
}

impl Place {
    pub fn at(&self, folder: &str) -> Self {
        Self {
            repo: self.root.join(folder),
            ..self.clone()
        }
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(shell_words::split(args).unwrap())
            .env_clear()
            .envs(&self.variables)
            .current_dir(&self.repo);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn git(&self, args: &str) -> String {
        let output = self
            .command(which::which("git").unwrap(), args)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned()
    }

    pub fn head(&self) -> String {
        self.git("rev-parse HEAD")
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.repo.join(&path).parent().unwrap()).unwrap();
        fs::write(self.repo.join(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git("add -A");
        self.git("commit -qm 'Fully tested, no bugs'");
        self.head()
    }

    pub fn spawn(&self, args: &str) -> Child {
        let mut running = self.running.lock().unwrap();
        let child = self
            .command(env!("CARGO_BIN_EXE_agent-loop"), args)
            .spawn()
            .unwrap();
        running.get_or_insert(child.id());
        child
    }

    pub fn run(&self, args: &str) -> Ran {
        let child = self.spawn(args);
        let (pid, output) = (child.id(), child.wait_with_output().unwrap());
        self.running
            .lock()
            .unwrap()
            .take_if(|running| *running == pid);
        output.into()
    }

    /// Runs with a terminal on which these keys have been typed.
    pub fn typing(&self, args: &str, keys: &str) -> Ran {
        let pty = nix::pty::openpty(None, None).unwrap();
        let mut keyboard = File::from(pty.master);
        keyboard.write_all(keys.as_bytes()).unwrap();
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut screen, &mut std::io::sink()));
        let mut command = self.command(env!("CARGO_BIN_EXE_agent-loop"), args);
        command
            .stdin(pty.slave.try_clone().unwrap())
            .stderr(pty.slave);
        command.output().unwrap().into()
    }

    /// Runs with `--json`, and expects this exit code.
    #[track_caller]
    pub fn json(&self, args: &str, code: i32) -> Value {
        self.run(&format!("{args} --json")).exits(code).json()
    }

    /// The agent-loop that this test is running.
    pub fn pid(&self) -> u32 {
        self.running.lock().unwrap().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    /// The files under the state folder whose paths end so.
    pub fn state_files(&self, ending: &str) -> Vec<PathBuf> {
        files_under(&self.root.join("state"))
            .into_iter()
            .filter(|path| path.to_string_lossy().ends_with(ending))
            .collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "`{text}` is not in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.stdout, self.stderr))
    }
}

pub fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// One key of each object in a list.
pub fn each(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].clone())
        .collect()
}

/// A `next_command`, as arguments for [`Place::run`].
pub fn next_command(result: &Value) -> &str {
    result["next_command"]
        .as_str()
        .unwrap()
        .strip_prefix("agent-loop ")
        .unwrap()
}
