//! A task that is planned and then coded on a local branch. Each half has a journal and a ledger.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::charter::Charter;
use super::local::{Spot, ledger_of};
use crate::engine::plan::Plan;
use crate::engine::{Choice, Medium};
use crate::error::failure;
use crate::ledger;
use crate::store::Journal;
use crate::text::trim;
use crate::workflow::policy::for_plan;
use crate::workflow::{Intent, Setup};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorkRef {
    /// With none, the branch's latest.
    pub task: Option<String>,
    /// With none, the half that the work has reached.
    pub half: Option<Medium>,
}

/// `work.json` in the branch's journal: the task that `status` and `decide` mean.
#[derive(Serialize, Deserialize)]
struct Latest {
    task: String,
    /// `review` has run on the branch since.
    overtaken: bool,
}

const LATEST: &str = "work";

pub struct Work {
    pub task: String,
    pub half: Medium,
    pub plan_file: PathBuf,
    pub(super) journal: Journal,
    pub(super) charter: Charter,
}

impl Work {
    pub(super) fn find(setup: &Setup, spot: &Spot, name: &WorkRef, intent: Intent) -> Result<Self> {
        let latest = spot.journal(setup, &[]).read::<Latest>(LATEST)?.map(|latest| latest.task);
        let task = name.task.as_deref().map(|task| trim(task).to_owned()).or(latest).ok_or_else(|| {
            failure(format!("{} has no task in work", spot.name), "start one with `agent-loop work TASK`")
        })?;
        let [planning, coding] = ["plan", "code"].map(|half| spot.journal(setup, &[half, &task]));
        let state = ledger::file::read(&ledger_of(&planning))?.state();
        let plan = match state.confirmation.as_ref().map(|decision| &decision.choice) {
            Some(Choice::Confirm { head, .. }) => Plan::recorded(&state, head.as_str(), &for_plan(&state)),
            _ => None,
        };
        let half = match name.half {
            Some(Medium::Code) if plan.is_none() => {
                return Err(failure(
                    "the plan is not confirmed, so there is no code yet",
                    "`agent-loop status` shows where it stands",
                ));
            }
            Some(half) => half,
            None if plan.is_some() && planning.outbox_files().is_empty() => Medium::Code,
            None => Medium::Plan,
        };
        if intent == Intent::Write {
            spot.journal(setup, &[]).write(LATEST, &Latest { task: task.clone(), overtaken: false })?;
        }
        let charter = Charter {
            task: Some(task.clone()),
            plan: plan.filter(|_| half == Medium::Code),
            author_ids: state.author_ids().cloned().collect(),
            ..Charter::default()
        };
        let plan_file = planning.dir().join("plan.md");
        Ok(Self { task, half, plan_file, journal: if half == Medium::Plan { planning } else { coding }, charter })
    }

    /// Whether the last thing done on this branch was `work`.
    pub(super) fn is_latest(branch: &Journal) -> Result<bool> {
        Ok(branch.read::<Latest>(LATEST)?.is_some_and(|latest| !latest.overtaken))
    }

    pub(super) fn overtake(branch: &Journal) -> Result<()> {
        let latest = branch.read::<Latest>(LATEST)?.filter(|latest| !latest.overtaken);
        latest.map_or(Ok(()), |latest| branch.write(LATEST, &Latest { overtaken: true, ..latest }))
    }
}
