//! Runs one test command, within its time and its scope.

use std::time::Duration;

use anyhow::Result;

use crate::config::Settings;
use crate::engine::CheckStatus;
use crate::engine::containment::Profile;
use crate::process::clock::{self, Instant};
use crate::process::scope::Scope;
use crate::process::{Child, Exit, Launch, Report, Stream};

pub struct Ended {
    pub status: CheckStatus,
    pub report: Report,
    pub elapsed: Duration,
    timeout: Duration,
}

impl Ended {
    /// `None` unless the command's own exit decided the status, rather than a limit.
    pub fn exit_code(&self) -> Option<i32> {
        match self.status {
            CheckStatus::Passed | CheckStatus::Failed => self.report.exit.code(),
            _ => None,
        }
    }

    /// Completes the sentence "the command …" when no exit code explains the result.
    pub fn remark(&self) -> Option<String> {
        match (self.status, self.report.exhaustion()) {
            (_, Some(limit)) => Some(format!("is resource-exhausted: {limit}")),
            (CheckStatus::TimedOut, _) => {
                Some(format!("timed out after {} s", self.timeout.as_secs_f64()))
            }
            _ if self.exit_code().is_none() => Some(self.report.exit.to_string()),
            _ => None,
        }
    }
}

/// The time that `output` takes counts too, so a reader that stalls cannot delay the timeout.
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
    let is_in_time = clock::timeout(timeout, drain).await.is_ok();
    let elapsed = started.elapsed().min(timeout);
    let report = if is_in_time {
        child.wait().await
    } else {
        child.stop().await
    };
    if let Some(warning) = report.pressure() {
        note(warning);
    }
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
