//! Runs a check, such as the test command, in a checkout.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::error::failure;
use crate::process::{CappedLog, Child, Environment, Exit, Launch, Tail};
use crate::text::{printable, tail};

const TAIL_BYTES: usize = 6_000;
/// The shell's statuses for a program that it cannot run, or cannot find.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

pub struct Outcome {
    /// `None` if it timed out, was killed or did not start.
    pub exit_code: Option<i32>,
    pub output_tail: String,
    /// Why its program, or the folder to run it in, is not there.
    pub not_started: Option<String>,
}

/// `log_dir` receives the whole output, up to `log_limit`.
pub async fn run(command: &str, dir: &Path, timeout: Duration, log_dir: &Path, log_limit: u64) -> Result<Outcome> {
    if !dir.is_dir() {
        return Ok(Outcome {
            exit_code: None,
            output_tail: String::new(),
            not_started: Some("the commit has no such test folder".into()),
        });
    }
    // One stream, so that the tail keeps the order in which things happened.
    let mut launch = Launch::new("/bin/sh", ["-c", &format!("exec 2>&1\n{command}")]);
    (launch.dir, launch.environment) = (Some(dir.into()), Environment::for_guest(&log_dir.join("no-gh-login")));
    let mut child = Child::spawn(&launch)?;
    let (mut log, mut output) = (CappedLog::create(&log_dir.join("output.log"), log_limit)?, Tail::default());
    let drain = async {
        while let Some((_, bytes)) = child.read().await {
            log.write(bytes);
            output.push(bytes);
        }
    };
    let exit = match tokio::time::timeout(timeout, drain).await {
        Ok(()) => Some(child.wait().await),
        Err(_) => {
            child.stop().await;
            None
        }
    };
    let output = printable(&output.text());
    let remark = match &exit {
        Some(Exit::Code(_)) => String::new(),
        Some(exit) => format!("\n[the command {exit}]"),
        None => format!("\n[the command timed out after {} s]", timeout.as_secs_f64()),
    };
    let exit_code = exit.and_then(|exit| exit.code());
    // A test script can exit with these too, so the program itself is looked for.
    let missing = program(command)
        .filter(|name| exit_code.is_some_and(|code| NOT_RUNNABLE.contains(&code)) && !is_runnable(name, dir));
    Ok(Outcome {
        exit_code: exit_code.filter(|_| missing.is_none()),
        output_tail: format!("{}{remark}", tail(output.trim_end(), TAIL_BYTES)),
        not_started: missing.map(|name| format!("`{name}` was not found, or is not executable")),
    })
}

/// Refuses a command that no commit could make work.
pub async fn require_startable(command: &str) -> Result<()> {
    let hint = "correct --test-command, or test_command in the settings";
    let syntax = Launch::new("/bin/sh", ["-n", "-c", command])
        .output(crate::process::Supervision::Direct, Duration::from_secs(10), 4096)
        .await?;
    if !syntax.exit.success() {
        return Err(failure(format!("the test command is not valid shell: {}", syntax.stderr.trim()), hint));
    }
    match program(command)
        .filter(|name| (name.starts_with('/') || !name.contains('/')) && !is_runnable(name, Path::new("/")))
    {
        Some(name) => {
            Err(failure(format!("the test command cannot start: `{name}` is not an executable on PATH"), hint))
        }
        None => Ok(()),
    }
}

/// The file of the repository that the command starts with, if it plainly does.
pub fn script(command: &str) -> Option<String> {
    let is_plain = |name: &String| name.contains('/') && !name.starts_with('/') && !name.contains("..");
    program(command).filter(is_plain).map(|name| name.trim_start_matches("./").to_owned())
}

/// The program that the command starts with, unless the shell has a hand in finding it.
fn program(command: &str) -> Option<String> {
    const SHELL_WORDS: &[&str] = &[
        "cd", "exit", "export", "set", "unset", "exec", "eval", "source", ".", ":", "if", "for", "while", "until",
        "case", "trap", "ulimit", "umask", "command", "type", "time", "read", "test", "true", "false", "echo",
        "printf", "kill", "wait", "alias", "hash",
    ];
    let first = command.split_whitespace().next()?;
    let is_plain = first.chars().all(|c| c.is_alphanumeric() || "-_./+".contains(c)) && !command.contains("()");
    (is_plain && !SHELL_WORDS.contains(&first)).then(|| first.to_owned())
}

fn is_runnable(name: &str, dir: &Path) -> bool {
    which::which_in(name, std::env::var_os("PATH"), dir).is_ok()
}
