//! `--lease`: keeps two machines from paying for the same turn. The lease is a ref on GitHub that names its
//! holder and its end. It is taken by compare-and-swap and renewed while the run lives.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::Session;
use crate::engine::Sha;
use crate::error::{Failure, FailureKind, failure, unavailable};
use crate::git::{Mirror, Remote};
use crate::workflow::env::command::Intent;

/// `lease.json`: the name under which this state folder holds the target's lease. After a kill, the
/// next run from this folder need not wait for the lease to end.
const HOLDER_FILE: &str = "lease";
const MOST_RETRIES: usize = 3;

pub struct Lease {
    claim: Rc<Claim>,
    /// Dropping this ends the renewals, and gives the lease back.
    stop: oneshot::Sender<()>,
    renewer: JoinHandle<()>,
}

struct Claim {
    mirror: Rc<Mirror>,
    remote: Remote,
    ref_name: String,
    holder: String,
    duration: Duration,
    /// The commit that we last wrote to the ref, and until when it holds.
    held: RefCell<Option<(Sha, Timestamp)>>,
}

impl Lease {
    /// `None` if the session needs no lease.
    pub async fn take(session: &Session) -> Result<Option<Self>> {
        let Some(conversation) = session.target().conversation() else {
            return Ok(None);
        };
        let common = session.common();
        if !common.settings.lease || session.intent() == Intent::Read {
            return Ok(None);
        }
        let holder = common
            .journal
            .read(HOLDER_FILE)?
            .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
        common.journal.write(HOLDER_FILE, &holder)?;
        let claim = Rc::new(Claim {
            mirror: common.mirror.clone(),
            remote: conversation.origin(),
            ref_name: format!("refs/agent-loop/leases/{}", conversation.thread.number),
            holder,
            duration: common.settings.lease_duration.0.max(Duration::from_secs(1)),
            held: RefCell::default(),
        });
        let others_end = claim
            .take()
            .await
            .map_err(|error| cannot_take(&common.name, &error))?;
        if let Some(end) = others_end {
            return Err(locked(format!(
                "another machine holds {}, until {end:.0} unless it renews",
                common.name
            )));
        }
        let (stop, stopped) = oneshot::channel();
        let renewer = tokio::task::spawn_local(claim.clone().renew_until(stopped));
        Ok(Some(Self {
            claim,
            stop,
            renewer,
        }))
    }

    pub fn require_held(&self, target_name: &str) -> Result<()> {
        let has_run_out = self
            .claim
            .held
            .borrow()
            .as_ref()
            .is_some_and(|(_, until)| *until <= Timestamp::now());
        if self.renewer.is_finished() || has_run_out {
            return Err(locked(format!("the lease on {target_name} was lost")));
        }
        Ok(())
    }

    pub async fn release(self) {
        drop(self.stop);
        let _ = self.renewer.await;
    }
}

impl Claim {
    /// Takes or renews the lease. If another machine holds it, returns when that hold ends.
    async fn take(&self) -> Result<Option<Timestamp>> {
        let mut expected = self.held.take().map(|(commit, _)| commit);
        let mut retries = 0;
        loop {
            let until = Timestamp::now().checked_add(self.duration)?;
            let ours = self
                .mirror
                .make_note(&format!("{} {until}", self.holder))
                .await?;
            let Err(error) = self
                .mirror
                .swap_note(&self.remote, &self.ref_name, expected.as_ref(), Some(&ours))
                .await
            else {
                self.held.replace(Some((ours, until)));
                return Ok(None);
            };
            let note = self.mirror.read_note(&self.remote, &self.ref_name).await?;
            if let Some(end) = note
                .as_ref()
                .and_then(|(_, text)| self.end_of_others_hold(text))
            {
                return Ok(Some(end));
            }
            if Remote::refused(&error) || retries == MOST_RETRIES {
                return Err(error);
            }
            retries += 1;
            expected = note.map(|(commit, _)| commit);
        }
    }

    fn end_of_others_hold(&self, note: &str) -> Option<Timestamp> {
        let (holder, end) = note.split_once(' ')?;
        let end: Timestamp = end.parse().ok()?;
        (holder != self.holder && end > Timestamp::now()).then_some(end)
    }

    /// A renewal that fails is tried again. The lease is lost only if it runs out, or another machine takes it.
    async fn renew_until(self: Rc<Self>, mut stop: oneshot::Receiver<()>) {
        while tokio::time::timeout(self.duration / 3, &mut stop)
            .await
            .is_err()
        {
            let before = self.held.borrow().clone();
            match self.take().await {
                Ok(None) => {}
                Ok(Some(_)) => return,
                Err(_) => *self.held.borrow_mut() = before,
            }
        }
        if let Some((ours, _)) = self.held.take() {
            // If this fails, the lease runs out by itself.
            let _ = self
                .mirror
                .swap_note(&self.remote, &self.ref_name, Some(&ours), None)
                .await;
        }
    }
}

fn cannot_take(target_name: &str, error: &anyhow::Error) -> anyhow::Error {
    let message = format!("cannot take the lease on {target_name}: {error:#}");
    if Remote::refused(error) {
        failure(message, "a lease needs push access to the repository")
    } else {
        unavailable(message, "run the same command again")
    }
}

fn locked(message: String) -> anyhow::Error {
    let hint = "run again later; `agent-loop status` shows how far the other run is";
    Failure::of(FailureKind::Locked, message, hint).into()
}
