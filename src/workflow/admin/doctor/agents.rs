//! What can be said of the agents and the seats without a call.

use anyhow::Result;

use crate::config::{SeatSpec, Settings};
use crate::engine::{Cause, State};
use crate::error::failure;
use crate::seat::probe::Login;
use crate::seat::vendor::{VENDORS, Vendor};
use crate::seat::{Roster, Seat, SeatKind, Wanted, acp, endpoint, probe, remembered_quota_stop};
use crate::store::Dirs;
use crate::text::{list, shell_join};
use crate::workflow::turn::scripts::script_position;

/// The vendors' CLIs, the ACP agents that are installed or seated, and the agents in the settings.
pub fn names(settings: &Settings) -> Vec<&str> {
    let mut names: Vec<&str> = VENDORS.iter().map(|vendor| vendor.name).collect();
    let mut others: Vec<&str> = acp::AGENTS.iter().map(|agent| agent.name).collect();
    others.retain(|name| which::which(name).is_ok() || is_seated(name, settings));
    others.extend(settings.agents.keys().map(String::as_str));
    for name in others {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

pub fn is_seated(name: &str, settings: &Settings) -> bool {
    let mut seats = settings
        .coder
        .iter()
        .chain(&settings.reviewers)
        .chain(&settings.arbiter);
    seats.any(|seat| seat.agent == name)
}

pub async fn agent(name: &str, settings: &Settings) -> Result<String> {
    let mut seat = Seat::new(&SeatSpec::agent(name), settings)?;
    let command = shell_join(&seat.settings.command);
    // The seat's script would be run from the base, and is not looked for in the working tree.
    if script_position(&seat.settings.command).is_some() {
        return Ok(format!("{command}, from the base branch"));
    }
    seat.require_installed()?;
    match seat.kind {
        SeatKind::Custom => Ok(command),
        SeatKind::Endpoint => {
            let key = match endpoint::key(&seat).await? {
                Some(_) => "with a key",
                None => "with no key",
            };
            Ok(format!(
                "an OpenAI-compatible API, {key}; it was not called"
            ))
        }
        SeatKind::Acp(_) => acp_agent(&mut seat).await,
        SeatKind::Cli(_) | SeatKind::Host | SeatKind::Bot => cli(&seat).await,
    }
}

async fn cli(seat: &Seat) -> Result<String> {
    let (version, login, is_recent) = tokio::join!(
        probe::version(seat),
        probe::login(seat),
        probe::require_version(seat)
    );
    is_recent?;
    let version = version.unwrap_or_else(|| "version unknown".into());
    match login {
        Login::LoggedIn => Ok(format!("{version}, logged in")),
        Login::ApiKey(name) => Ok(format!(
            "{version}, with the key in {name}, which is billed instead of any subscription"
        )),
        Login::Unknown => Ok(format!(
            "{version}; it cannot tell for free whether it is logged in"
        )),
        Login::LoggedOut => Err(failure(
            format!("{version}, not logged in"),
            format!("run `{}`", probe::login_command(seat)),
        )),
    }
}

async fn acp_agent(seat: &mut Seat) -> Result<String> {
    probe::require_version(seat).await?;
    let model = probe::own_model(seat).await.map_err(|fault| {
        if fault.cause == Cause::Auth {
            return failure(
                "not logged in",
                format!("run `{}`", probe::login_command(seat)),
            );
        }
        let command = shell_join(&seat.settings.command);
        failure(
            format!("it opens no session: {}", fault.message),
            format!("check that `{command}` speaks the Agent Client Protocol"),
        )
    })?;
    let model = model.unwrap_or("not reported".into());
    let company = seat.company.name().unwrap_or("not known");
    Ok(format!(
        "speaks ACP; its own model is {model}, and its vendor {company}"
    ))
}

/// An error if runs would pause before they call this agent.
pub fn require_quota(name: &str, settings: &Settings, dirs: &Dirs) -> Result<()> {
    let seat = Seat::new(&SeatSpec::agent(name), settings).ok();
    if let Some(stop) = seat.and_then(|seat| remembered_quota_stop(dirs, &seat))
        && let Some(time) = stop.resume_at
    {
        return Err(failure(
            format!("{name} is out of quota until {time}: {}", stop.message),
            "wait, or name another agent; if the quota is back, run with --now",
        ));
    }
    Ok(())
}

/// `None` if the vendor has no sandbox to check, or its CLI cannot be run from here.
pub async fn sandbox(vendor: &Vendor, settings: &Settings) -> Option<Result<String>> {
    let probe = vendor.sandbox.as_ref()?;
    let name = vendor.name;
    let seat = Seat::new(&SeatSpec::agent(name), settings).ok()?;
    if seat.program().is_none() || script_position(&seat.settings.command).is_some() {
        return None;
    }
    Some(match probe::sandbox_fault(&seat, probe).await {
        Some(fault) => Err(failure(
            format!("{name} cannot run commands: {fault}"),
            probe.hint,
        )),
        None => Ok(format!("{name}'s sandbox works")),
    })
}

/// The seats of a first run. `settings` must point at no script in the working tree, since choosing runs the agents.
pub async fn roster(settings: &Settings) -> Result<Roster> {
    Roster::choose(settings, &State::default(), Wanted::CoderToo).await
}

pub fn describe(roster: &Roster) -> String {
    let note = roster
        .why_same_vendor()
        .map(|why| format!(" (same-vendor, since {why})"));
    format!(
        "{} codes, reviewed by {}{}",
        list(roster.coder.iter().map(|seat| &seat.name)),
        list(roster.reviewers.iter().map(|seat| &seat.name)),
        note.unwrap_or_default()
    )
}
