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
/// next run here need not wait for that to end.
const HOLDER: &str = "lease";

pub struct Lease {
    claim: Rc<Claim>,
    /// Dropping it ends the renewals, and gives the lease back.
    stop: oneshot::Sender<()>,
    keeper: JoinHandle<()>,
}

struct Claim {
    mirror: Rc<Mirror>,
    remote: Remote,
    name: String,
    holder: String,
    duration: Duration,
    /// What we last wrote, and until when that holds.
    held: RefCell<Option<(Sha, Timestamp)>>,
}

fn locked(message: String) -> anyhow::Error {
    Failure::of(
        FailureKind::Locked,
        message,
        "run again later; `agent-loop status` shows how far the other run is",
    )
    .into()
}

impl Claim {
    /// Takes or renews it. Returns another's end if they have it.
    async fn take(&self) -> Result<Option<Timestamp>> {
        let mut found = self.held.take().map(|(commit, _)| commit);
        let mut tries = 1..=3;
        loop {
            let until = Timestamp::now().checked_add(self.duration)?;
            let ours = self
                .mirror
                .make_note(&format!("{} {until}", self.holder))
                .await?;
            let Err(error) = self
                .mirror
                .swap_note(&self.remote, &self.name, found.as_ref(), Some(&ours))
                .await
            else {
                self.held.replace(Some((ours, until)));
                return Ok(None);
            };
            let note = self.mirror.read_note(&self.remote, &self.name).await?;
            let others = note
                .as_ref()
                .and_then(|(_, text)| text.split_once(' '))
                .filter(|(holder, _)| *holder != self.holder);
            if let Some(end) = others
                .and_then(|(_, end)| end.parse().ok())
                .filter(|end| *end > Timestamp::now())
            {
                return Ok(Some(end));
            } else if Remote::refused(&error) || tries.next().is_none() {
                return Err(error);
            }
            found = note.map(|(commit, _)| commit);
        }
    }

    /// A renewal that fails is tried again; the lease is lost only if it runs out, or is taken.
    async fn keep(self: Rc<Self>, mut stop: oneshot::Receiver<()>) {
        while tokio::time::timeout(self.duration / 3, &mut stop)
            .await
            .is_err()
        {
            let before = self.held.borrow().clone();
            match self.take().await {
                Ok(None) => {}
                Ok(Some(_)) => return,
                Err(_) => drop(self.held.replace(before)),
            }
        }
        if let Some((ours, _)) = self.held.take() {
            // If this fails, it runs out.
            let _ = self
                .mirror
                .swap_note(&self.remote, &self.name, Some(&ours), None)
                .await;
        }
    }
}

impl Session {
    /// To be called before anything is paid for. Says whether it was taken just now, in which case another
    /// machine may have done the work since the ledger was read.
    pub async fn hold_lease(&mut self) -> Result<bool> {
        let (common, is_wanted) = (
            self.common(),
            self.settings().lease && self.intent == Intent::Write,
        );
        let Some(conversation) = self.target.conversation().filter(|_| is_wanted) else {
            return Ok(false);
        };
        if let Some(lease) = &self.lease {
            let holds = !lease.keeper.is_finished();
            return if holds
                && lease
                    .claim
                    .held
                    .borrow()
                    .as_ref()
                    .is_none_or(|(_, until)| *until > Timestamp::now())
            {
                Ok(false)
            } else {
                Err(locked(format!("the lease on {} was lost", common.name)))
            };
        }
        let holder = common
            .journal
            .read(HOLDER)?
            .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
        common.journal.write(HOLDER, &holder)?;
        let claim = Rc::new(Claim {
            mirror: common.mirror.clone(),
            remote: conversation.origin(),
            name: format!("refs/agent-loop/leases/{}", conversation.thread.number),
            holder,
            duration: common.settings.lease_duration.0.max(Duration::from_secs(1)),
            held: RefCell::default(),
        });
        let cannot = |error: anyhow::Error| match (
            Remote::refused(&error),
            format!("cannot take the lease on {}: {error:#}", common.name),
        ) {
            (true, message) => failure(message, "a lease needs push access to the repository"),
            (false, message) => unavailable(message, "run the same command again"),
        };
        if let Some(end) = claim.take().await.map_err(cannot)? {
            return Err(locked(format!(
                "another machine holds {}, until {end:.0} unless it renews",
                common.name
            )));
        }
        let (stop, stopped) = oneshot::channel();
        self.lease = Some(Lease {
            keeper: tokio::task::spawn_local(claim.clone().keep(stopped)),
            claim,
            stop,
        });
        Ok(true)
    }

    pub async fn release_lease(&mut self) {
        if let Some(Lease { stop, keeper, .. }) = self.lease.take() {
            drop(stop);
            let _ = keeper.await;
        }
    }
}
