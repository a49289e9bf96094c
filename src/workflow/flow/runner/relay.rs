//! Speaks to the implementer, once for each thing that there is to say.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Runner;
use crate::engine::flow::{Blocker, Due, Flow, FlowVerdict, Kickoff, Reason};
use crate::process::tmux::Pane;
use crate::seat::pane::locate::PaneLocation;
use crate::seat::pane::post::{Message, Obstacle};
use crate::seat::pane::{Session as PaneSession, post};
use crate::workflow::env::command::Intent;
use crate::workflow::explain;
use crate::workflow::flow::panes::STARTUP;
use crate::workflow::session::Session;
use crate::workflow::targets::{FlowRef, TargetName, implementer_of};
use crate::{prompt, store};

/// How long a running agent's screen may be something else than an input box.
const PATIENCE: Duration = Duration::from_secs(2);
/// A busy agent may go on to ask for an approval, of which its transcript says nothing.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

enum Delivery {
    Done,
    Later,
    Refused(Blocker),
}

impl Runner {
    pub async fn kick_off(&mut self) -> Result<()> {
        let flow = self.stored.get();
        let message = Message {
            tag: &format!("{}/start", flow.id),
            text: &prompt::flow::kickoff(&flow)?,
        };
        let sent = match self.env.locate(&self.conversation).await {
            _ if self.listener.so_far.has_heard(message.tag) => Ok(Kickoff::Sent),
            PaneLocation::In(pane) => match post::send(&pane, &message, PATIENCE).await {
                Ok(Ok(())) => Ok(Kickoff::Sent),
                Ok(Err(Obstacle::Ended(_))) => Ok(Kickoff::Skipped),
                // The approvals of its first turn are no reason to pause.
                Ok(Err(obstacle @ (Obstacle::Busy | Obstacle::Dialog(_))))
                    if obstacle == Obstacle::Busy || self.has_seen_work =>
                {
                    self.has_seen_work = true;
                    tokio::time::sleep(BETWEEN_LOOKS).await;
                    return Ok(());
                }
                Ok(Err(obstacle)) => Err(in_the_way(&pane, &obstacle)),
                Err(error) => Err(undelivered(&error)),
            },
            PaneLocation::Behind(pane) => Err(in_the_way(&pane, &Obstacle::OtherProgram)),
            PaneLocation::OutsideTmux(_) | PaneLocation::Nowhere => Ok(Kickoff::Skipped),
        };
        self.stored.update(|flow| match sent {
            Ok(kickoff) => flow.kickoff = kickoff,
            Err(blocker) => flow.hold_up(blocker),
        })
    }

    /// `quota` is how the implementer's last turn ended, if so.
    pub async fn relay(&mut self, quota: Option<Blocker>) -> Result<()> {
        match self
            .deliver(quota)
            .await
            .unwrap_or_else(|error| Delivery::Refused(undelivered(&error)))
        {
            Delivery::Done => self.stored.update(|flow| flow.end_relay(Timestamp::now())),
            Delivery::Refused(blocker) => self.stored.update(|flow| flow.hold_up(blocker)),
            Delivery::Later => {
                tokio::time::sleep(BETWEEN_LOOKS).await;
                Ok(())
            }
        }
    }

