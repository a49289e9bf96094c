//! From an issue to an approved pull request, by way of a plan if one is wanted.

use anyhow::Result;

use super::stages::{IssueEnd, Stages, Then, divide};
use super::{assignment, handoff};
use crate::config::{SeatSpec, SettingsPatch};
use crate::engine::{Mode, Stop};
use crate::github::Reference;
use crate::ledger::notice::DecompositionMode;
use crate::report::Ending;
use crate::workflow::drive::attended::{AttendedRun, Finished, Launcher, RunRequest};
use crate::workflow::run::Run;
use crate::workflow::targets::{ForkTrust, IssueRef, TargetName};

const REVIEW: &str = "review and fix the pull request until it is approved";
const FILE_PHASES: &str = "file an issue for each phase";

// What follows a plan's approval. Doc comments here would show in `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Execution {
    PlanOnly,
    DecomposeOnly,
    ImplementOneShot,
    ImplementByPhase,
}

impl Execution {
    /// Whether a branch is pushed in the end.
    pub fn pushes(self) -> bool {
        matches!(self, Self::ImplementOneShot | Self::ImplementByPhase)
    }
}

pub struct Pipeline {
    pub plans_first: bool,
    pub execution: Execution,
    /// Who codes, if not the planner.
    pub coder: Option<SeatSpec>,
    pub coder_model: Option<String>,
    pub files_split_issues: bool,
    pub split_stage: Option<u32>,
}

impl Pipeline {
    pub async fn run(&self, stages: &mut Stages<'_, impl Launcher>) -> Result<IssueEnd> {
        let mut planning = stages.open_planning(Mode::Loop).await?;
        if let Some(end) = end_if_merged(&planning.run).await? {
            return Ok(end);
        }
        // Plans, phases and their issues are posted before any code is written.
        if self.plans_first
            && self.execution.pushes()
            && let Some(issue) = planning.run.session().target().issue()
        {
            issue.require_push_access().await?;
        }
        let settings = SettingsPatch {
            coder: self.implementing_coder(&planning.run),
            ..SettingsPatch::default()
        };
        let assignment = match self.prepare(stages, &mut planning).await? {
            Then::Continue(assignment) => assignment,
            Then::Break(end) => return Ok(end),
        };
        drop(planning);

        let launcher = stages.launcher;
        let request = |target| RunRequest {
            settings: settings.layer(),
            ..RunRequest::new(target, Mode::Loop)
        };
        let mut coding = launcher
            .launch(request(TargetName::Issue(assignment)))
            .await?;
        if let Some(end) = coding.pass(&[REVIEW]).await? {
            return Ok(IssueEnd::Run(end));
        }
        if let Some(end) = end_if_merged(&coding.run).await? {
            return Ok(end);
        }
        let Some((number, _)) = handoff::pull_request(coding.run.session()) else {
            return coding.complete().await.map(IssueEnd::Run);
        };
        drop(coding);

        stages.milestones.pr = Some(number);
        let pull = Reference {
            number,
            ..stages.issue.clone()
        };
        let target = TargetName::Pull(pull, ForkTrust::None);
        let mut reviewing = launcher.launch(request(target)).await?;
        reviewing.complete().await.map(IssueEnd::Run)
    }

    /// `None` if the planner's seat codes as it is.
    fn implementing_coder(&self, planning: &Run) -> Option<SeatSpec> {
        let Some(model) = &self.coder_model else {
            return self.coder.clone();
        };
        let planner = || planning.coder().map(|seat| seat.spec.clone());
        let mut coder = self.coder.clone().or_else(planner)?;
        coder.choice.model = Some(model.clone());
        Some(coder)
    }

    /// The stages that follow the plan, as a dry run lists them.
    fn after_the_plan(&self) -> Vec<&'static str> {
        let mut later = Vec::new();
        if self.files_split_issues {
            later.push("file the stages that the plan leaves out");
        }
        match self.execution {
            Execution::PlanOnly => {}
            Execution::DecomposeOnly => later.push(FILE_PHASES),
            Execution::ImplementOneShot => later.extend(["implement the plan", REVIEW]),
            Execution::ImplementByPhase => {
                later.extend([FILE_PHASES, "implement the first", REVIEW])
            }
        }
        later
    }

    /// Does all that comes before the code, and returns the issue that is to be coded.
    async fn prepare<L: Launcher>(
        &self,
        stages: &mut Stages<'_, L>,
        planning: &mut AttendedRun<L::Attendant>,
    ) -> Result<Then<IssueRef>> {
        let plan = if self.plans_first {
            if let Some(end) = planning.pass(&self.after_the_plan()).await? {
                return Ok(Then::Break(IssueEnd::Run(end)));
            }
            let session = planning.run.session();
            if self.execution != Execution::PlanOnly
                && let Some(issue) = session.target().issue()
                && let Some(url) = issue.plan_url(session.history())
            {
                session.env().note(format!("the plan is approved: {url}"));
            }
            assignment::latest_plan(session)
        } else {
            assignment::plan_in_force(planning.run.session())?
        };
        if self.files_split_issues
            && !stages.dry_run
            && let Some(plan) = &plan
        {
            let has_phases = matches!(
                self.execution,
                Execution::DecomposeOnly | Execution::ImplementByPhase
            );
            let session = planning.run.session_mut();
            let children = assignment::split_plan(session, plan, has_phases).await?;
            stages.milestones.split_issues = Some(children);
        }
        match self.execution {
            Execution::PlanOnly => Ok(Then::Break(IssueEnd::Run(planning.complete().await?))),
            Execution::ImplementOneShot => {
                let session = planning.run.session_mut();
                let issue =
                    assignment::assign(session, plan, self.split_stage, stages.dry_run).await?;
                Ok(Then::Continue(issue))
            }
            Execution::ImplementByPhase => stages.next_phase(planning, plan).await,
            Execution::DecomposeOnly => {
                let plan = stages.require_plan(plan)?;
                let division = divide(planning, &plan, DecompositionMode::DecomposeOnly).await?;
                Ok(Then::Break(IssueEnd::Division(division)))
            }
        }
    }
}

async fn end_if_merged(run: &Run) -> Result<Option<IssueEnd>> {
    let Some(outcome) = handoff::merged_outcome(run.session()).await? else {
        return Ok(None);
    };
    let finished = Finished {
        outcome,
        ending: Ending::Stop(Stop::Merged),
        interruption: None,
        coder_failed: false,
    };
    Ok(Some(IssueEnd::Run(finished.into())))
}
