//! `doctor --live`: one tiny real call for each seat and role, made as a run would make it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use crate::config::{OnQuota, Seconds, Settings};
use crate::engine::{Budget, Cause, Fault, Role, Sha, Usage};
use crate::error::failure;
use crate::git::Repository;
use crate::process::environment;
use crate::prompt::{self, ReplyKind};
use crate::seat::vendor::{self, ProjectFiles};
use crate::seat::{CallLimits, Inheritance, Request, Roster, Seat, TurnRunner, probe};
use crate::store::Journal;
use crate::workflow::env::command::CommandEnv;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct LiveCalls {
    turn_runner: TurnRunner,
    folder: tempfile::TempDir,
}

/// The seats that we start or call ourselves, each with its role.
pub fn roles(roster: &Roster) -> Vec<(&Seat, Role)> {
    let mut roles = Vec::new();
    roles.extend(roster.coder.iter().map(|seat| (seat, Role::Coder)));
    roles.extend(roster.reviewers.iter().map(|seat| (seat, Role::Reviewer)));
    roles.extend(roster.arbiter.iter().map(|seat| (seat, Role::Arbiter)));
    roles.extend(roster.repairer.iter().map(|seat| (seat, Role::Repair)));
    roles.retain(|(seat, _)| !seat.is_host() && !seat.is_bot());
    roles
}

impl LiveCalls {
    pub fn new(env: &CommandEnv, settings: &Settings, project: ProjectFiles) -> Result<Self> {
        let folder = crate::store::private_temporary_dir()?;
        let mut secrets = environment::secrets();
        secrets.extend(vendor::configured_secrets(&project));
        let settings = Settings {
            agent_max_retries: 0,
            on_quota: OnQuota::Exit,
            quota_patience: Seconds::whole(0),
            ..settings.clone()
        };
        let turn_runner = TurnRunner {
            settings: Rc::new(settings),
            secrets,
            inheritance: Inheritance::All.into(),
            project,
            journal: Journal::at(folder.path().join("journal")),
            emit: env.emit.clone(),
            logs: folder.path().join("logs"),
            repairer: None,
            folders_made: 0.into(),
            only_collects: false,
            // The call shows whether a remembered quota stop still holds.
            call_limits: CallLimits::new(
                env.dirs.clone(),
                Budget::default(),
                Usage::default(),
                true,
            ),
            reviews_in_panes: false,
            cancel_token: env.cancel_token.clone(),
        };
        Ok(Self {
            turn_runner,
            folder,
        })
    }

    /// Calls the seat in an empty repository. Returns what to say of its answer.
    pub async fn call(&self, seat: &Seat, role: Role) -> Result<String> {
        seat.require_installed()?;
        let checkout = tempfile::tempdir_in(self.folder.path())?;
        Repository::scratch(checkout.path(), "main").await?;
        let noun = match role {
            Role::Coder => "coder",
            Role::Arbiter => "arbiter",
            Role::Repair => "repairer",
            _ => "reviewer",
        };
        let kind = match role {
            Role::Coder => ReplyKind::CoderFollowup,
            _ => ReplyKind::PrReview,
        };
        let request = Request {
            label: format!("{} as {noun}", seat.name),
            prompt: prompt::trial(kind)?,
            ..Request::new(String::new(), &seat.name, kind, role, 1, Sha::default())
        };
        let calling = self
            .turn_runner
            .call(seat, &request, checkout.path(), TIMEOUT);
        let (call, outcome) = calling.await?;
        if let Err(fault) = outcome {
            let message = format!("as {noun}: {}: {}", fault.cause, fault.message);
            return Err(failure(message, remedy(seat, &fault)));
        }
        let model = call.model.map(|model| format!(" with {model}"));
        Ok(format!(
            "answered as {noun}{}, in {} s",
            model.unwrap_or_default(),
            call.usage.seconds
        ))
    }
}

fn remedy(seat: &Seat, fault: &Fault) -> String {
    match (fault.cause, fault.resume_at) {
        (Cause::Auth, _) if seat.is_endpoint() => "give it a key that the server accepts".into(),
        (Cause::Auth, _) => format!(
            "log in with `{}`, or correct its key",
            probe::login_command(seat)
        ),
        (Cause::Quota, Some(time)) => format!("wait until {time}, or name another agent"),
        (Cause::Billing, _) => "add credit to its account, or name another agent".into(),
        (Cause::BadModel, _) => "name a model that its account has".into(),
        (Cause::Transient, _) => "try again in a minute".into(),
        _ => "check that the agent works by itself, in this shell".into(),
    }
}
