//! What can be learnt about an agent's CLI without spending anything.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::definition::Seat;
use super::vendor::SandboxProbe;
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Environment, Launch, Output, Supervision};
use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    LoggedIn,
    LoggedOut,
    /// This variable holds a key.
    ApiKey(&'static str),
    Unknown,
}

async fn ask(seat: &Seat, args: &[&str]) -> Option<Output> {
    let (program, first_args) = seat.settings.command.split_first()?;
    let mut launch = Launch::new(
        program,
        first_args
            .iter()
            .map(String::as_str)
            .chain(args.iter().copied()),
    );
    // Away from the repository, whose agent settings must not be loaded.
    let empty = tempfile::tempdir().ok()?;
    launch.dir = Some(empty.path().into());
    launch.environment = Environment::for_guest(empty.path());
    launch
        .output(Supervision::Shim, Duration::from_secs(20), 64 << 10)
        .await
        .ok()
}

pub async fn version(seat: &Seat) -> Option<String> {
    let args = seat
        .vendor()
        .map_or(&["--version"][..], |vendor| vendor.version_args);
    let output = ask(seat, args).await?;
    if !output.exit.success() {
        return None;
    }
    let said = String::from_utf8_lossy(&output.stdout);
    let version = pattern!(r"[0-9]+(\.[0-9]+)+").find(&said)?;
    Some(version.as_str().to_owned())
}

pub(super) fn is_older(version: &str, than: &str) -> bool {
    let numbers = |text: &str| {
        text.trim_start_matches('v')
            .split('.')
            .map(|part| part.parse::<u64>().unwrap_or(0))
            .chain([0; 4])
            .take(4)
            .collect::<Vec<_>>()
    };
    numbers(version) < numbers(than)
}

pub async fn require_version(seat: &Seat) -> Result<()> {
    let Some(minimum) = &seat.settings.min_version else {
        return Ok(());
    };
    let found = version(seat).await;
    if found
        .as_ref()
        .is_some_and(|found| !is_older(found, minimum))
    {
        return Ok(());
    }
    let message = format!(
        "{} is version {}, and the settings ask for {minimum}",
        seat.name,
        found.as_deref().unwrap_or("unknown")
    );
    Err(failure(
        message,
        format!(
            "upgrade it, or lower min_version under [agents.{}]",
            seat.spec.agent
        ),
    ))
}

/// The first of the seat's key variables that is set.
fn api_key(seat: &Seat) -> Option<&'static str> {
    seat.key_variables()
        .iter()
        .copied()
        .find(|name| variable(name).is_some())
}

/// A warning if a key in the environment is billed in place of a subscription.
pub fn billing_note(seat: &Seat) -> Option<String> {
    let name = api_key(seat)?;
    if let Some(file) = seat.vendor()?.subscription_file
        && !Path::new(&variable("HOME")?).join(file).exists()
    {
        return None;
    }
    Some(format!(
        "{name} is set, so {} may bill that API key instead of a subscription login; unset it to use the subscription",
        seat.spec.agent
    ))
}

pub async fn login(seat: &Seat) -> Login {
    if let Some(name) = api_key(seat) {
        return Login::ApiKey(name);
    }
    let Some(probe) = seat.vendor().and_then(|vendor| vendor.login.as_ref()) else {
        return Login::Unknown;
    };
    let Some(output) = ask(seat, probe.status_args).await else {
        return Login::Unknown;
    };
    let said = format!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        output.stderr
    )
    .to_lowercase()
    .replace([' ', '"'], "");
    if said.contains("notloggedin") || said.contains("loggedin:false") {
        Login::LoggedOut
    } else if output.exit.success() {
        Login::LoggedIn
    } else {
        Login::Unknown
    }
}

/// What the CLI says if its sandbox cannot start, as on a runner that forbids user namespaces.
pub async fn sandbox_fault(seat: &Seat, probe: &SandboxProbe) -> Option<String> {
    let output = ask(seat, probe.args).await?;
    if output.exit.success() {
        return None;
    }
    Some(
        output
            .stderr
            .lines()
            .last()
            .unwrap_or("it fails")
            .to_owned(),
    )
}

pub fn login_command(seat: &Seat) -> &str {
    match seat.vendor().and_then(|vendor| vendor.login.as_ref()) {
        Some(probe) => probe.login_command,
        None => &seat.settings.command[0],
    }
}
