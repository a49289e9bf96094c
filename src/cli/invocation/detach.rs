//! `--detach`: a run that outlives the shell call that started it.
//!
//! The run starts with pipes for its output. When its first task begins it redirects the output to the files of
//! its job, which closes the pipes. What goes wrong before that is thus reported as it would be anyway.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::command_line::CommandLine;
use crate::cli::terminal::reply::Reply;
use crate::error::{failure, usage};
use crate::process::outer_sandbox;
use crate::report::fit_stdout;
use crate::store;
use crate::store::{Dirs, Lock, lost_output};
use crate::text::printable;
use crate::workflow::unattended::exit::Exit;

const RESULT: &str = "result.json";
const PROGRESS: &str = "progress.log";
const EXIT: &str = "exit.json";
const LOCK: &str = "lock";

/// The job that this process is, or goes on with.
static JOB: OnceLock<DetachedJob> = OnceLock::new();

struct DetachedJob {
    dir: PathBuf,
    /// Tells other processes that the job is running.
    _lock: Lock,
    /// `resume` started this process, so its stdout is not the job's file.
    is_adopted: bool,
}

/// Starts this command again as a job, and waits until its first task has begun.
pub fn launch(args: &[OsString], line: &CommandLine, prints_json: bool) -> Result<Reply> {
    if let Some(format) = line.value_of("format")
        && !["text", "json"].contains(&format)
    {
        return Err(usage(
            format!("a detached run cannot print {format}"),
            format!(
                "leave --format out, and afterwards ask `agent-loop status --wait --format {format}`"
            ),
        ));
    }
    outer_sandbox::require_outside("a detached run dies when this command ends")?;
    let name = format!(
        "{}-{}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        std::process::id()
    );
    let dir = Dirs::from_environment()?.jobs().join(&name);
    let mut flag = OsString::from("--job-dir=");
    flag.push(&dir);
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command
        .arg(flag)
        .args(&args[1..])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the run")?;
    let mut stdout = child.stdout.take().context("the run has no pipes")?;
    let mut stderr = child.stderr.take().context("the run has no pipes")?;
    let copying = std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::stderr()));
    let mut printed = Vec::new();
    stdout.read_to_end(&mut printed)?;
    let _ = copying.join();
    if dir.join(RESULT).exists() {
        return Ok(relay(&running(&dir, &name, prints_json)));
    }
    let exit = Exit::of_child(child.wait()?.code()).unwrap_or(Exit::Error);
    store::remove_dir(&dir)?;
    let result = serde_json::from_slice(&printed).unwrap_or_default();
    Ok(relay(&result).with_exit(exit))
}

/// The first thing that the detached process does.
pub fn begin(dir: &Path) -> Result<()> {
    nix::unistd::setsid()?;
    let lock = Lock::try_take(&dir.join(LOCK))?.context("the job is running already")?;
    JOB.get_or_init(|| DetachedJob {
        dir: dir.to_owned(),
        _lock: lock,
        is_adopted: false,
    });
    Ok(())
}

/// A resumed run writes its result to the job that first started it, unless `clean` has removed that job.
pub fn adopt(dir: &Path) {
    if dir.join(RESULT).exists()
        && let Ok(Some(lock)) = Lock::try_take(&dir.join(LOCK))
    {
        JOB.get_or_init(|| DetachedJob {
            dir: dir.to_owned(),
            _lock: lock,
            is_adopted: true,
        });
    }
}

pub fn job() -> Option<PathBuf> {
    JOB.get().map(|job| job.dir.clone())
}

pub fn keep_result(result: &Value) {
    if let Some(job) = JOB.get().filter(|job| job.is_adopted) {
        let fallback = json!({"message": "`agent-loop resume` has finished this run."});
        let text = if result.is_null() { &fallback } else { result }.to_string();
        let written = store::write_atomically(&job.dir.join(RESULT), text.as_bytes());
        lost_output::check("the job's result", written.map_err(std::io::Error::other));
    }
}

/// Redirects the output from the caller's pipes to the job's files. If that fails, the caller simply waits for the end.
pub fn release_caller() {
    let Some(DetachedJob { dir, .. }) = JOB.get().filter(|job| !job.dir.join(RESULT).exists())
    else {
        return;
    };
    let redirect = || -> Result<()> {
        let progress = File::create(dir.join(PROGRESS))?;
        let nothing = File::open("/dev/null")?;
        let result = File::create(dir.join(RESULT))?;
        std::io::stdout().flush()?;
        nix::unistd::dup2_stdin(nothing)?;
        nix::unistd::dup2_stderr(progress)?;
        Ok(nix::unistd::dup2_stdout(result)?)
    };
    if redirect().is_err() {
        let _ = store::remove_file(&dir.join(RESULT));
    }
}

pub fn end(exit: Exit) {
    if let Some(DetachedJob { dir, .. }) = JOB.get() {
        let _ = store::write_json(&dir.join(EXIT), &exit);
    }
}

/// `status --job`: the run's own result and exit code, once it has them.
pub async fn report(
    name: &str,
    patience: Duration,
    exit_code: bool,
    prints_json: bool,
) -> Result<Reply> {
    let dir = Dirs::from_environment()?.jobs().join(name);
    if name.contains('/') || !dir.join(RESULT).exists() {
        return Err(failure(
            format!("there is no job {name}"),
            "`agent-loop status --all` lists the runs on this machine",
        ));
    }
    let lock = dir.join(LOCK);
    if Lock::try_take(&lock)?.is_none()
        && tokio::time::timeout(patience, Lock::take(&lock))
            .await
            .is_err()
    {
        let exit = if exit_code {
            Exit::Unfinished
        } else {
            Exit::Done
        };
        return Ok(relay(&running(&dir, name, prints_json)).with_exit(exit));
    }
    let result = serde_json::from_slice(&store::read(&dir.join(RESULT))?.unwrap_or_default()).ok();
    let (result, code) = result
        .zip(store::read_json(&dir.join(EXIT))?)
        .ok_or_else(|| {
            let hint = format!(
                "`agent-loop resume` goes on where it stopped; {} shows how far it came",
                dir.join(PROGRESS).display()
            );
            failure(format!("job {name} was killed"), hint)
        })?;
    Ok(relay(&result).with_exit(Exit::from_code(code)))
}

fn running(dir: &Path, name: &str, prints_json: bool) -> Value {
    json!({
        "state": "pending",
        "detached": true,
        "job": name,
        "progress_log": dir.join(PROGRESS),
        "message": format!("Running in the background. Its progress is in {}.", dir.join(PROGRESS).display()),
        "next_command": format!("agent-loop status --job {name} --wait{}", if prints_json { " --json" } else { "" }),
    })
}

/// A job's result, as the reply of the command that asked for it.
fn relay(result: &Value) -> Reply {
    let lines = [
        ("", "message"),
        ("error: ", "error"),
        ("hint: ", "hint"),
        ("  Next: ", "next_command"),
        ("  To merge: ", "merge_command"),
    ];
    let text: String = lines
        .iter()
        .filter_map(|(label, key)| Some(format!("{label}{}\n", result[key].as_str()?)))
        .collect();
    Reply::new(result, fit_stdout(&printable(&text), 2))
}