    async fn deliver(&self, quota: Option<Blocker>) -> Result<Delivery> {
        let flow = self.stored.get();
        let round = flow.rounds.last().context("the flow has no round")?;
        let tag = format!("{}/{}.{}", flow.id, round.n, round.attempt);
        if round.relay_started_at.is_some() && self.listener.so_far.has_heard(&tag) {
            return self.compare_tree(&flow).await.map(|()| Delivery::Done);
        }
        if let Some(quota) =
            quota.filter(|quota| quota.resume_at.is_some_and(|time| time > Timestamp::now()))
        {
            return Ok(Delivery::Refused(quota));
        }
        let location = self.env.locate(&self.conversation).await;
        if let PaneLocation::In(pane) = &location
            && round.relay_started_at.is_none()
            && post::is_busy(pane).await?
        {
            let detail = format!(
                "The review waits for the turn in the tmux window {} to end.",
                pane.name.window_name
            );
            let is_due = |flow: &Flow| flow.due() == Due::Relay;
            self.stored.update(|flow| {
                is_due(flow).then(|| flow.note(Some(Blocker::new(Reason::ImplementerBusy, detail))))
            })?;
            return Ok(Delivery::Later);
        }
        self.compare_tree(&flow).await?;
        self.stored
            .update(|flow| flow.begin_relay(self.listener.position(), Timestamp::now()))?;

        let n = flow.rounds.len();
        let review = std::fs::read_to_string(self.artifact(n, "review"))
            .context("cannot read the round's review")?;
        let message = Message {
            tag: &tag,
            text: &prompt::flow::relay(&self.stored.get().rounds[n - 1], &review)?,
        };
        let by_hand = self.artifact(n, "relay");
        store::write(&by_hand, message.whole())?;
        let (pane, patience) = match location {
            PaneLocation::Behind(pane) => {
                return Ok(Delivery::Refused(in_the_way(
                    &pane,
                    &Obstacle::OtherProgram,
                )));
            }
            PaneLocation::In(pane) => (pane, PATIENCE),
            PaneLocation::Nowhere => {
                let casting = implementer_of(&flow);
                let session = PaneSession::Resumed(&self.conversation);
                (
                    self.env
                        .open_pane(&casting, &flow.cwd, session, Vec::new(), None)
                        .await?
                        .0,
                    STARTUP,
                )
            }
            PaneLocation::OutsideTmux(pid) => {
                let detail = format!(
                    "The implementer runs outside tmux, as process {pid}. Quit it, or paste {} into it yourself; then resume.",
                    by_hand.display()
                );
                return Ok(Delivery::Refused(Blocker::new(Reason::Undelivered, detail)));
            }
        };
        // Waiting for a new pane takes long enough for a person to pause or close the flow.
        let obstacle = post::obstacle(&pane, patience).await?;
        let sent = match obstacle {
            _ if self.stored.get().due() != flow.due() => return Ok(Delivery::Later),
            Some(obstacle) => Err(obstacle),
            None => post::send(&pane, &message, Duration::ZERO).await?,
        };
        Ok(match sent {
            Ok(()) => Delivery::Done,
            Err(Obstacle::Busy) => Delivery::Later,
            Err(obstacle) => Delivery::Refused(in_the_way(&pane, &obstacle)),
        })
    }

    async fn compare_tree(&self, flow: &Flow) -> Result<()> {
        let Some(round) = flow
            .rounds
            .last()
            .filter(|round| round.verdict != Some(FlowVerdict::RequestChanges))
        else {
            return Ok(());
        };
        let live = TargetName::Flow(FlowRef {
            id: flow.id.clone(),
            snapshot: None,
        });
        let session = Session::open(
            self.env.command_env(&flow.cwd, Rc::new(drop))?,
            &live,
            Intent::Read,
        )
        .await?;
        self.stored
            .update(|flow| flow.compare_tree(round.snapshot.as_ref() == Some(session.head())))
    }
}

fn in_the_way(pane: &Pane, obstacle: &Obstacle) -> Blocker {
    let detail = format!(
        "The implementer's tmux window {} {obstacle}. See to that, then resume.",
        pane.name.window_name
    );
    match obstacle {
        Obstacle::Limit(banner) => Blocker {
            resume_at: crate::seat::reset_of(banner),
            ..Blocker::new(Reason::Quota, detail)
        },
        _ => Blocker::new(Reason::Undelivered, detail),
    }
}

fn undelivered(error: &anyhow::Error) -> Blocker {
    let failure = explain(error);
    Blocker::new(
        Reason::Undelivered,
        format!(
            "The implementer cannot be told: {} ({})",
            failure.message, failure.hint
        ),
    )
}
