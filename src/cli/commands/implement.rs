//! `agent-loop implement` and `decompose`: the two things that can be done with a plan.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::stages::{IssueFlags, QuestionFlags, Stages, Then};
use crate::cli::Global;
use crate::cli::flags::run::joined;
use crate::cli::invocation::foreground::Output;
use crate::cli::terminal::input;
use crate::engine::{Mode, Stop};
use crate::github::Reference;
use crate::ledger::notice::DecompositionMode;
use crate::report::Ending;
use crate::workflow::issue::{assignment, handoff};
use crate::workflow::targets::TargetName;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Divide the plan, and implement the first phase that is due
    #[arg(long)]
    by_phase: bool,

    /// Implement this one of the issues into which the issue was split
    #[arg(long, value_name = "ISSUE", conflicts_with = "by_phase")]
    split_stage: Option<u32>,

    #[command(flatten)]
    questions: QuestionFlags,

    #[command(flatten)]
    step: PlanArgs,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// A number, a URL or OWNER/REPO#N
    #[arg(long)]
    issue: Reference,

    /// The plan, in Markdown [default: the one that was approved on the issue]
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,

    /// The most phases that may be filed [default: 15]
    #[arg(long, value_name = "N")]
    flat_child_limit: Option<usize>,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    flags: IssueFlags,
}

impl PlanArgs {
    fn stages<'a>(&'a self, questions: &'a QuestionFlags, global: Global) -> Stages<'a> {
        let stages = Stages::new(
            &self.flags,
            questions,
            self.issue.clone(),
            Output::Step {
                exit_code: self.exit_code,
            },
            global,
        );
        Stages {
            settings: json!({"flat_child_limit": self.flat_child_limit}),
            ..stages
        }
    }
}

pub async fn decompose(args: PlanArgs, global: Global) -> Result<u8> {
    let (supplied, questions) = (
        input::read_plan(args.plan_file.as_ref())?,
        QuestionFlags::default(),
    );
    let stages = args.stages(&questions, global);
    let mut planning = stages.planning(Mode::Fix).await?;
    let plan = stages.require_plan(stages.plan(&mut planning, supplied.as_deref()).await?)?;
    Ok(
        match stages
            .divide(&mut planning, &plan, DecompositionMode::DecomposeOnly)
            .await?
        {
            Then::Continue((phases, keys)) => stages.report_phases(&phases, keys),
            Then::Break(code) => code,
        },
    )
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let (supplied, mut stages) = (
        input::read_plan(args.step.plan_file.as_ref())?,
        args.step.stages(&args.questions, global),
    );
    let mut planning = stages.planning(Mode::Fix).await?;
    let plan = stages.plan(&mut planning, supplied.as_deref()).await?;
    let assignment = if args.by_phase {
        match stages
            .next_phase(&mut planning, &stages.require_plan(plan)?)
            .await?
        {
            Then::Continue(assignment) => assignment,
            Then::Break(code) => return Ok(code),
        }
    } else {
        assignment::assign(
            planning.run.session_mut(),
            plan,
            args.split_stage,
            stages.dry_run(),
        )
        .await?
    };
    drop(planning);

    let mut coding = stages
        .open(TargetName::Issue(assignment), Mode::Fix, |_| None)
        .await?;
    let reused = handoff::pull_request(coding.run.session()).is_some();
    let state = match (reused, stages.dry_run()) {
        (true, _) => "handoff-exists",
        (false, true) => "would-implement",
        (false, false) => "implemented",
    };
    let (keys, state) = (
        joined(stages.keys.clone(), json!({"reused": reused})),
        if args.by_phase {
            json!({"state": state})
        } else {
            json!({})
        },
    );
    if stages.dry_run() {
        coding.keys = joined(keys, state);
        return coding.complete(stages.output, global).await;
    }
    let mut finished = coding.drive().await?;
    let Some((pull, merged)) = handoff::pull_request(coding.run.session()) else {
        let has_failed = !matches!(
            finished.ending,
            Ending::Stop(Stop::Host(_) | Stop::Clarification)
        );
        return Ok(stages.output.print(finished, keys, has_failed, global));
    };
    if matches!(finished.ending, Ending::Stop(_)) {
        finished.outcome.next_command = (!merged).then(|| {
            stages
                .line
                .as_command("pr-round", &stages.sibling(pull))
                .to_string()
        });
    }
    Ok(stages
        .output
        .print(finished, joined(keys, state), false, global))
}
