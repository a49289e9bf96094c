//! What a run leaves in its journal for `status --all` and for the page. No verdict depends on it.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Session;
use super::about::About;
use crate::engine::{RoundState, Sha, SubjectKind};
use crate::report::{Commands, Outcome, StopReason};
use crate::store;
use crate::store::Journal;
use crate::workflow::env::command::Intent;
use crate::workflow::targets::TargetName;
use crate::workflow::targets::address::RunAddress;

/// `run.json`: how a run last stood.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub target: String,
    pub commands: Commands,
    pub dir: PathBuf,
    pub updated_at: Timestamp,
    pub state: RoundState,
    pub stop_reason: Option<StopReason>,
    pub round_number: u32,
    pub head_sha: Sha,
}

impl RunSummary {
    pub const FILE: &str = "run";

    pub fn read(journal: &Journal) -> Option<Self> {
        journal.read(Self::FILE).ok().flatten()
    }
}

/// `view.json`: a copy of a run's latest result, and how to open the run again.
#[derive(Serialize, Deserialize)]
pub struct RunView {
    pub address: RunAddress,
    pub mirror: PathBuf,
    pub updated_at: Timestamp,
    pub result: Value,
    #[serde(default)]
    pub about: About,
}

impl RunView {
    fn file(journal: &Journal) -> PathBuf {
        journal.dir().join("view.json")
    }

    pub fn read(journal: &Journal) -> Option<Self> {
        store::read_json(&Self::file(journal)).ok()?
    }
}

/// Writes both files.
pub fn save(session: &Session, outcome: &Outcome, commands: &Commands) -> Result<()> {
    let summary = RunSummary {
        target: outcome.target.clone(),
        commands: with_decide(session, commands.clone()),
        dir: session.env().dir.clone(),
        updated_at: Timestamp::now(),
        state: outcome.state,
        stop_reason: outcome.stop_reason,
        round_number: outcome.round_number,
        head_sha: outcome.head_sha.clone(),
    };
    session.common().journal.write(RunSummary::FILE, &summary)?;
    publish_view(session, outcome);
    Ok(())
}

/// Writes the view, and tells the page. A failure is passed over.
pub fn publish_view(session: &Session, outcome: &Outcome) {
    if session.intent() == Intent::Read {
        return;
    }
    let common = session.common();
    let view = RunView {
        address: RunAddress::new(
            session.target().lasting_name(session.name()),
            session.env(),
            session.branch(),
        ),
        mirror: common.mirror.home().into(),
        updated_at: Timestamp::now(),
        result: json!(outcome),
        about: About::of(session, outcome.pr_url.as_ref()),
    };
    let _ = store::publish_json(&RunView::file(&common.journal), &view);
    common.journal.notify_watchers();
}

/// The commands of the last run, else the target's plain loop.
pub fn last_commands(session: &Session) -> Commands {
    let common = session.common();
    if let Some(summary) = RunSummary::read(&common.journal) {
        return with_decide(session, summary.commands);
    }
    let mut command = common.loop_command.clone();
    if session.target().issue().is_some() && session.target().subject_kind() == SubjectKind::Plan {
        command += " --plan-first";
    }
    with_decide(session, Commands::all(&command))
}

pub fn with_decide(session: &Session, commands: Commands) -> Commands {
    let target_args = session.common().steer_args.as_str();
    let (before, after) = match session.name() {
        TargetName::Local(_) | TargetName::Work(_) => ("", target_args),
        TargetName::Pull(..) | TargetName::Issue(_) | TargetName::Flow(_) => (target_args, ""),
    };
    Commands {
        decide: format!("agent-loop decide{before}"),
        local_target: after.to_owned(),
        ..commands
    }
}
