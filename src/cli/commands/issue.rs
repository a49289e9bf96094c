//! `agent-loop issue`: from an issue to an approved pull request, by way of a plan if one is wanted.

use anyhow::Result;
use serde_json::json;

use super::stages::{IssueFlags, QuestionFlags, Stages, Then};
use crate::cli::Global;
use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::run::joined;
use crate::cli::invocation::foreground::{Finished, ForegroundRun, Output};
use crate::cli::terminal::output::Format;
use crate::config::{FollowUpMode, SeatSpec};
use crate::engine::{Mode, Stop};
use crate::error::usage;
use crate::github::Reference;
use crate::ledger::notice::DecompositionMode;
use crate::report::Ending;
use crate::workflow::issue::{assignment, handoff};
use crate::workflow::targets::{ForkTrust, IssueRef, TargetName};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N
    issue: Reference,

    #[command(flatten)]
    pub rest: Flags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Execution {
    PlanOnly,
    DecomposeOnly,
    ImplementOneShot,
    ImplementByPhase,
}

#[derive(clap::Args)]
pub struct Flags {
    /// Have a plan written and approved first
    #[arg(long)]
    plan_first: bool,

    /// What follows the plan's approval [default: plan-only]
    #[arg(long, value_name = "MODE", requires = "plan_first")]
    plan_execution_mode: Option<Execution>,

    /// Short for --plan-execution-mode implement-one-shot
    #[arg(long, requires = "plan_first", conflicts_with = "plan_execution_mode")]
    implement_after_approval: bool,

    /// Who codes, if not the planner
    #[arg(long, value_name = "SEAT", requires = "plan_first")]
    pub implementation_coder: Option<SeatSpec>,

    /// The model that codes
    #[arg(long, value_name = "MODEL", requires = "plan_first")]
    implementation_coder_model: Option<String>,

    /// File an issue for each stage that the approved plan leaves to another pull request
    #[arg(long, requires = "plan_first")]
    materialize_split_issues: bool,

    /// Implement this one of the issues into which the issue was split
    #[arg(long, value_name = "ISSUE")]
    split_stage: Option<u32>,

    /// The most phases or stages that may be filed [default: 15]
    #[arg(long, value_name = "N")]
    flat_child_limit: Option<usize>,

    /// On approval, list or file the findings that did not block [default: ignore]
    #[arg(long, value_name = "MODE")]
    approved_followups: Option<FollowUpMode>,

    /// Also post open findings beside their code, and resolve each when it closes
    #[arg(long)]
    inline_comments: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    pub questions: QuestionFlags,

    #[command(flatten)]
    pub issue: IssueFlags,

    #[command(flatten)]
    ci: CiFlags,

    #[command(flatten)]
    bots: BotFlags,
}

pub async fn run(Args { issue, rest }: Args, global: Global) -> Result<u8> {
    rest.check()?;
    rest.run(Stages::new(
        &rest.issue,
        &rest.questions,
        issue,
        Output::Loop(rest.format),
        global,
    ))
    .await
}

const REVIEW: &str = "review and fix the pull request until it is approved";

/// The exit code, if the issue's pull request is merged.
async fn report_merged(foreground: &ForegroundRun, stages: &Stages<'_>) -> Result<Option<u8>> {
    Ok(handoff::merged_outcome(foreground.run.session())
        .await?
        .map(|outcome| {
            let finished = Finished {
                code: outcome.exit_code(),
                outcome,
                ending: Ending::Stop(Stop::Merged),
            };
            stages
                .output
                .print(finished, stages.keys.clone(), false, stages.global)
        }))
}

impl Flags {
    fn execution(&self) -> Execution {
        let implements = self.implement_after_approval || !self.plan_first;
        self.plan_execution_mode.unwrap_or(if implements {
            Execution::ImplementOneShot
        } else {
            Execution::PlanOnly
        })
    }

    pub fn check(&self) -> Result<()> {
        let names_coder =
            self.implementation_coder.is_some() || self.implementation_coder_model.is_some();
        let (flag, modes) = match self.execution() {
            Execution::ImplementOneShot => return Ok(()),
            _ if self.split_stage.is_some() => ("--split-stage", "implement-one-shot"),
            Execution::PlanOnly | Execution::DecomposeOnly if names_coder => (
                "--implementation-coder",
                "implement-one-shot or implement-by-phase",
            ),
            Execution::PlanOnly | Execution::DecomposeOnly if self.ci.is_any_given() => (
                "a flag for CI or merging",
                "implement-one-shot or implement-by-phase",
            ),
            _ => return Ok(()),
        };
        Err(usage(
            format!("{flag} has no part in this execution mode"),
            format!("add --plan-execution-mode {modes}"),
        ))
    }

