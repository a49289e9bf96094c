//! All that a person says in one `decide`, from the command line or from the page, and its way into the ledger.

use std::num::NonZeroU32;

use anyhow::Result;
use serde::Deserialize;

use crate::engine::{
    Choice, Decider, Decision, Entry, Item, ItemId, ItemKind, Mode, Policy, Record, RecordId,
    Status, SubjectKind,
};
use crate::error::{failure, usage};
use crate::git::Identity;
use crate::report::Outcome;
use crate::text::{clip, list};
use crate::workflow::session::Session;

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
        for item in self.dismiss.iter().filter_map(|id| session.state.item(id)) {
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
            .is_some_and(|half| session.target.work().is_none_or(|work| work.half != half))
        {
            return Err(usage(
                "this run has nothing of that kind to confirm",
                "only the plan and the code of `work` are confirmed",
            ));
        }
        if self.revise.is_some() {
            session = session.for_revision().await?;
        }
        self.require_shown(&session)?;
        let mut choices = Vec::from_iter(
            self.skip_damaged
                .then(|| session.skip_damage())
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
        if let Some(flow) = session.target.flow().filter(|_| self.extend.is_some()) {
            return Err(usage(
                "a flow has a limit of its own",
                format!("raise it with: agent-loop flow extend {}", flow.id),
            ));
        }
        if self.confirms().is_some() {
            choices.push(session.confirmation(self.accept_changed_inputs).await?);
        }
        let decisions = choices.iter().map(ToString::to_string).collect();
        Ok((
            decisions,
            session.rule(choices, self.words(), dry_run).await?,
        ))
    }
}

impl Session {
    /// The choice that gets past the ledger's damage.
    fn skip_damage(&self) -> Result<Choice> {
        if self.state.damage.is_empty() {
            return Err(failure(
                format!("the ledger of {} is not damaged", self.common().name),
                "there is nothing to skip",
            ));
        }
        Ok(Choice::SkipDamage(
            self.state
                .damage
                .iter()
                .map(|damage| damage.key.clone())
                .collect(),
        ))
    }

    /// Checks a person's choices, and unless this is a dry run records them.
    async fn rule(&mut self, choices: Vec<Choice>, reason: &str, dry_run: bool) -> Result<Outcome> {
        let policy = Policy {
            mode: Mode::Review,
            ..self.policy_in_force()
        };
        if dry_run {
            choices
                .iter()
                .try_for_each(|choice| self.resolve(choice, reason.trim(), &policy).map(drop))?;
        } else {
            self.decide(choices, reason, &policy).await?;
        }
        let outcome = self.status().await?;
        if let Some(summary) = self.summary().filter(|_| !dry_run) {
            self.save_summary(&outcome, &summary.commands)?;
        }
        Ok(outcome)
    }

