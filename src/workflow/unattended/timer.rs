//! A systemd user timer that resumes a paused run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use etcetera::BaseStrategy;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::pause::Paused;
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Launch, Supervision, scope};
use crate::store;
use crate::text::{one_line, shell_join};

const PREFIX: &str = "agent-loop-resume-";
/// The variables that `resume` needs to find the pause, which holds all others. None of them is a secret.
const VARIABLES: [&str; 4] = [
    "PATH",
    "AGENT_LOOP_STATE_DIR",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];

#[derive(Debug, Serialize)]
pub struct Timer {
    pub run: String,
    pub unit: String,
    pub at: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheduled {
    Timer(Timer),
    /// There is no systemd for this user.
    CronLine(String),
}

fn unit_folder() -> Result<PathBuf> {
    Ok(etcetera::base_strategy::Xdg::new()?
        .config_dir()
        .join("systemd/user"))
}

async fn systemctl(args: &[&str]) -> Result<()> {
    let mut launch = Launch::new("systemctl", ["--user"].iter().chain(args));
    if let Some(dir) = scope::runtime_dir() {
        launch.environment.set("XDG_RUNTIME_DIR", dir);
    }
    let output = launch
        .output(Supervision::Direct, Duration::from_secs(30), 1 << 20)
        .await?;
    if output.exit.success() {
        return Ok(());
    }
    Err(failure(
        format!(
            "systemctl {} failed: {}",
            args.join(" "),
            one_line(&output.stderr)
        ),
        "see `systemctl --user status`",
    ))
}

/// One word of a unit file.
fn quoted(word: &str) -> String {
    format!(
        "\"{}\"",
        word.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
            .replace('%', "%%")
    )
}

pub async fn install(paused: &Paused, dry_run: bool) -> Result<Scheduled> {
    let run = paused.name();
    let program = std::env::current_exe()?.to_string_lossy().into_owned();
    let variables = VARIABLES
        .iter()
        .filter_map(|name| Some(format!("{name}={}", variable(name)?)));
    if systemctl(&["show", "--property=Version"]).await.is_err() {
        let words = ["env".to_owned()].into_iter().chain(variables).chain([
            program,
            "resume".into(),
            "--all".into(),
            "--quiet".into(),
        ]);
        return Ok(Scheduled::CronLine(format!(
            "*/15 * * * * {}",
            shell_join(words).replace('%', "\\%")
        )));
    }
    // A time that has passed when the timer starts would never come.
    let earliest = Timestamp::now() + SignedDuration::from_secs(10);
    let due =
        paused.pause.resume_at.unwrap_or(earliest).max(earliest) + SignedDuration::from_secs(1);
    let at = due.strftime("%Y-%m-%d %H:%M:%S UTC").to_string();
    let unit = format!("{PREFIX}{run}.timer");
    let folder = unit_folder()?;
    if !dry_run {
        let environment: String = variables
            .map(|setting| format!("Environment={}\n", quoted(&setting)))
            .collect();
        let start = format!("{} resume {run} --from-timer", quoted(&program));
        let heading = format!("[Unit]\nDescription=Resume the agent-loop run {run}\n");
        let service = format!(
            "{heading}\n[Service]\nType=oneshot\n{environment}ExecStart={start}\nSuccessExitStatus=3 4 5 6\n"
        );
        let timer = format!(
            "{heading}\n[Timer]\nOnCalendar={at}\nAccuracySec=1s\nPersistent=true\nOnUnitInactiveSec=15min\n\n[Install]\nWantedBy=timers.target\n"
        );
        store::write_atomically(
            &folder.join(format!("{PREFIX}{run}.service")),
            service.as_bytes(),
        )?;
        store::write_atomically(&folder.join(&unit), timer.as_bytes())?;
        for args in [
            &["daemon-reload"][..],
            &["enable", &unit],
            &["restart", &unit],
        ] {
            systemctl(args).await?;
        }
    }
    Ok(Scheduled::Timer(Timer { run, unit, at }))
}

pub fn list() -> Result<Vec<Timer>> {
    let timer = |path: &PathBuf| {
        let unit = path.file_name()?.to_str()?.to_owned();
        let run = unit
            .strip_prefix(PREFIX)?
            .strip_suffix(".timer")?
            .to_owned();
        let at = std::fs::read_to_string(path)
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("OnCalendar="))?
            .to_owned();
        Some(Timer { run, unit, at })
    };
    Ok(store::entries(&unit_folder()?)
        .iter()
        .filter_map(timer)
        .collect())
}

impl Timer {
    pub async fn remove(&self) -> Result<()> {
        // The files are removed even if systemd cannot be reached.
        let _ = systemctl(&["disable", "--now", &self.unit]).await;
        let _ = systemctl(&["clean", "--what=state", &self.unit]).await;
        let file = unit_folder()?.join(&self.unit);
        store::remove_file(&file.with_extension("service"))?;
        store::remove_file(&file)?;
        let _ = systemctl(&["daemon-reload"]).await;
        Ok(())
    }
}
