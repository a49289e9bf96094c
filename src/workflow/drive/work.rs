//! A local task in two stages: its plan, and then its code.

use anyhow::Result;

use super::attended::{Launcher, RunEnd, RunRequest};
use crate::config::Layer;
use crate::engine::{Mode, SubjectKind};
use crate::workflow::env::command::CommandEnv;
use crate::workflow::targets::{TargetName, WorkFlags, WorkRef};

const AFTER_THE_PLAN: [&str; 3] = [
    "wait for you to confirm the plan",
    "have it coded and reviewed",
    "wait for you to confirm the result",
];

/// Without a `task`, goes on with the branch's last one.
pub async fn run(
    launcher: &impl Launcher,
    env: &CommandEnv,
    task: Option<String>,
    flags: WorkFlags,
) -> Result<RunEnd> {
    let flags = flags.over_earlier(env, task.as_deref()).await?;
    let request = |half: SubjectKind| {
        let target = TargetName::Work(WorkRef {
            task: task.clone(),
            half: Some(half),
        });
        RunRequest {
            settings: Layer::from_flags(flags.settings(half)),
            ..RunRequest::new(target, Mode::Loop)
        }
    };

    let mut planning = launcher.launch(request(SubjectKind::Plan)).await?;
    if !planning.dry_run
        && let Some(work) = planning.run.session().target().work()
    {
        work.keep_flags(flags.clone())?;
    }
    if let Some(end) = planning.pass(&AFTER_THE_PLAN).await? {
        return Ok(end);
    }
    drop(planning);

    let mut coding = launcher.launch(request(SubjectKind::Code)).await?;
    coding.complete().await
}
