//! Notes which changes a run has had reviewed, so that another run can find its ledger.

use std::rc::Rc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Session;
use super::outbox::Outbox;
use crate::engine::carry::Ledger;
use crate::engine::{Entry, Record, SeatName, Sha, State};
use crate::git::Repository;
use crate::ledger;
use crate::store::{self, Journal};
use crate::workflow::env::command::Intent;
use crate::workflow::targets::ledger_of;

const FILE: &str = "reviewed.json";
/// A copy of the records of a ledger that is on GitHub.
const COPY_FILE: &str = "ledger-copy.json";
const MOST_CHANGES: usize = 100;

#[derive(Default, Serialize, Deserialize)]
struct Reviewed {
    target: String,
    /// The user's repository, if the run had one.
    repository: Option<String>,
    /// The branch of a local run. A working tree has none.
    branch: Option<String>,
    /// The latest last.
    changes: Vec<ReviewedChange>,
}

#[derive(Serialize, Deserialize)]
struct ReviewedChange {
    change: String,
    base: Sha,
    reviewers: Vec<SeatName>,
    /// When it was last reviewed or decided on.
    updated_at: Timestamp,
}

impl Reviewed {
    fn read(journal: &Journal) -> Result<Option<Self>> {
        store::read_json(&journal.dir().join(FILE))
    }
}

/// Call this once the record is in the session's state.
pub(super) fn note(session: &Session, record: &Record) -> Result<()> {
    let (review, is_decision) = match &record.entry {
        Entry::Review(review) => (Some(review), false),
        Entry::Decision(_) => (
            session
                .state
                .rounds
                .last()
                .and_then(|round| round.reviews.last()),
            true,
        ),
        _ => (None, false),
    };
    let (Some(review), Some(base)) = (review, &record.subject.base) else {
        return Ok(());
    };
    let Some(terms) = review
        .read
        .as_ref()
        .filter(|_| session.intent == Intent::Write)
    else {
        return Ok(());
    };
    let common = session.common();
    let mut changes = Reviewed::read(&common.journal)
        .ok()
        .flatten()
        .unwrap_or_default()
        .changes;
    let earlier = changes
        .iter()
        .position(|known| known.change == terms.change);
    let mut reviewers = earlier
        .map(|place| changes.remove(place).reviewers)
        .unwrap_or_default();
    if !is_decision && !reviewers.contains(&review.call.seat) {
        reviewers.push(review.call.seat.clone());
    }
    changes.push(ReviewedChange {
        change: terms.change.clone(),
        base: base.clone(),
        reviewers,
        updated_at: Timestamp::now(),
    });
    changes.drain(..changes.len().saturating_sub(MOST_CHANGES));

    let dir = common.journal.dir();
    if session.target.conversation().is_some() {
        store::publish_json(&dir.join(COPY_FILE), &session.history.records)?;
    }
    let reviewed = Reviewed {
        target: common.name.clone(),
        repository: common.repository.as_ref().map(Repository::identity),
        branch: session.target.local().and(session.target.head_branch()),
        changes,
    };
    store::publish_json(&dir.join(FILE), &reviewed)
}

/// The ledgers of this project that have a review of the change, the one with the latest word on it first. There
/// are none if one cannot be read, since that one may hold a later objection.
pub async fn ledgers_with(session: &Session, change: &str) -> Vec<Ledger> {
    find_ledgers(session, change).await.unwrap_or_else(|error| {
        session
            .env
            .note(format!("no earlier review is carried: {error:#}"));
        Vec::new()
    })
}

async fn find_ledgers(session: &Session, change: &str) -> Result<Vec<Ledger>> {
    let common = session.common();
    let repository = common.repository.as_ref().map(Repository::identity);
    let mut found = Vec::new();
    for journal in Journal::all(&session.env.dirs) {
        let Some(reviewed) = Reviewed::read(&journal)? else {
            continue;
        };
        let Some(entry) = reviewed
            .changes
            .into_iter()
            .find(|known| known.change == change)
        else {
            continue;
        };
        // Another project may make the same change in other surroundings.
        let is_same_project = (repository.is_some() && reviewed.repository == repository)
            || common.mirror.has(&entry.base).await?;
        if journal.dir() == common.journal.dir() {
            found.push((entry.updated_at, Ledger::Own));
        } else if is_same_project {
            let state = state_in(&journal)?;
            ensure!(
                state.damage.is_empty(),
                "the record of {} is damaged",
                reviewed.target
            );
            let is_local = reviewed.repository == repository && ledger_of(&journal).exists();
            let ledger = Ledger::Other {
                is_predecessor: is_local
                    && has_become_the_subject(session, reviewed.branch.as_deref()).await?,
                target: reviewed.target,
                state: Rc::new(state),
                reviewers: entry.reviewers,
            };
            found.push((entry.updated_at, ledger));
        }
    }
    // Another machine may have had the change reviewed in the session's own ledger. That counts as the latest word.
    let is_noted = found
        .iter()
        .any(|(_, ledger)| matches!(ledger, Ledger::Own));
    let own_reviews = session.state.rounds.iter().flat_map(|round| &round.reviews);
    let mut own_terms = own_reviews.filter_map(|review| review.read.as_ref());
    if !is_noted && own_terms.any(|terms| terms.change == change) {
        found.push((Timestamp::MAX, Ledger::Own));
    }
    found.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    Ok(found.into_iter().map(|(_, ledger)| ledger).collect())
}

/// Whether a local run's working tree was committed, or its branch was renamed or pushed, to give the session's subject.
async fn has_become_the_subject(session: &Session, branch: Option<&str>) -> Result<bool> {
    let (Some(repository), Some(branch)) = (&session.common().repository, branch) else {
        return Ok(true);
    };
    let tip = repository.commit(&format!("refs/heads/{branch}")).await?;
    Ok(tip.is_none_or(|tip| tip == *session.head()))
}

/// The name and the ledger that the session's branch had before it was renamed.
pub async fn before_renaming(session: &Session) -> Result<Option<(String, Rc<State>)>> {
    let Some(local) = session.target.local() else {
        return Ok(None);
    };
    for (name, journal) in local.former_journals(&session.env).await? {
        let state = state_in(&journal)?;
        if !state.rounds.is_empty() {
            return Ok(Some((name, Rc::new(state))));
        }
    }
    Ok(None)
}

fn state_in(journal: &Journal) -> Result<State> {
    if let Some(records) = store::read_json::<Vec<Record>>(&journal.dir().join(COPY_FILE))? {
        return Ok(State::fold(&records, Vec::new()));
    }
    let mut history = ledger::file::read(&ledger_of(journal))?;
    for link in Outbox::new(journal.clone(), Intent::Read).waiting_records()? {
        history.push(link);
    }
    Ok(history.state())
}
