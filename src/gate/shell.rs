//! What can be told about a shell command without running it.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::config::{CheckSpec, FORMAT_COMMAND, SETUP_COMMAND, TEST_COMMAND};
use crate::error::failure;
use crate::process::{Launch, Supervision};
use crate::text::shell_quote;

/// The shell's statuses for a program that it cannot run, or cannot find.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

/// What a message calls this check, and where its command can be corrected.
pub fn describe(name: &str) -> (String, String) {
    match name {
        TEST_COMMAND => (
            "the test command".into(),
            "correct --test-command, or test_command in the settings".into(),
        ),
        SETUP_COMMAND => (
            "the set-up command".into(),
            "correct --setup-command, or setup_command in the settings".into(),
        ),
        FORMAT_COMMAND => (
            "the format command".into(),
            "correct format_command in the settings".into(),
        ),
        _ => (
            format!("the check `{name}`"),
            format!(
                "correct it with `agent-loop profile set {} COMMAND`",
                shell_quote(name)
            ),
        ),
    }
}

pub async fn require_valid(check: &CheckSpec) -> Result<()> {
    let syntax = Launch::new("/bin/sh", ["-n", "-c", &check.command]);
    let syntax = syntax
        .output(Supervision::Direct, Duration::from_secs(10), 4096)
        .await?;
    if syntax.exit.success() {
        return Ok(());
    }
    let (what, hint) = describe(&check.name);
    Err(failure(
        format!("{what} is not valid shell: {}", syntax.stderr.trim()),
        hint,
    ))
}

/// Fails if the command starts with a program from outside the repository that is not installed.
pub fn require_installed(check: &CheckSpec) -> Result<()> {
    let is_outside = |name: &String| name.starts_with('/') || !name.contains('/');
    match program(&check.command)
        .filter(is_outside)
        .filter(|name| !is_runnable(name, Path::new("/")))
    {
        Some(name) => {
            let (what, mut hint) = describe(&check.name);
            if check.name != SETUP_COMMAND {
                hint += "; or install it, by hand or with setup_command";
            }
            Err(failure(
                format!("{what} cannot start: `{name}` is not an executable on PATH"),
                hint,
            ))
        }
        None => Ok(()),
    }
}

/// The program that the shell could not run. A test script can exit with the same codes, so the
/// program itself is looked for.
pub(super) fn missing_program(command: &str, exit_code: Option<i32>, dir: &Path) -> Option<String> {
    if !NOT_RUNNABLE.contains(&exit_code?) {
        return None;
    }
    program(command).filter(|name| !is_runnable(name, dir))
}

/// The file of the repository that the command starts with, if it plainly does.
pub fn script(command: &str) -> Option<String> {
    let is_plain =
        |name: &String| name.contains('/') && !name.starts_with('/') && !name.contains("..");
    program(command)
        .filter(is_plain)
        .map(|name| name.trim_start_matches("./").to_owned())
}

/// The program that the command starts with, unless it is a shell word or needs expansion.
fn program(command: &str) -> Option<String> {
    const SHELL_WORDS: &[&str] = &[
        "cd", "exit", "export", "set", "unset", "exec", "eval", "source", ".", ":", "if", "for",
        "while", "until", "case", "trap", "ulimit", "umask", "command", "type", "time", "read",
        "test", "true", "false", "echo", "printf", "kill", "wait", "alias", "hash",
    ];
    let first = command.split_whitespace().next()?;
    let is_plain = first
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./+".contains(c))
        && !command.contains("()");
    (is_plain && !SHELL_WORDS.contains(&first)).then(|| first.to_owned())
}

fn is_runnable(name: &str, dir: &Path) -> bool {
    which::which_in(name, std::env::var_os("PATH"), dir).is_ok()
}
