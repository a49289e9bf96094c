//! Sends the kickoff and each review to the implementer's pane, each exactly once.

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

/// How long to wait for a running agent to show its input box.
const INPUT_BOX_WAIT: Duration = Duration::from_secs(2);
/// A busy agent's screen is polled, since its transcript does not show that it has stopped to ask for an approval.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

enum Delivery {
    Done,
    Later,
    Refused(Blocker),
}

impl Runner {
    pub(super) async fn kick_off(&mut self) -> Result<()> {
        let flow = self.stored.get();
        let tag = match flow.bookmarks.go_aheads {
            0 => format!("{}/start", flow.id),
            number => format!("{}/go.{number}", flow.id),
        };
        let message = Message {
            tag: &tag,
            text: &prompt::flow::kickoff(&flow)?,
        };
        let sent = match self.env.locate(&self.conversation).await {
            _ if self.listener.so_far.has_heard(message.tag) => Ok(Kickoff::Sent),
            PaneLocation::In(pane) => match post::send(&pane, &message, INPUT_BOX_WAIT).await {
                Ok(Ok(())) => Ok(Kickoff::Sent),
                Ok(Err(Obstacle::Ended(_))) => Ok(Kickoff::Skipped),
                // A request for approval during the implementer's first turn is no reason to pause the flow.
                Ok(Err(obstacle @ (Obstacle::Busy | Obstacle::Dialog(_))))
                    if obstacle == Obstacle::Busy || self.has_seen_work =>
                {
                    self.has_seen_work = true;
                    tokio::time::sleep(POLL_INTERVAL).await;
                    return Ok(());
                }
                Ok(Err(obstacle)) => Err(blocked_by(&pane, &obstacle)),
                Err(error) => Err(undelivered(&error)),
            },
            PaneLocation::Behind(pane) => Err(blocked_by(&pane, &Obstacle::OtherProgram)),
            PaneLocation::OutsideTmux(_) | PaneLocation::Nowhere => Ok(Kickoff::Skipped),
        };
        self.stored.update(|flow| match sent {
            Ok(kickoff) => flow.kickoff = kickoff,
            Err(blocker) => flow.hold_up(blocker),
        })
    }

    /// `quota` is set if the implementer's last turn ended for lack of quota.
    pub(super) async fn relay(&mut self, quota: Option<Blocker>) -> Result<()> {
        let delivery = self
            .deliver(quota)
            .await
            .unwrap_or_else(|error| Delivery::Refused(undelivered(&error)));
        match delivery {
            Delivery::Done => self.stored.update(|flow| flow.end_relay(Timestamp::now())),
            Delivery::Refused(blocker) => self.stored.update(|flow| flow.hold_up(blocker)),
            Delivery::Later => {
                tokio::time::sleep(POLL_INTERVAL).await;
                Ok(())
            }
        }
    }

    async fn deliver(&self, quota: Option<Blocker>) -> Result<Delivery> {
        let flow = self.stored.get();
        let round = flow.rounds.last().context("the flow has no round")?;
        let tag = format!("{}/{}.{}", flow.id, round.n, round.attempt);
        if round.relay_started_at.is_some() && self.listener.so_far.has_heard(&tag) {
            self.compare_tree(&flow).await?;
            return Ok(Delivery::Done);
        }
        if let Some(quota) = quota
            && quota.resume_at.is_some_and(|time| time > Timestamp::now())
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
            self.stored.update(|flow| {
                if flow.due() == Due::Relay {
                    flow.note(Some(Blocker::new(Reason::ImplementerBusy, detail)));
                }
            })?;
            return Ok(Delivery::Later);
        }
        self.compare_tree(&flow).await?;
        self.stored
            .update(|flow| flow.begin_relay(self.listener.position(), Timestamp::now()))?;

        let number = flow.rounds.len();
        let review = std::fs::read_to_string(self.artifact(number, "review"))
            .context("cannot read the round's review")?;
        let message = Message {
            tag: &tag,
            text: &prompt::flow::relay(&self.stored.get().rounds[number - 1], &review)?,
        };
        let by_hand = self.artifact(number, "relay");
        store::write(&by_hand, message.whole())?;
        let (pane, wait) = match location {
            PaneLocation::Behind(pane) => {
                return Ok(Delivery::Refused(blocked_by(
                    &pane,
                    &Obstacle::OtherProgram,
                )));
            }
            PaneLocation::In(pane) => (pane, INPUT_BOX_WAIT),
            PaneLocation::Nowhere => {
                let role = implementer_of(&flow);
                let session = PaneSession::Resumed(&self.conversation);
                let (pane, _) = self
                    .env
                    .open_pane(&role, &flow.cwd, session, Vec::new(), None)
                    .await?;
                (pane, STARTUP)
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
        let obstacle = post::obstacle(&pane, wait).await?;
        if self.stored.get().due() != flow.due() {
            return Ok(Delivery::Later);
        }
        let sent = match obstacle {
            Some(obstacle) => Err(obstacle),
            None => post::send(&pane, &message, Duration::ZERO).await?,
        };
        Ok(match sent {
            Ok(()) => Delivery::Done,
            Err(Obstacle::Busy) => Delivery::Later,
            Err(obstacle) => Delivery::Refused(blocked_by(&pane, &obstacle)),
        })
    }

    /// Notes whether the working tree is still the reviewed one. A round that requests changes does not need to know.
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

fn blocked_by(pane: &Pane, obstacle: &Obstacle) -> Blocker {
    let detail = format!(
        "The implementer's tmux window {} {obstacle}. See to that with `{}`, then resume.",
        pane.name.window_name,
        pane.name.attach_command()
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
