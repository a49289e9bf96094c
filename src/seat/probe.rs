//! What can be learnt about an agent's CLI without spending anything.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::acp::{self, Access, Assignment, Dialogue};
use super::company::Company;
use super::definition::Seat;
use super::vendor::{SandboxProbe, StreamEnd, Transcript};
use crate::config::{ModelChoice, Settings};
use crate::engine::{Cause, Fault};
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Child, Environment, Launch, Lines, Output, Stream, Supervision, Tail, clock};
use crate::text::pattern;

const PATIENCE: Duration = Duration::from_secs(20);
/// An agent that speaks ACP may install its provider's library on its first start.
const SESSION_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    LoggedIn,
    LoggedOut,
    /// This variable holds a key.
    ApiKey(&'static str),
    Unknown,
}

async fn ask(seat: &Seat, args: &[&str]) -> Option<Output> {
    let (program, mut first_args) = seat.settings.command.split_first()?;
    // The arguments that make an agent speak ACP are not for its other commands.
    if let Some(agent) = seat.acp_agent()
        && let Some(kept) = first_args.len().checked_sub(agent.args.len())
        && first_args[kept..] == *agent.args
    {
        first_args = &first_args[..kept];
    }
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
        .output(Supervision::Shim, PATIENCE, 64 << 10)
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

pub fn is_older(version: &str, than: &str) -> bool {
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

/// For an agent that speaks ACP, this also finds the seat's company.
pub async fn login_and_company(seat: &mut Seat) -> Login {
    if !seat.is_acp() {
        return login(seat).await;
    }
    match own_model(seat).await {
        Err(fault) if fault.cause == Cause::Auth => Login::LoggedOut,
        _ => Login::Unknown,
    }
}

/// Asks the agent for its model, if only that can tell the seat's company.
pub async fn find_company(seat: &mut Seat) {
    if seat.has_company_of_own_model() {
        // An agent that cannot be asked stays unknown, and its turn reports why.
        let _ = own_model(seat).await;
    }
}

/// The model with which an agent that speaks ACP opens a session, if it says. Where the seat's company follows from
/// that model, it is set.
pub async fn own_model(seat: &mut Seat) -> Result<Option<String>, Fault> {
    let Some(agent) = seat.acp_agent() else {
        return Ok(None);
    };
    let model = match clock::timeout(SESSION_PATIENCE, open_session(seat, agent)).await {
        Ok(Ok(opened)) => opened?,
        Ok(Err(error)) => return Err(Fault::new(Cause::Other, format!("{error:#}"))),
        Err(_) => return Err(Fault::new(Cause::Timeout, "it did not open a session")),
    };
    if seat.has_company_of_own_model() {
        seat.company = Company::of_models(model.as_deref());
    }
    Ok(model)
}

async fn open_session(
    seat: &Seat,
    agent: &'static acp::Agent,
) -> Result<Result<Option<String>, Fault>> {
    let folder = tempfile::tempdir()?;
    let assignment = Assignment {
        access: Access::Read,
        model: &ModelChoice::default(),
        workdir: folder.path(),
        command_limit: PATIENCE,
    };
    let invocation = agent.invocation(&assignment, &seat.settings.args);
    let stdin = folder.path().join("stdin");
    let mut dialogue = Dialogue::new(agent, &assignment, None, &stdin)?;
    let mut launch = Launch::new(seat.executable(), &seat.settings.command[1..]);
    launch.args.extend(invocation.args);
    launch.dir = Some(folder.path().into());
    launch.stdin = Some(stdin);
    launch.environment = seat.environment(&Settings::default(), folder.path());
    for (name, value) in invocation.variables {
        launch.environment.set(name, value);
    }
    let mut child = Child::spawn(&launch)?;
    let mut transcript = Transcript::default();
    let mut lines = Lines::new(4 << 20);
    let mut stderr = Tail::default();
    while transcript.ending.is_none() {
        tokio::select! {
            true = dialogue.advance(&mut transcript) => {}
            read = child.read() => match read {
                Some((Stream::Stdout, bytes)) => lines.push(bytes, |line| dialogue.read_line(line)),
                Some((Stream::Stderr, bytes)) => stderr.push(bytes),
                None => break,
            },
        }
    }
    dialogue.finish(&mut transcript).await;
    let exit = child.kill().await.exit;
    if transcript.ending == Some(StreamEnd::Answered) {
        return Ok(Ok(transcript.model));
    }
    let now = jiff::ZonedDateTime::now();
    Ok(seat
        .conclude(&transcript, &exit, &stderr.text(), &now)
        .map(|_| None))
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
    if let Some(probe) = seat.vendor().and_then(|vendor| vendor.login.as_ref()) {
        return probe.login_command;
    }
    match seat.acp_agent() {
        Some(agent) if !agent.login_command.is_empty() => agent.login_command,
        _ => &seat.settings.command[0],
    }
}
