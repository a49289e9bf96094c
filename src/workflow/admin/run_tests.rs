//! Runs one test command in the caller's folder: bounded, contained, once at a time, and timed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::config::{Seconds, TEST_CEILING};
use crate::engine::CheckStatus;
use crate::engine::containment::Counters;
use crate::error::failure;
use crate::gate::{CommandLock, Runtimes, TestCommand, supervise};
use crate::process::environment::{secrets, variable};
use crate::process::{Environment, Exit, Launch, Stream, scope};
use crate::text::shell_join;
use crate::workflow::env::working_tree::WorkingTree;

// These exit codes are those of `timeout` and of the shell.
const TIMED_OUT: u8 = 124;
pub const ALREADY_RUNNING: u8 = 125;
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const AFTER_SIGNAL: u8 = 128;
const EXHAUSTED: u8 = AFTER_SIGNAL + 9;

/// A command that may be run.
#[derive(Debug, Serialize)]
pub struct Plan {
    /// The command line for display, with secrets removed.
    pub command: String,
    pub timeout_seconds: f64,
    pub ceiling_seconds: f64,
    #[serde(skip)]
    launch: Launch,
    #[serde(skip)]
    runtimes: Runtimes,
}

#[derive(Debug, Serialize)]
pub struct Ran {
    pub status: CheckStatus,
    /// The command's exit code, if that decided the status.
    pub exit_code: Option<i32>,
    pub message: Option<String>,
    pub seconds: f64,
    pub counters: Option<Counters>,
    pub advised_timeout_seconds: Option<u64>,
    /// The exit code of `run-tests` itself.
    #[serde(skip)]
    pub code: u8,
}

impl Plan {
    pub async fn new(
        tree: &WorkingTree,
        program: OsString,
        args: Vec<OsString>,
        timeout: Option<Seconds>,
        memory_dir: Option<PathBuf>,
    ) -> Result<Self> {
        let ceiling = ceiling(tree)?;
        let timeout = timeout.map_or(ceiling, |timeout| timeout.0);
        if timeout.is_zero() || timeout > ceiling {
            let problem = if timeout.is_zero() {
                "cannot be 0"
            } else {
                "is above the ceiling"
            };
            return Err(failure(
                format!(
                    "--timeout-seconds {problem}: a test command gets at most {} s",
                    ceiling.as_secs_f64()
                ),
                "give a limit within that, or split the tests; test_timeout in the settings sets the ceiling",
            ));
        }
        scope::admit(tree.settings.containment(), |text| tree.note(text)).await?;
        let command = shell_join(
            [&program]
                .into_iter()
                .chain(&args)
                .map(|word| word.to_string_lossy()),
        );
        let mut launch = Launch::new(program, args);
        launch.environment = Environment::for_guest(&tree.env.dirs.cache.join("no-gh-login"));
        for (name, value) in tree.settings.for_nested_tests() {
            launch.environment.set(name, value);
        }
        launch
            .environment
            .set(TEST_CEILING, timeout.as_secs_f64().to_string());
        Ok(Self {
            command: secrets().scrub(&command),
            timeout_seconds: timeout.as_secs_f64(),
            ceiling_seconds: ceiling.as_secs_f64(),
            launch,
            runtimes: memory_dir.map_or_else(|| tree.runtimes(), Runtimes::at),
        })
    }

    /// `None` if the same command is already running in this folder.
    pub async fn run(
        &self,
        tree: &WorkingTree,
        output: impl AsyncFnMut(Stream, &[u8]),
    ) -> Result<Option<Ran>> {
        let memory = match self.lock_command(&tree.env.dir) {
            Ok(None) => return Ok(None),
            Ok(taken) => taken,
            Err(error) => {
                tree.note(format!(
                    "this run is not timed, or kept from running twice: {error:#}"
                ));
                None
            }
        };
        let timeout = Duration::from_secs_f64(self.timeout_seconds);
        let note = |text| tree.note(text);
        let ended = supervise(self.launch.clone(), timeout, &tree.settings, &note, output).await?;

        let mut advised = None;
        if let Some((runtimes, _lock)) = &memory {
            let folder = tree
                .env
                .dir
                .strip_prefix(&tree.root)
                .unwrap_or(Path::new(""))
                .to_owned();
            let test = TestCommand {
                command: self.command.clone(),
                folder,
            };
            if let Err(error) = runtimes.learn(test.clone(), &tree.root, &ended).await {
                note(format!("the run time is not kept: {error:#}"));
            }
            let ceiling = Duration::from_secs_f64(self.ceiling_seconds);
            advised = runtimes
                .advice(&tree.root, ceiling)
                .find(|(known, _)| *known == test);
        }
        let code = match (ended.status, &ended.report.exit) {
            (CheckStatus::ResourceExhausted, _) => EXHAUSTED,
            (CheckStatus::TimedOut, _) => TIMED_OUT,
            (_, Exit::Code(code)) => *code as u8,
            (_, Exit::Signal(signal)) => AFTER_SIGNAL.saturating_add(*signal as u8),
            (_, Exit::NotStarted(_)) if self.program_exists() => NOT_EXECUTABLE,
            (_, Exit::NotStarted(_)) => NOT_FOUND,
        };
        Ok(Some(Ran {
            status: ended.status,
            exit_code: ended.exit_code(),
            message: ended
                .remark()
                .map(|remark| format!("`{}` {remark}", self.command)),
            seconds: ended.elapsed.as_millis() as f64 / 1e3,
            counters: ended.report.counters,
            advised_timeout_seconds: advised.map(|(_, timeout)| timeout.as_secs()),
            code,
        }))
    }

    /// Takes the command's lock, and returns it with the store of run times that holds it. A sandbox may forbid the
    /// usual store, and then the store in the coder's checkout is used.
    fn lock_command(&self, dir: &Path) -> Result<Option<(Runtimes, CommandLock)>> {
        let take = |runtimes: Runtimes| {
            Ok(runtimes
                .lock_command(&self.command, dir)?
                .map(|lock| (runtimes, lock)))
        };
        take(self.runtimes.clone()).or_else(|error| match variable("AGENT_LOOP_WORKDIR") {
            Some(checkout) => take(Runtimes::within(Path::new(&checkout))),
            None => Err(error),
        })
    }

    fn program_exists(&self) -> bool {
        let program = Path::new(&self.launch.program);
        which::which(program).is_ok() || (program.components().count() > 1 && program.exists())
    }
}

/// The longest timeout allowed by the run that started us, else by the settings.
fn ceiling(tree: &WorkingTree) -> Result<Duration> {
    let Some(text) = variable(TEST_CEILING) else {
        return Ok(tree.settings.test_ceiling());
    };
    let ceiling = text
        .parse::<Seconds>()
        .ok()
        .map(|ceiling| ceiling.0)
        .filter(|ceiling| !ceiling.is_zero());
    ceiling.ok_or_else(|| {
        failure(
            format!("{TEST_CEILING} cannot be `{text}`"),
            "set it to seconds above 0, or unset it",
        )
    })
}
