//! What can be learnt about an agent's CLI without spending anything.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::{Agent, Seat};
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
    (launch.dir, launch.environment) = (
        Some(empty.path().into()),
        Environment::for_guest(empty.path()),
    );
    launch
        .output(Supervision::Shim, Duration::from_secs(20), 64 << 10)
        .await
        .ok()
}

pub async fn version(seat: &Seat) -> Option<String> {
    let output = ask(seat, &["--version"])
        .await
        .filter(|output| output.exit.success())?;
    Some(
        pattern!(r"[0-9]+(\.[0-9]+)+")
            .find(&String::from_utf8_lossy(&output.stdout))?
            .as_str()
            .to_owned(),
    )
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

impl Agent {
    /// The variables in which its CLI looks for an API key.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Codex => &["CODEX_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::Antigravity | Self::Custom | Self::Host | Self::Bot | Self::Endpoint => &[],
        }
    }
}

pub fn api_key(agent: Agent) -> Option<&'static str> {
    agent
        .key_variables()
        .iter()
        .copied()
        .find(|name| variable(name).is_some())
}

/// A warning if a key in the environment is billed in place of a subscription. gemini follows its
/// own settings rather than the environment, so it is named only if it has a login to lose.
pub fn billing_note(seat: &Seat) -> Option<String> {
    let gemini_login = || {
        variable("HOME").is_some_and(|home| {
            PathBuf::from(home)
                .join(".gemini/oauth_creds.json")
                .exists()
        })
    };
    let name = api_key(seat.agent).filter(|_| seat.agent != Agent::Gemini || gemini_login())?;
    Some(format!(
        "{name} is set, so {} may bill that API key instead of a subscription login; unset it to use the subscription",
        seat.spec.agent
    ))
}

pub async fn login(seat: &Seat) -> Login {
    if let Some(name) = api_key(seat.agent) {
        return Login::ApiKey(name);
    }
    let output = match seat.agent {
        Agent::Claude => ask(seat, &["auth", "status"]).await,
        Agent::Codex => ask(seat, &["login", "status"]).await,
        Agent::Gemini
        | Agent::Antigravity
        | Agent::Custom
        | Agent::Host
        | Agent::Bot
        | Agent::Endpoint => None,
    };
    let Some(output) = output else {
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

/// What codex says if its sandbox cannot start, as on a runner that forbids user namespaces.
pub async fn sandbox_fault(seat: &Seat) -> Option<String> {
    let output = ask(seat, &["sandbox", "--", "true"]).await?;
    (!output.exit.success()).then(|| {
        output
            .stderr
            .lines()
            .last()
            .unwrap_or("it fails")
            .to_owned()
    })
}

pub fn login_command(seat: &Seat) -> String {
    match seat.agent {
        Agent::Claude => "claude auth login".into(),
        Agent::Codex => "codex login".into(),
        Agent::Gemini
        | Agent::Antigravity
        | Agent::Custom
        | Agent::Host
        | Agent::Bot
        | Agent::Endpoint => seat.settings.command[0].clone(),
    }
}
