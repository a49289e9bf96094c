//! What a person does to a run from the page.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::RunIndex;
use super::card::ARCHIVED;
use super::server_env::{SERVER, server_env};
use crate::error::{Failure, failure};
use crate::report::Outcome;
use crate::store::Journal;
use crate::workflow::env::command::Intent;
use crate::workflow::explain;
use crate::workflow::session::Session;
use crate::workflow::session::effect::Effect;
use crate::workflow::session::outbox::waiting_rulings;
use crate::workflow::session::summary::{self, RunView};
use crate::workflow::steer::decide::DecideRequest;
use crate::workflow::steer::status;
use crate::workflow::targets::address::RunAddress;
use crate::workflow::targets::read_flow;
use crate::workflow::unattended::last_command::{self, Going};
use crate::workflow::unattended::stop::ActiveRun;

/// What the rulings were that have been taken out of the outbox.
#[derive(PartialEq, Eq)]
enum Dropped {
    Nothing,
    Unposted,
    /// At least one of the rulings is in the ledger.
    Posted,
}

impl RunIndex {
    /// A ruling that was not posted is dropped. The person has seen it fail, and must not find it made by a later run.
    pub async fn decide(
        &self,
        name: &str,
        ruling: &DecideRequest,
    ) -> Result<(Vec<String>, Outcome)> {
        ruling.check()?;
        let journal = self.journal(name)?;
        let address = address_of(&journal)?;
        ruling.require_reason(&address.target)?;
        let session = self.session_of(&journal, Intent::Write).await?;
        let earlier = waiting_rulings(&journal)?.into_iter();
        let earlier: HashSet<String> = earlier.map(|(_, queued)| queued.identity).collect();
        let error = match ruling.record(session).await {
            Ok(recorded) => return Ok(recorded),
            Err(error) => error,
        };
        let hint = match self.drop_rulings(&journal, &earlier).await {
            Ok(Dropped::Nothing) => return Err(error),
            Ok(Dropped::Unposted) => {
                "the ruling is not kept, and no run will post it; make it again"
            }
            Ok(Dropped::Posted) => "the ruling has been posted all the same, and counts",
            Err(_) => {
                "GitHub may have the ruling or not, so it is shown as waiting; withdraw it, or continue the run"
            }
        };
        journal.notify_watchers();
        Err(Failure {
            hint: hint.into(),
            ..explain(&error)
        }
        .into())
    }

    /// Drops the rulings that wait to be posted.
    pub async fn withdraw(&self, name: &str) -> Result<()> {
        match self
            .drop_rulings(&self.journal(name)?, &HashSet::new())
            .await?
        {
            Dropped::Nothing | Dropped::Unposted => Ok(()),
            Dropped::Posted => Err(failure(
                "the ruling had been posted after all, and counts",
                "to take a dismissal back, uphold the finding",
            )),
        }
    }

    /// Drops the waiting rulings whose identities are not in `kept`. A post can succeed and be answered with an error, so
    /// the ledger is read first.
    async fn drop_rulings(&self, journal: &Journal, kept: &HashSet<String>) -> Result<Dropped> {
        let mut rulings = waiting_rulings(journal)?;
        rulings.retain(|(_, queued)| !kept.contains(&queued.identity));
        if rulings.is_empty() {
            return Ok(Dropped::Nothing);
        }
        let lock = journal.lock("this run", SERVER)?;
        let ledger = self.session_of(journal, Intent::Read).await?;
        let mut dropped = Dropped::Unposted;
        for (_, queued) in rulings {
            if matches!(&queued.effect, Effect::Append { link, .. } if ledger.state().contains(&link.record.id))
            {
                dropped = Dropped::Posted;
            }
            queued.confirm()?;
        }
        drop(lock);
        if dropped == Dropped::Posted {
            let mut session = self.session_of(journal, Intent::Write).await?;
            let outcome = status::read(&mut session).await?;
            summary::publish_view(&session, &outcome);
        }
        Ok(dropped)
    }

    async fn session_of(&self, journal: &Journal, intent: Intent) -> Result<Session> {
        let address = address_of(journal)?;
        let env = server_env(&self.dirs, &address)?;
        let session = Session::open(env, &address.target, intent).await?;
        if session.common().journal.name() != journal.name() {
            return Err(failure(
                "its checkout is now on another branch",
                "check out the branch of this run, and decide again",
            ));
        }
        Ok(session)
    }

    pub async fn go_on(&self, name: &str, going: Going) -> Result<Value> {
        last_command::go_on(&self.plain_run(name)?, going).await
    }

    pub async fn stop(&self, name: &str) -> Result<()> {
        let journal = self.plain_run(name)?;
        if let Some(run) = ActiveRun::at(journal.clone())? {
            run.stop(&self.dirs).await?;
        }
        journal.notify_watchers();
        Ok(())
    }

    pub fn set_archived(&self, name: &str, is_archived: bool) -> Result<()> {
        let journal = self.journal(name)?;
        if is_archived {
            journal.write(ARCHIVED, &Timestamp::now())?;
        } else {
            journal.remove(ARCHIVED)?;
        }
        self.reread(name);
        Ok(())
    }

    fn plain_run(&self, name: &str) -> Result<Journal> {
        let journal = self.journal(name)?;
        match read_flow(&journal)? {
            Some(_) => Err(failure(
                "this run is a flow",
                "pause, resume or close the flow",
            )),
            None => Ok(journal),
        }
    }
}

fn address_of(journal: &Journal) -> Result<RunAddress> {
    let view = RunView::read(journal).ok_or_else(|| {
        failure(
            "this run has left no result to decide on",
            "use `agent-loop decide` in its checkout",
        )
    })?;
    Ok(view.address)
}
