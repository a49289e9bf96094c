//! All that a person says in one `decide`, from the command line or from the page, and its way into the ledger.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::Deserialize;

use super::{confirm, decisions, status};
use crate::engine::{Choice, ItemId, Mode, Policy, Sha, SubjectKind, immediate_stop};
use crate::error::{failure, usage};
use crate::report::Outcome;
use crate::workflow::session::summary::RunSummary;
use crate::workflow::session::{Session, policy, summary};
use crate::workflow::stats;
use crate::workflow::targets::TargetName;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecideRequest {
    pub dismiss: Vec<ItemId>,
    /// The ids of the findings that the person saw, if the caller knows them. A dismissal or a confirmation may cover
    /// only these findings.
    pub shown: Option<Vec<ItemId>>,
    /// The commit, or the hash of the plan, that the person saw. Only that can be confirmed.
    pub shown_head: Option<Sha>,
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
    /// The half of `work` that this request confirms.
    pub fn confirms(&self) -> Option<SubjectKind> {
        if self.confirm_plan {
            Some(SubjectKind::Plan)
        } else if self.confirm_final {
            Some(SubjectKind::Code)
        } else {
            None
        }
    }

    /// The choice that consists of the person's text, if the request makes one.
    fn text_choice(&self) -> Option<Choice> {
        if self.revise.is_some() {
            Some(Choice::Revise)
        } else if self.answer.is_some() {
            Some(Choice::Answer)
        } else {
            None
        }
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.reason, &self.revise, &self.answer]
            .into_iter()
            .flatten()
    }

    fn words(&self) -> &str {
        self.texts().next().map_or("", |text| text.trim())
    }

    /// Makes the checks that need no ledger.
    pub fn check(&self) -> Result<()> {
        let is_about_items = !self.dismiss.is_empty() || !self.uphold.is_empty();
        let is_about_the_run =
            self.extend.is_some() || self.skip_damaged || self.confirms().is_some();
        if !is_about_items && !is_about_the_run && self.text_choice().is_none() {
            return Err(usage(
                "nothing is decided",
                "dismiss or uphold a finding, or make another choice",
            ));
        }
        if self.texts().count() > 1 {
            return Err(usage(
                "only one text can be recorded",
                "give a reason, a revision or an answer",
            ));
        }
        if (self.accept_changed_inputs || self.text_choice().is_some()) && self.words().is_empty() {
            return Err(usage(
                "the text is empty",
                "say it in words; it is recorded",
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

    /// Other people read a dismissal on GitHub, so it must say why.
    pub fn require_reason(&self, target: &TargetName) -> Result<()> {
        if target.is_on_github() && !self.dismiss.is_empty() && self.words().is_empty() {
            return Err(usage(
                "a dismissal on GitHub needs a reason",
                "say with --reason why the finding is not a problem",
            ));
        }
        Ok(())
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

    fn require_shown_work(&self, session: &Session, confirmation: &Choice) -> Result<()> {
        let hint = "read it as it is now, and decide again";
        if let (Some(shown), Choice::Confirm { head, .. }) = (&self.shown_head, confirmation)
            && shown != head
        {
            return Err(failure(
                "the work has been revised since it was shown to you",
                hint,
            ));
        }
        let policy = policy::in_force(session);
        let open = session.head_status(&policy).open_items();
        let is_unseen = |id: &&ItemId| self.shown.as_ref().is_some_and(|shown| !shown.contains(id));
        match open.iter().map(|item| &item.id).find(is_unseen) {
            Some(id) => Err(failure(
                format!("{id} has been raised since the work was shown to you"),
                hint,
            )),
            None => Ok(()),
        }
    }

    /// Records the choices, or in a dry run only checks them. Returns each choice in words, and where the run stands.
    pub async fn apply(&self, session: Session, dry_run: bool) -> Result<(Vec<String>, Outcome)> {
        if dry_run {
            self.preview(session).await
        } else {
            self.record(session).await
        }
    }

    /// Returns each choice in words, and where the run stands after them.
    pub async fn record(&self, session: Session) -> Result<(Vec<String>, Outcome)> {
        let mut session = self.session_to_decide_on(session).await?;
        let choices = self.choices(&mut session).await?;
        let in_words = in_words(&choices);
        let policy = policy_for_deciding(&session);
        decisions::record(&mut session, choices, self.words(), &policy).await?;
        status::update_comment(&mut session).await?;
        if !self.dismiss.is_empty() || !self.uphold.is_empty() {
            count_ruling(&mut session).await;
        }
        let outcome = status::read(&mut session).await?;
        if let Some(summary) = RunSummary::read(&session.common().journal) {
            summary::save(&session, &outcome, &summary.commands)?;
        }
        Ok((in_words, outcome))
    }

    async fn preview(&self, session: Session) -> Result<(Vec<String>, Outcome)> {
        let mut session = self.session_to_decide_on(session).await?;
        let choices = self.choices(&mut session).await?;
        let policy = policy_for_deciding(&session);
        for choice in &choices {
            decisions::resolve(&session, choice, self.words(), &policy)?;
        }
        Ok((in_words(&choices), status::read(&mut session).await?))
    }

    async fn session_to_decide_on(&self, session: Session) -> Result<Session> {
        if let Some(half) = self.confirms()
            && session.target().work().is_none_or(|work| work.half != half)
        {
            return Err(usage(
                "this run has nothing of that kind to confirm",
                "only the plan and the code of `work` are confirmed",
            ));
        }
        if self.revise.is_some() {
            return confirm::for_revision(session).await;
        }
        Ok(session)
    }

    /// The request's choices, in the order in which they are recorded.
    async fn choices(&self, session: &mut Session) -> Result<Vec<Choice>> {
        self.require_shown(session)?;
        let mut choices = Vec::new();
        if self.skip_damaged {
            choices.push(skip_damage(session)?);
        }
        choices.extend(self.dismiss.iter().cloned().map(Choice::Dismiss));
        choices.extend(self.uphold.iter().cloned().map(Choice::Uphold));
        if let Some(rounds) = self.extend {
            if let Some(flow_id) = session.target().flow_id() {
                return Err(usage(
                    "a flow has a limit of its own",
                    format!("raise it with: agent-loop flow extend {flow_id}"),
                ));
            }
            choices.push(Choice::Extend(rounds.get()));
        }
        choices.extend(self.text_choice());
        if self.confirms().is_some() {
            let confirmation = confirm::confirmation(session, self.accept_changed_inputs).await?;
            self.require_shown_work(session, &confirmation)?;
            choices.push(confirmation);
        }
        Ok(choices)
    }
}

/// A ruling can end a run, and changes its reviewers' scores. It stands even if it cannot be counted.
async fn count_ruling(session: &mut Session) {
    let policy = policy::in_force(session);
    let stop = immediate_stop(&session.head_status(&policy), Vec::new());
    if let Err(error) = stats::count_run(session, &policy, stop.as_ref()).await {
        session.note(format!("{error:#}"));
    }
}

/// The choice that gets past the ledger's damage.
fn skip_damage(session: &Session) -> Result<Choice> {
    if session.state().damage.is_empty() {
        return Err(failure(
            format!("the record of {} is not damaged", session.common().name),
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

fn in_words(choices: &[Choice]) -> Vec<String> {
    choices.iter().map(ToString::to_string).collect()
}

fn policy_for_deciding(session: &Session) -> Policy {
    Policy {
        mode: Mode::Review,
        ..policy::in_force(session)
    }
}
