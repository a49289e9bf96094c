//! Adds records to the ledger.

use std::rc::Rc;

use anyhow::Result;

use super::effect::Effect;
use super::{Session, reviewed_changes};
use crate::config::Settings;
use crate::engine::{
    Call, Entry, Event, Fix, HeadStatus, Policy, Record, RecordId, RecordedPolicy, Response,
    SeatName, Sha, State, plan,
};
use crate::error::failure;
use crate::ledger;
use crate::ledger::Link;
use crate::process::environment;
use crate::seat::seat_names;
use crate::text::trim;
use crate::workflow::targets::TargetCommon;

/// Every later prompt holds the whole plan, beside the task or a diff.
pub fn plan_size_limit(settings: &Settings) -> usize {
    settings.prompt_budget / 3
}

/// What agents and checks say has been scrubbed. Our own messages in a record may still name local files.
fn without_home_path(link: &Link) -> Link {
    let mut link = link.clone();
    let messages = match &mut link.record.entry {
        Entry::FailedTurn(turn) => vec![&mut turn.fault.message],
        Entry::Fix(fix) => vec![&mut fix.response.summary],
        Entry::Check(result) => {
            let parts = result.parts.iter_mut();
            let problems = parts.filter_map(|part| part.setup_problem.as_mut());
            problems
                .chain(&mut result.error)
                .chain([&mut result.output_tail])
                .collect()
        }
        Entry::Review(_)
        | Entry::Triage(_)
        | Entry::Guard(_)
        | Entry::Decision(_)
        | Entry::Question(_) => Vec::new(),
    };
    let home = environment::home_path();
    for message in messages {
        *message = home.hide(message);
    }
    link
}

impl Session {
    /// Puts a record in the outbox. From then on it survives a kill.
    pub fn append(&mut self, mut record: Record, policy: &Policy) -> Result<()> {
        if self.state.contains(&record.id) {
            return Ok(());
        }
        self.state.bind(&mut record);
        let link = self.history.link(record);
        let mut state = State::clone(&self.state);
        state.apply(&link.record);
        self.queue_record(&link, &state, policy)?;
        (self.env.emit)(Event::Recorded(Box::new(link.record.clone())));
        self.state = Rc::new(state);
        self.history.push(link.clone());
        self.written.push(link.clone());
        reviewed_changes::note(self, &link.record)
    }

    /// Answers each command that people have posted: a ruling with its record, and any other with what is wrong.
    /// Returns whether there was a ruling.
    pub fn answer_commands(&mut self, policy: &Policy) -> Result<bool> {
        let mut has_ruling = false;
        for command in self.history.commands.clone() {
            if let Some(mistake) = &command.mistake {
                let reply =
                    ledger::commands::correction(&command, mistake, &self.head_status(policy));
                self.outbox.queue_comment(reply)?;
                continue;
            }
            let mut records = self.history.records.iter();
            let Some(record) = records.find(|record| record.id == command.id).cloned() else {
                continue;
            };
            let link = Link::of_ruling(record, command.comment);
            self.queue_record(&link, &self.state.clone(), policy)?;
            (self.env.emit)(Event::Recorded(Box::new(link.record.clone())));
            self.history.push(link.clone());
            self.written.push(link.clone());
            reviewed_changes::note(self, &link.record)?;
            has_ruling = true;
        }
        Ok(has_ruling)
    }

    /// `state` includes the record.
    fn queue_record(&mut self, link: &Link, state: &State, policy: &Policy) -> Result<()> {
        let mut bodies = match self.target.conversation() {
            None => Vec::new(),
            Some(conversation) => {
                let head_status = HeadStatus::new(state, &link.record.subject, policy);
                ledger::compose(
                    &without_home_path(link),
                    &self.history,
                    &head_status,
                    conversation.trust.signer.as_ref(),
                )?
            }
        };
        let body = bodies.pop().unwrap_or_default();
        for sidecar in bodies {
            self.outbox.queue_comment(sidecar)?;
        }
        let effect = Effect::Append {
            link: Box::new(link.clone()),
            body,
        };
        self.outbox.queue(link.record.id.to_string(), &effect)
    }

    /// Records the coder's work, which opens the next round on `head`.
    pub async fn append_fix(
        &mut self,
        id: RecordId,
        head: Sha,
        fix: Fix,
        recorded_policy: RecordedPolicy,
        policy: &Policy,
    ) -> Result<()> {
        let answered = self
            .state
            .rounds
            .last()
            .map_or(&self.subject, |round| &round.subject);
        let carried = HeadStatus::new(&self.state, answered, policy).carried_onward();
        let subject = if fix.plan.is_some() {
            self.plan_subject(head)
        } else {
            let TargetCommon {
                mirror, base_tip, ..
            } = self.common();
            let merge_base = mirror.merge_base(base_tip, &head).await?;
            self.code_subject(head, merge_base.unwrap_or_else(|| base_tip.clone()))
                .await?
        };
        self.subject = subject.clone();
        let record = Record {
            recorded_policy: Some(recorded_policy),
            carried,
            ..Record::new(id, self.state.next_round_number(), subject, Entry::Fix(fix))
        };
        self.append(record, policy)
    }

    /// Makes a person's text the plan under review, unless it is that already.
    pub async fn append_plan(
        &mut self,
        text: &str,
        recorded_policy: RecordedPolicy,
        policy: &Policy,
    ) -> Result<()> {
        let plan = self.secrets().scrub(trim(text));
        if ledger::plan::is_blank(&plan) {
            return Err(failure(
                "the plan is empty",
                "write it in Markdown, or have an agent write it",
            ));
        }
        let limit = plan_size_limit(self.settings());
        if plan.len() > limit {
            let message = format!(
                "the plan has {} bytes, and the limit is {limit}",
                plan.len()
            );
            return Err(failure(
                message,
                "shorten it, or raise --prompt-budget to three times its size",
            ));
        }
        let hash = plan::subject_of(&plan);
        if hash == self.subject.head {
            return Ok(());
        }
        let host = seat_names(self.settings().host.as_slice()).pop();
        let response = Response {
            call: Call {
                seat: host.unwrap_or_else(|| SeatName::new("Host")),
                ..Call::default()
            },
            summary: "The plan was supplied as a file.".into(),
            ..Response::default()
        };
        let id = RecordId::of(&[hash.as_str(), &self.state.next_round_number().to_string()]);
        let fix = Fix {
            response,
            plan: Some(plan),
            ..Fix::default()
        };
        self.append_fix(id, hash, fix, recorded_policy, policy)
            .await
    }
}
