//! The step that has an issue coded and opens its pull request.

use anyhow::Result;

use super::stages::{IssueEnd, Stages, Then};
use super::{assignment, handoff};
use crate::engine::{Mode, Stop};
use crate::report::Ending;
use crate::workflow::drive::attended::{Launcher, RunRequest};
use crate::workflow::targets::TargetName;

pub struct ImplementRequest<'a> {
    pub supplied_plan: Option<&'a str>,
    pub by_phase: bool,
    pub split_stage: Option<u32>,
    /// Gives the command that reviews the pull request of this number.
    pub review_command: &'a dyn Fn(u32) -> String,
}

pub struct Implemented {
    pub end: IssueEnd,
    /// The pull request is there, or the coder would be asked for it in a dry run.
    pub is_handed_off: bool,
}

pub async fn run(
    stages: &mut Stages<'_, impl Launcher>,
    request: ImplementRequest<'_>,
) -> Result<Implemented> {
    let mut planning = stages.open_planning(Mode::Fix).await?;
    let plan = stages.plan(&mut planning, request.supplied_plan).await?;
    let assignment = if request.by_phase {
        match stages.next_phase(&mut planning, plan).await? {
            Then::Continue(assignment) => assignment,
            Then::Break(end) => {
                return Ok(Implemented {
                    end,
                    is_handed_off: false,
                });
            }
        }
    } else {
        let session = planning.run.session_mut();
        assignment::assign(session, plan, request.split_stage, stages.dry_run).await?
    };
    drop(planning);

    let coding = RunRequest::new(TargetName::Issue(assignment), Mode::Fix);
    let mut coding = stages.launcher.launch(coding).await?;
    stages.milestones.reused = Some(handoff::pull_request(coding.run.session()).is_some());
    if stages.dry_run {
        return Ok(Implemented {
            end: IssueEnd::Run(coding.complete().await?),
            is_handed_off: true,
        });
    }
    let mut finished = coding.drive().await?;
    let pull = handoff::pull_request(coding.run.session());
    match (pull, &finished.ending) {
        (None, Ending::Stop(Stop::Host(_) | Stop::Clarification)) => {}
        (None, _) => finished.coder_failed = true,
        (Some((number, is_merged)), Ending::Stop(_)) => {
            finished.outcome.next_command = (!is_merged).then(|| (request.review_command)(number));
        }
        (Some(_), _) => {}
    }
    Ok(Implemented {
        end: IssueEnd::Run(finished.into()),
        is_handed_off: pull.is_some(),
    })
}
