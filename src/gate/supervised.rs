//! Runs one test command, within its time and its scope.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::Settings;
use crate::engine::CheckStatus;
use crate::engine::containment::Profile;
use crate::process::scope::Scope;
use crate::process::{Child, Exit, Launch, Report, Stream};

pub struct Ended {
    pub status: CheckStatus,
    pub report: Report,
    pub elapsed: Duration,
    timeout: Duration,
}

impl Ended {
    /// `None` unless the command's own status is what decided.
    pub fn exit_code(&self) -> Option<i32> {
        self.report
            .exit
            .code()
            .filter(|_| matches!(self.status, CheckStatus::Passed | CheckStatus::Failed))
    }

    /// What became of "the command", where no exit code says it.
    pub fn remark(&self) -> Option<String> {
        match (self.status, self.report.exhaustion()) {
            (_, Some(limit)) => Some(format!("is resource-exhausted: {limit}")),
            (CheckStatus::TimedOut, _) => {
                Some(format!("timed out after {} s", self.timeout.as_secs_f64()))
            }
            _ => self
                .exit_code()
                .is_none()
                .then(|| self.report.exit.to_string()),
        }
    }
}

/// The time that `output` takes counts too, so a reader that stalls cannot hold off the limit.
pub async fn supervise(
    launch: Launch,
    timeout: Duration,
    settings: &Settings,
    note: &dyn Fn(String),
    mut output: impl AsyncFnMut(Stream, &[u8]),
) -> Result<Ended> {
    let scope = Scope::plan(settings.containment(), Profile::TestGate, timeout, note).await?;
    let started = Instant::now();
    let mut child = Child::spawn(&Launch { scope, ..launch })?;
    let drain = async {
        while let Some((stream, bytes)) = child.read().await {
            output(stream, bytes).await;
        }
    };
    let is_in_time = tokio::time::timeout(timeout, drain).await.is_ok();
    let elapsed = started.elapsed().min(timeout);
    let report = if is_in_time {
        child.wait().await
    } else {
        child.stop().await
    };
    report.pressure().into_iter().for_each(note);
    let status = match &report.exit {
        _ if report.exhaustion().is_some() => CheckStatus::ResourceExhausted,
        _ if !is_in_time => CheckStatus::TimedOut,
        Exit::NotStarted(_) => CheckStatus::NotStarted,
        Exit::Code(0) => CheckStatus::Passed,
        Exit::Code(_) | Exit::Signal(_) => CheckStatus::Failed,
    };
    Ok(Ended {
        status,
        report,
        elapsed,
        timeout,
    })
}
