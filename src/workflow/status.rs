//! The `status` command: a target's review, its discussion, and the pull request that it has gone to.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::report::Outcome;
use crate::report::discussion::Status as DiscussionStatus;
use crate::store::{Journal, Watch};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::issue::handoff;
use crate::workflow::session::Session;
use crate::workflow::targets::TargetName;
use crate::workflow::{discussion, steer};

/// A run that is killed changes nothing in its folder, so its lock is also looked at this often.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct FullStatus {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub discussion: Option<DiscussionStatus>,
    /// The process that is working on the target now.
    #[serde(skip)]
    pub running: Option<u32>,
}

/// With `patience`, first waits that long for a run in progress to end.
pub async fn read(
    env: &CommandEnv,
    name: &TargetName,
    patience: Option<Duration>,
) -> Result<FullStatus> {
    let deadline = Instant::now() + patience.unwrap_or_default();
    let mut session = Session::open(env.clone(), name, Intent::Read).await?;
    while session.common().journal.holder().is_some() && Instant::now() < deadline {
        let _ =
            tokio::time::timeout_at(deadline.into(), until_free(&session.common().journal)).await;
        session = Session::open(env.clone(), name, Intent::Read).await?;
    }
    let running = session.common().journal.holder();
    let discussion = discussion::status(&mut session);
    let mut outcome = steer::status::read(&mut session).await?;
    handoff::follow(&session, &mut outcome).await?;
    Ok(FullStatus {
        outcome,
        discussion,
        running,
    })
}

/// Waiting on the run's lock could turn the next run away, so this watches the run's folder.
async fn until_free(journal: &Journal) {
    let mut watch = Watch::of(&[journal.dir()]);
    while journal.holder().is_some() {
        let _ = tokio::time::timeout(BETWEEN_LOOKS, watch.changes()).await;
    }
}
