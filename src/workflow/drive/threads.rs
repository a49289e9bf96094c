//! The loop on a pull request with its review bots as the reviewers. It starts again when another bot appears.

use std::time::Duration;

use anyhow::Result;

use super::attendant::{Attendant, Interruption};
use super::attended::{Launcher, RunEnd, RunRequest};
use crate::config::{Layer, Seconds, SettingsPatch};
use crate::engine::{Mode, Stop};
use crate::error::unavailable;
use crate::report::Ending;
use crate::workflow::bots::host_cycle::CycleSummary;
use crate::workflow::bots::survey::{self, AuthorChoice};
use crate::workflow::session::Session;
use crate::workflow::targets::TargetName;

pub struct ThreadsRequest<'a> {
    pub target: TargetName,
    pub authors: &'a AuthorChoice,
    pub dry_run: bool,
    /// If set, only sums up the host's commit, with these risks.
    pub cycle_risks: Option<&'a [String]>,
}

pub enum ThreadsEnd {
    Run(RunEnd),
    /// A dry run found no bot, and would wait this long for one.
    WouldWait(Seconds),
    /// A signal came before any bot did.
    Interrupted(Interruption),
    Cycle {
        summary: CycleSummary,
        /// The command that goes on once the commit is pushed.
        again: String,
    },
}

/// `session` is the pull request, opened for reading.
pub async fn run(
    launcher: &impl Launcher,
    attendant: &impl Attendant,
    session: Session,
    request: ThreadsRequest<'_>,
) -> Result<ThreadsEnd> {
    let timeout = session.settings().bot_timeout;
    let heartbeat = session.settings().heartbeat_seconds.as_limit();
    let patience = if request.dry_run || request.cycle_risks.is_some() {
        Duration::ZERO
    } else {
        timeout.0
    };
    let waiting = survey::await_seats(&session, request.authors, patience);
    let mut seats = match attendant.show_until_signal(heartbeat, waiting).await? {
        Ok(seats) => seats?,
        Err(interruption) => return Ok(ThreadsEnd::Interrupted(interruption)),
    };
    if seats.is_empty() {
        if request.dry_run {
            return Ok(ThreadsEnd::WouldWait(timeout));
        }
        return Err(unavailable(
            format!(
                "no known review bot has written on the pull request, within {}",
                Seconds(patience)
            ),
            "name one with --author, and it will be asked; or run this again later",
        ));
    }
    let preferences = Layer::from_flags(survey::preferences(&session)?);
    drop(session);

    // Each pass seats at least one more bot, so the loop ends.
    loop {
        let seated = SettingsPatch {
            reviewers: seats.clone(),
            ..SettingsPatch::default()
        };
        let run_request = RunRequest {
            settings: seated.layer().overridden_by(preferences.clone()),
            ..RunRequest::new(request.target.clone(), Mode::Loop)
        };
        let mut attended = launcher.launch(run_request).await?;
        if let Some(risks) = request.cycle_risks {
            let summary = attended
                .attend(async |run| run.summarise_cycle(risks).await)
                .await?;
            let again = attended.run.commands().again;
            return Ok(ThreadsEnd::Cycle { summary, again });
        }
        if request.dry_run {
            return attended.complete().await.map(ThreadsEnd::Run);
        }
        let finished = attended.drive().await?;
        let is_approved = matches!(finished.ending, Ending::Stop(Stop::Approved(_)))
            && finished.outcome.exit_code() == 0;
        let mut newcomers = Vec::new();
        if is_approved {
            let session = attended.run.session();
            newcomers = survey::await_seats(session, request.authors, Duration::ZERO).await?;
            newcomers.retain(|seat| !seats.contains(seat));
        }
        if newcomers.is_empty() {
            return Ok(ThreadsEnd::Run(finished.into()));
        }
        seats.extend(newcomers);
    }
}
