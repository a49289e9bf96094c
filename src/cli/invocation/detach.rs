//! `--detach`: a run that outlives the shell call that started it.
//!
//! The run starts with pipes for its output. When its first task begins it turns to the files of its
//! job, which ends the pipes. What goes wrong before that is thus reported as it would be anyway.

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
use crate::cli::Global;
use crate::cli::terminal::output;
use crate::error::{failure, usage};
use crate::store;
use crate::store::{Dirs, Lock};
use crate::text::printable;

const RESULT: &str = "result.json";
const PROGRESS: &str = "progress.log";
const EXIT: &str = "exit.json";
const LOCK: &str = "lock";

/// The job that this process is, or goes on with.
static JOB: OnceLock<DetachedJob> = OnceLock::new();

struct DetachedJob {
    dir: PathBuf,
    /// Says that it lives.
    _lock: Lock,
    /// `resume` started this process, so its stdout is not the job's file.
    is_adopted: bool,
}

pub fn launch(args: &[OsString], global: Global) -> Result<u8> {
    if let Some(format) = CommandLine::typed()
        .value_of("format")
        .filter(|it| !["text", "json"].contains(it))
    {
        return Err(usage(
            format!("a detached run cannot print {format}"),
            format!(
                "leave --format out, and afterwards ask `agent-loop status --wait --format {format}`"
            ),
        ));
    }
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
    let (mut stdout, mut stderr) = child
        .stdout
        .take()
        .zip(child.stderr.take())
        .context("the run has no pipes")?;
    let relay = std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::stderr()));
    let mut printed = Vec::new();
    stdout.read_to_end(&mut printed)?;
    let _ = relay.join();
    if dir.join(RESULT).exists() {
        return Ok(print(&running(&dir, &name, global), global, 0));
    }
    let code = child
        .wait()?
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1);
    store::remove_dir(&dir)?;
    Ok(print(
        &serde_json::from_slice(&printed).unwrap_or_default(),
        global,
        code,
    ))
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

/// A resumed run answers for the job that first started it, unless that has been cleaned away.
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
        let _ = store::write_atomically(&job.dir.join(RESULT), text.as_bytes());
    }
}

/// Turns from the caller's pipes to the job's files. If that fails, the caller simply waits for the end.
pub fn let_go() {
    let Some(DetachedJob { dir, .. }) = JOB.get().filter(|job| !job.dir.join(RESULT).exists())
    else {
        return;
    };
    let turn = || -> Result<()> {
        let (progress, nothing) = (File::create(dir.join(PROGRESS))?, File::open("/dev/null")?);
        let result = File::create(dir.join(RESULT))?;
        std::io::stdout().flush()?;
        nix::unistd::dup2_stdin(nothing)?;
        nix::unistd::dup2_stderr(progress)?;
        Ok(nix::unistd::dup2_stdout(result)?)
    };
    if turn().is_err() {
        let _ = store::remove_file(&dir.join(RESULT));
    }
}

pub fn end(code: u8) {
    if let Some(DetachedJob { dir, .. }) = JOB.get() {
        let _ = store::write_json(&dir.join(EXIT), &code);
    }
}

/// `status --job`: the run's own result and exit code, once it has them.
pub async fn report(name: &str, patience: Duration, exit_code: bool, global: Global) -> Result<u8> {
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
        return Ok(print(
            &running(&dir, name, global),
            global,
            if exit_code { 6 } else { 0 },
        ));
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
    Ok(print(&result, global, code))
}

fn running(dir: &Path, name: &str, global: Global) -> Value {
    json!({
        "state": "pending",
        "detached": true,
        "job": name,
        "progress_log": dir.join(PROGRESS),
        "message": format!("Running in the background. Its progress is in {}.", dir.join(PROGRESS).display()),
        "next_command": format!("agent-loop status --job {name} --wait{}", if global.json { " --json" } else { "" }),
    })
}

fn print(result: &Value, global: Global, code: u8) -> u8 {
    if global.json {
        output::json(result);
        return code;
    }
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
    output::text(&printable(&text));
    code
}
