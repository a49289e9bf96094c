//! What a person does to a run from the page.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::RunIndex;
use super::card::ARCHIVED;
use crate::error::{Failure, failure};
use crate::report::Outcome;
use crate::store::Journal;
use crate::workflow::env::command::Intent;
use crate::workflow::explain;
use crate::workflow::session::Session;
use crate::workflow::session::outbox::waiting_rulings;
use crate::workflow::session::summary::RunView;
use crate::workflow::steer::decide::DecideRequest;
use crate::workflow::targets::read_flow;
use crate::workflow::unattended::last_command::{self, Going};
use crate::workflow::unattended::stop::ActiveRun;

const SERVER: &str = "agent-loop serve";

impl RunIndex {
    /// A ruling that cannot be posted is dropped. The person has seen it fail, and must not find it made by a later run.
    pub async fn decide(
        &self,
        name: &str,
        ruling: &DecideRequest,
    ) -> Result<(Vec<String>, Outcome)> {
        ruling.check()?;
        let journal = self.journal(name)?;
        let view = RunView::read(&journal).ok_or_else(|| {
            failure(
                "this run has left no result to decide on",
                "use `agent-loop decide` in its checkout",
            )
        })?;
        ruling.require_reason(&view.address.target)?;
        let env = view
            .address
            .env(self.dirs.clone(), SERVER.into(), Rc::new(drop))?;
        let session = Session::open(env, &view.address.target, Intent::Write).await?;
        if session.common().journal.name() != name {
            return Err(failure(
                "its checkout is now on another branch",
                "check out the branch of this run, and decide again",
            ));
        }
        let earlier = waiting_rulings(&journal)?.into_iter();
        let earlier: HashSet<String> = earlier.map(|(_, queued)| queued.identity).collect();
        let error = match ruling.record(session).await {
            Ok(recorded) => return Ok(recorded),
            Err(error) => error,
        };
        if drop_rulings(&journal, &earlier)? == 0 {
            return Err(error);
        }
        Err(Failure {
            hint: "the ruling is not kept, and no run will post it; make it again".into(),
            ..explain(&error)
        }
        .into())
    }

    /// Drops the rulings that wait to be posted.
    pub fn withdraw(&self, name: &str) -> Result<()> {
        drop_rulings(&self.journal(name)?, &HashSet::new()).map(drop)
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

/// Drops the waiting rulings but for those of these identities, and returns how many there were.
fn drop_rulings(journal: &Journal, kept: &HashSet<String>) -> Result<usize> {
    let mut rulings = waiting_rulings(journal)?;
    rulings.retain(|(_, queued)| !kept.contains(&queued.identity));
    let number = rulings.len();
    if number > 0 {
        let _lock = journal.lock("this run", SERVER)?;
        for (_, queued) in rulings {
            queued.confirm()?;
        }
    }
    Ok(number)
}