    pub async fn decide(
        &mut self,
        choices: Vec<Choice>,
        reason: &str,
        policy: &Policy,
    ) -> Result<()> {
        let reason = clip(&self.secrets().scrub(reason.trim()), 4_000);
        let choices: Vec<Choice> = choices
            .iter()
            .map(|choice| self.resolve(choice, &reason, policy))
            .collect::<Result<_>>()?;
        let by = match self
            .target
            .conversation()
            .map(|conversation| &conversation.thread)
        {
            None => Identity::of(self.common().repository.as_ref())
                .await?
                .name()
                .unwrap_or("The user")
                .to_owned(),
            Some(thread) if thread.viewer_can_write == Some(false) => {
                return Err(failure(
                    format!("{} has no write access, so cannot decide", thread.viewer),
                    "ask a maintainer to run this command",
                ));
            }
            Some(thread) => thread.viewer.clone(),
        };
        for choice in choices {
            if let Some(plan) = self.edited_plan()?.filter(|_| {
                matches!(choice, Choice::Confirm { .. }) && self.state.confirmation.is_none()
            }) {
                self.take_plan(&plan, self.state.recorded_policy(), policy)
                    .await?;
            }
            let decision = Decision {
                by: Decider::Person(by.clone()),
                choice,
                reason: reason.clone(),
            };
            // The same command twice, as after a kill, is one decision.
            let overrules = |earlier: &Decision| {
                earlier.choice.item().is_some() && earlier.choice.item() == decision.choice.item()
            };
            let is_repeated = match (&decision.choice, &self.state.confirmation) {
                // Each of these two undoes the other.
                (Choice::Confirm { .. }, head_status) => head_status
                    .as_ref()
                    .is_some_and(|it| it.choice == decision.choice),
                (Choice::Revise, Some(_)) => false,
                _ => {
                    self.latest_decisions()
                        .find(|earlier| **earlier == decision || overrules(earlier))
                        == Some(&decision)
                }
            };
            if is_repeated {
                self.note(format!(
                    "already recorded: {} {}",
                    decision.by, decision.choice
                ));
                continue;
            }
            let id = RecordId::of(&[&serde_json::to_string(&(
                &decision,
                self.history.records.last().map(|record| &record.id),
            ))?]);
            let subject = self
                .state
                .rounds
                .last()
                .map_or(&self.subject, |round| &round.subject)
                .clone();
            self.append(
                Record::new(
                    id,
                    self.state.last_round_number(),
                    subject,
                    Entry::Decision(decision),
                ),
                policy,
            )?;
        }
        self.flush(policy).await?;
        self.write_artifacts(policy).await
    }

    /// Those that end the ledger, newest first.
    pub fn latest_decisions(&self) -> impl Iterator<Item = &Decision> {
        self.history
            .records
            .iter()
            .rev()
            .map_while(|record| match &record.entry {
                Entry::Decision(decision) => Some(decision),
                _ => None,
            })
    }

    /// The choice with its item under the id that the ledger shows, or why it cannot be made.
    fn resolve(&self, choice: &Choice, reason: &str, policy: &Policy) -> Result<Choice> {
        if self.state.rounds.is_empty() && !matches!(choice, Choice::SkipDamage(_) | Choice::Answer)
        {
            let hint = match self.target.work() {
                Some(_) => format!("go on with: {}", self.commands().again),
                None => "run a review first; for a pull request, pass --pr N".into(),
            };
            return Err(failure(
                format!("{} has no review to decide on", self.common().name),
                hint,
            ));
        }
        let head_status = self.head_status(policy);
        let find = |id: &ItemId| -> Result<&Item> {
            self.state.item(id).ok_or_else(|| {
                let open = list(head_status.open_items().iter().map(|item| &item.id));
                failure(
                    format!("{} has no {id}", self.common().name),
                    if open.is_empty() {
                        "no item is open".into()
                    } else {
                        format!("the open items are {open}")
                    },
                )
            })
        };
        Ok(match choice {
            Choice::Dismiss(id) if *id == ItemId::gate() => {
                return Err(failure(
                    format!("{id} closes only when the tests pass"),
                    "fix them, or run again with a --test-command that is right",
                ));
            }
            Choice::Dismiss(id) if id.needs_proof() && find(id)?.kind == ItemKind::Gate => {
                return Err(failure(
                    format!("{id} closes only when the head merges cleanly"),
                    "merge the base, or have the coder do so",
                ));
            }
            Choice::Dismiss(id) if head_status.status(find(id)?) == Status::Resolved => {
                return Err(failure(
                    format!("{id} is already resolved"),
                    format!(
                        "`agent-loop status{}` lists the open items",
                        self.steer_args()
                    ),
                ));
            }
            Choice::Dismiss(id) => Choice::Dismiss(find(id)?.id.clone()),
            Choice::Uphold(id) => Choice::Uphold(find(id)?.id.clone()),
            Choice::Answer if self.state.clarifications.is_empty() => {
                return Err(failure(
                    "no question has been asked",
                    format!(
                        "`agent-loop status{}` shows where the run stands",
                        self.steer_args()
                    ),
                ));
            }
            Choice::Extend(_) => self
                .require_round_limit(choice, reason)
                .map(|()| choice.clone())?,
            other => other.clone(),
        })
    }
}