    pub async fn run(&self, mut stages: Stages<'_>) -> Result<u8> {
        stages.settings = json!({
            "approved_followups": self.approved_followups,
            "flat_child_limit": self.flat_child_limit,
            "inline_comments": self.inline_comments.then_some(true),
        });
        (stages.settings, stages.merges) = (
            joined(stages.settings, self.ci.settings()),
            self.ci.auto_merge,
        );
        stages.settings = joined(stages.settings, self.bots.settings());
        let mut planning = stages.planning(Mode::Loop).await?;
        if let Some(code) = report_merged(&planning, &stages).await? {
            return Ok(code);
        }
        let coder = self.coder(&planning);
        let assignment = match self.prepare(&mut stages, &mut planning).await? {
            Then::Continue(assignment) => assignment,
            Then::Break(code) => return Ok(code),
        };
        drop(planning);
        if coder.is_some() {
            stages.settings = joined(stages.settings, json!({"coder": coder}));
        }

        let mut coding = stages
            .open(TargetName::Issue(assignment), Mode::Loop, |_| None)
            .await?;
        if let Some(code) = coding.pass(&[REVIEW], stages.output, stages.global).await? {
            return Ok(code);
        }
        if let Some(code) = report_merged(&coding, &stages).await? {
            return Ok(code);
        }
        let Some((number, _)) = handoff::pull_request(coding.run.session()) else {
            return coding.complete(stages.output, stages.global).await;
        };
        drop(coding);

        stages.keys = joined(stages.keys, json!({"pr": number}));
        let pull = TargetName::Pull(
            self.issue.github.locate(&stages.sibling(number))?,
            ForkTrust::None,
        );
        stages
            .open(pull, Mode::Loop, |_| None)
            .await?
            .complete(stages.output, stages.global)
            .await
    }

    fn coder(&self, planning: &ForegroundRun) -> Option<SeatSpec> {
        let planner = || {
            planning
                .run
                .coder()
                .filter(|_| self.implementation_coder_model.is_some())
                .map(|seat| seat.spec.clone())
        };
        let mut coder = self.implementation_coder.clone().or_else(planner)?;
        coder.choice.model = self
            .implementation_coder_model
            .clone()
            .or(coder.choice.model);
        Some(coder)
    }

    /// All that comes before the code.
    async fn prepare(
        &self,
        stages: &mut Stages<'_>,
        planning: &mut ForegroundRun,
    ) -> Result<Then<IssueRef>> {
        let (execution, dry_run) = (self.execution(), stages.dry_run());
        let mut later = Vec::from_iter(
            self.materialize_split_issues
                .then_some("file the stages that the plan leaves out"),
        );
        later.extend(match execution {
            Execution::PlanOnly => &[][..],
            Execution::DecomposeOnly => &["file an issue for each phase"],
            Execution::ImplementOneShot => &["implement the plan", REVIEW],
            Execution::ImplementByPhase => &[
                "file an issue for each phase",
                "implement the first",
                REVIEW,
            ],
        });
        if self.plan_first
            && let Some(code) = planning.pass(&later, stages.output, stages.global).await?
        {
            return Ok(Then::Break(code));
        }
        let session = planning.run.session();
        let plan = if self.plan_first {
            assignment::latest_plan(session)
        } else {
            assignment::plan_in_force(session)?
        };
        if let Some(plan) = plan
            .as_ref()
            .filter(|_| self.materialize_split_issues && !dry_run)
        {
            let has_phases = matches!(
                execution,
                Execution::DecomposeOnly | Execution::ImplementByPhase
            );
            let children =
                assignment::split_plan(planning.run.session_mut(), plan, has_phases).await?;
            stages.keys = joined(stages.keys.clone(), json!({"split_issues": children}));
            planning.keys = stages.keys.clone();
        }
        Ok(match execution {
            Execution::PlanOnly => Then::Break(
                planning
                    .pass(&[], stages.output, stages.global)
                    .await?
                    .unwrap_or_default(),
            ),
            Execution::ImplementOneShot => Then::Continue(
                assignment::assign(planning.run.session_mut(), plan, self.split_stage, dry_run)
                    .await?,
            ),
            Execution::ImplementByPhase => {
                stages
                    .next_phase(planning, &stages.require_plan(plan)?)
                    .await?
            }
            Execution::DecomposeOnly => Then::Break(
                match stages
                    .divide(
                        planning,
                        &stages.require_plan(plan)?,
                        DecompositionMode::DecomposeOnly,
                    )
                    .await?
                {
                    Then::Continue((phases, keys)) => stages.report_phases(&phases, keys),
                    Then::Break(code) => code,
                },
            ),
        })
    }
}
