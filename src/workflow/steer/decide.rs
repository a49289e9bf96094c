//! All that a person says in one `decide`, from the command line or from the page, and its way into the ledger.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::Deserialize;

use super::{confirm, decisions, status};
use crate::engine::{Choice, ItemId, Mode, Policy, SubjectKind};
use crate::error::{failure, usage};
use crate::report::Outcome;
use crate::workflow::session::summary::RunSummary;
use crate::workflow::session::{Session, policy, summary};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecideRequest {
    pub dismiss: Vec<ItemId>,
    /// The ids of the findings that the person saw, if the caller knows. A dismissal covers no other.
    pub shown: Option<Vec<ItemId>>,
    pub uphold: Vec<ItemId>,
    pub extend: Option<NonZeroU32>,
    pub skip_damaged: bool,
    pub confirm_plan: bool,
    pub confirm_final: bool,
    pub accept_changed_inputs: bool,
    pub revise: Option<String>,
    pub answer: Option<String>,
    pub reason: Option<String>,
}

impl DecideRequest {
    /// The half of `work` that it confirms.
    pub fn confirms(&self) -> Option<SubjectKind> {
        self.confirm_plan
            .then_some(SubjectKind::Plan)
            .or(self.confirm_final.then_some(SubjectKind::Code))
    }

    fn spoken(&self) -> Option<Choice> {
        self.revise
            .as_ref()
            .map(|_| Choice::Revise)
            .or(self.answer.as_ref().map(|_| Choice::Answer))
    }

    fn words(&self) -> &str {
        [&self.reason, &self.revise, &self.answer]
            .into_iter()
            .flatten()
            .next()
            .map_or("", |text| text.trim())
    }

    /// What can be told without the ledger.
    pub fn check(&self) -> Result<()> {
        let is_about_items = !self.dismiss.is_empty() || !self.uphold.is_empty();
        let is_about_the_run =
            self.extend.is_some() || self.skip_damaged || self.confirms().is_some();
        if !is_about_items && !is_about_the_run && self.spoken().is_none() {
            return Err(usage(
                "nothing is decided",
                "dismiss or uphold an item, or make another choice",
            ));
        }
        if [&self.reason, &self.revise, &self.answer]
            .into_iter()
            .flatten()
            .count()
            > 1
        {
            return Err(usage(
                "only one text can be recorded",
                "give a reason, a revision or an answer",
            ));
        }
        if (self.accept_changed_inputs || self.spoken().is_some()) && self.words().is_empty() {
            return Err(usage(
                "the text is empty",
                "say it in words; it is recorded",
            ));
        }
        if !self.dismiss.is_empty() && self.words().is_empty() {
            return Err(usage(
                "a dismissal needs a reason",
                "say with --reason why the item is not a problem",
            ));
        }
        match self.dismiss.iter().find(|item| self.uphold.contains(item)) {
            Some(item) => Err(usage(
                format!("{item} cannot be both dismissed and upheld"),
                "choose one",
            )),
            None => Ok(()),
        }
    }

    fn require_shown(&self, session: &Session) -> Result<()> {
        let Some(shown) = &self.shown else {
            return Ok(());
        };
        for item in self
            .dismiss
            .iter()
            .filter_map(|id| session.state().item(id))
        {
            if let Some(unseen) = item
                .further_reports()
                .iter()
                .find(|report| !shown.contains(&report.finding.id))
            {
                let message = format!(
                    "{} has since been joined by \"{}\"",
                    item.id, unseen.finding.title
                );
                return Err(failure(message, "read that finding too, and decide again"));
            }
        }
        Ok(())
    }

    /// Returns each choice in words, and where the run then stands.
    pub async fn hand_down(
        &self,
        mut session: Session,
        dry_run: bool,
    ) -> Result<(Vec<String>, Outcome)> {
        if self
            .confirms()
            .is_some_and(|half| session.target().work().is_none_or(|work| work.half != half))
        {
            return Err(usage(
                "this run has nothing of that kind to confirm",
                "only the plan and the code of `work` are confirmed",
            ));
        }
        if self.revise.is_some() {
            session = confirm::for_revision(session).await?;
        }
        self.require_shown(&session)?;
        let mut choices = Vec::from_iter(
            self.skip_damaged
                .then(|| skip_damage(&session))
                .transpose()?,
        );
        choices.extend(self.dismiss.iter().cloned().map(Choice::Dismiss));
        choices.extend(self.uphold.iter().cloned().map(Choice::Uphold));
        choices.extend(
            self.extend
                .map(|rounds| Choice::Extend(rounds.get()))
                .into_iter()
                .chain(self.spoken()),
        );
        if self.extend.is_some()
            && let Some(flow_id) = session.target().flow_id()
        {
            return Err(usage(
                "a flow has a limit of its own",
                format!("raise it with: agent-loop flow extend {flow_id}"),
            ));
        }
        if self.confirms().is_some() {
            choices.push(confirm::confirmation(&mut session, self.accept_changed_inputs).await?);
        }
        let decisions = choices.iter().map(ToString::to_string).collect();
        Ok((
            decisions,
            rule(&mut session, choices, self.words(), dry_run).await?,
        ))
    }
}

/// The choice that gets past the ledger's damage.
fn skip_damage(session: &Session) -> Result<Choice> {
    if session.state().damage.is_empty() {
        return Err(failure(
            format!("the ledger of {} is not damaged", session.common().name),
            "there is nothing to skip",
        ));
    }
    Ok(Choice::SkipDamage(
        session
            .state()
            .damage
            .iter()
            .map(|damage| damage.key.clone())
            .collect(),
    ))
}

/// Checks a person's choices, and unless this is a dry run records them.
async fn rule(
    session: &mut Session,
    choices: Vec<Choice>,
    reason: &str,
    dry_run: bool,
) -> Result<Outcome> {
    let policy = Policy {
        mode: Mode::Review,
        ..policy::in_force(session)
    };
    if dry_run {
        choices.iter().try_for_each(|choice| {
            decisions::resolve(session, choice, reason.trim(), &policy).map(drop)
        })?;
    } else {
        decisions::record(session, choices, reason, &policy).await?;
    }
    let outcome = status::read(session).await?;
    if let Some(summary) = RunSummary::read(&session.common().journal).filter(|_| !dry_run) {
        summary::save(session, &outcome, &summary.commands)?;
    }
    Ok(outcome)
}
