//! The stages that the commands on an issue are made of: its plan, its phases and its first code.

use std::ops::ControlFlow;

use anyhow::Result;
use serde::Serialize;

use super::phases::{Divided, PhaseIssue};
use super::{assignment, phases};
use crate::engine::Mode;
use crate::engine::phases::Automation;
use crate::engine::plan::Plan;
use crate::error::failure;
use crate::github::Reference;
use crate::ledger::notice::{Child, DecompositionMode};
use crate::workflow::drive::attendant::Attendant;
use crate::workflow::drive::attended::{AttendedRun, Launcher, RunEnd, RunRequest};
use crate::workflow::targets::{IssueRef, TargetName};

/// One command's work on one issue.
pub struct Stages<'a, L> {
    pub launcher: &'a L,
    /// The issue as it was typed, for messages.
    pub name: String,
    pub issue: Reference,
    pub base: Option<String>,
    pub dry_run: bool,
    /// The command that implements an approved plan.
    pub implement_command: String,
    /// The command that has a plan written.
    pub plan_command: String,
    pub milestones: Milestones,
}

/// What the stages have done so far. The fields are keys of the command's result.
#[derive(Default, Serialize)]
pub struct Milestones {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split_issues: Option<Vec<Child>>,
    #[serde(flatten)]
    pub due_phase: Option<DuePhase>,
    /// Whether the issue had its pull request before `implement` ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr: Option<u32>,
}

#[derive(Serialize)]
pub struct DuePhase {
    /// `None` once every phase is done.
    phase: Option<PhaseIssue>,
    decomposition_reused: bool,
    plan_hash: String,
}

/// The attempt to divide a plan into phases.
pub struct Division {
    pub plan_hash: String,
    pub mode: DecompositionMode,
    pub result: Divided,
}

/// Where a command on an issue ended.
pub enum IssueEnd {
    Run(RunEnd),
    /// With the division of its plan, and no phase was begun.
    Division(Division),
    AllPhasesDone,
    /// The phase that is due is a person's.
    PersonsPhase(Box<PhaseIssue>),
    /// A dry run would file this many phases, and implement the first.
    WouldFilePhases {
        count: usize,
        first: Box<PhaseIssue>,
    },
}

/// The command has ended, or its next stage can begin.
pub type Then<T> = ControlFlow<IssueEnd, T>;

impl<L: Launcher> Stages<'_, L> {
    /// One round of review on the plan.
    pub async fn plan_round(&self, supplied: Option<&str>) -> Result<IssueEnd> {
        let mut planning = self.open_planning(plan_round_mode(supplied)).await?;
        if let Some(text) = supplied {
            planning.run.supply_plan(text).await?;
        }
        planning.complete().await.map(IssueEnd::Run)
    }

    /// Files an issue for each phase of the plan.
    pub async fn decompose(&self, supplied: Option<&str>) -> Result<IssueEnd> {
        let mut planning = self.open_planning(Mode::Fix).await?;
        let plan = self.plan(&mut planning, supplied).await?;
        let plan = self.require_plan(plan)?;
        let division = divide(&mut planning, &plan, DecompositionMode::DecomposeOnly).await?;
        Ok(IssueEnd::Division(division))
    }

    pub(super) async fn open_planning(&self, mode: Mode) -> Result<AttendedRun<L::Attendant>> {
        let target = TargetName::Issue(IssueRef {
            base: self.base.clone(),
            may_be_done: mode == Mode::Loop,
            ..IssueRef::new(self.issue.clone())
        });
        let request = RunRequest {
            onward: Some(self.implement_command.clone()),
            ..RunRequest::new(target, mode)
        };
        self.launcher.launch(request).await
    }

    /// The plan that was supplied, which is put on record; else the approved one, if any.
    pub(super) async fn plan(
        &self,
        planning: &mut AttendedRun<L::Attendant>,
        supplied: Option<&str>,
    ) -> Result<Option<Plan>> {
        let Some(text) = supplied else {
            return assignment::approved_plan(planning.run.session());
        };
        planning.run.supply_plan(text).await?;
        if !self.dry_run {
            planning.run.session_mut().catch_up().await?;
        }
        Ok(assignment::latest_plan(planning.run.session()))
    }

    pub(super) fn require_plan(&self, plan: Option<Plan>) -> Result<Plan> {
        plan.ok_or_else(|| {
            failure(
                format!("issue {} has no plan", self.name),
                format!("give one with --plan-file, or run `{}`", self.plan_command),
            )
        })
    }

    /// The assignment of the phase that is due, if that phase is an agent's.
    pub(super) async fn next_phase(
        &mut self,
        planning: &mut AttendedRun<L::Attendant>,
        plan: Option<Plan>,
    ) -> Result<Then<IssueRef>> {
        let plan = self.require_plan(plan)?;
        let division = divide(planning, &plan, DecompositionMode::ImplementByPhase).await?;
        let Divided::Phases { phases, reused } = division.result else {
            return Ok(Then::Break(IssueEnd::Division(division)));
        };
        let session = planning.run.session_mut();
        let phase = phases::next_phase(session, &phases).await?;
        self.milestones.due_phase = Some(DuePhase {
            phase: phase.clone(),
            decomposition_reused: reused,
            plan_hash: division.plan_hash,
        });
        let Some(phase) = phase else {
            return Ok(Then::Break(IssueEnd::AllPhasesDone));
        };
        if phase.phase.automation != Automation::AgentPr {
            return Ok(Then::Break(IssueEnd::PersonsPhase(Box::new(phase))));
        }
        let Some(child) = phase.issue_number else {
            return Ok(Then::Break(IssueEnd::WouldFilePhases {
                count: phases.len(),
                first: Box::new(phase),
            }));
        };
        if !self.dry_run {
            phases::begin_phase(session, &plan, &phase, child).await?;
        }
        assignment::assign_phase(session, &plan, child).map(Then::Continue)
    }
}

/// A plan that is supplied needs no planner.
pub fn plan_round_mode(supplied: Option<&str>) -> Mode {
    if supplied.is_some() {
        Mode::Review
    } else {
        Mode::Exchange
    }
}

pub(super) async fn divide(
    planning: &mut AttendedRun<impl Attendant>,
    plan: &Plan,
    mode: DecompositionMode,
) -> Result<Division> {
    let dry_run = planning.dry_run;
    let result = planning
        .attend(async |run| phases::divide(run, plan, mode, dry_run).await)
        .await?;
    Ok(Division {
        plan_hash: plan.hash().to_owned(),
        mode,
        result,
    })
}
