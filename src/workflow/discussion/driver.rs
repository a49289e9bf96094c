//! Takes the engine's steps, and posts what comes of them.

use std::rc::Rc;

use anyhow::Result;
use tokio::task::JoinSet;

use super::turn::{Answer, Answered, DebateContext};
use super::{Discussion, Unrecorded};
use crate::engine::discussion::{
    DebateRound, Halt, Remark, RemarkKind, Statement, Step, Summary, Transcript, next,
};
use crate::engine::{Cause, Event, failover};
use crate::ledger::discussion::CommentWriter;
use crate::ledger::marker;
use crate::prompt::discussion::Question;
use crate::report::discussion::{DiscussionEnding, DiscussionOutcome};
use crate::seat::Seat;
use crate::text::{clip, count, one_line};
use crate::workflow::drive::attendant::{Attendant, Interruption};
use crate::workflow::run::preflight;
use crate::workflow::turn::context::RunResources;

pub struct FinishedDiscussion {
    pub outcome: DiscussionOutcome,
    pub ending: DiscussionEnding,
    pub interruption: Option<Interruption>,
}

impl Discussion {
    /// Drives the discussion under the display, until it halts or a signal ends it.
    pub async fn run(mut self, attendant: &impl Attendant) -> Result<FinishedDiscussion> {
        self.save_summary(&self.outcome(None)?);
        let heartbeat = self.session.settings().heartbeat_seconds.as_limit();
        let (ending, interruption) =
            match attendant.show_until_signal(heartbeat, self.drive()).await? {
                Ok(ending) => (ending?, None),
                Err(interruption) => (DiscussionEnding::Interrupted, Some(interruption)),
            };
        let outcome = self.outcome(Some(&ending))?;
        self.save_summary(&outcome);
        Ok(FinishedDiscussion {
            outcome,
            ending,
            interruption,
        })
    }

    /// Runs until the discussion halts. An error is returned as one only if nothing was recorded; otherwise it is
    /// the ending.
    async fn drive(&mut self) -> Result<DiscussionEnding> {
        match self.drive_rounds().await {
            Ok(halt) => Ok(DiscussionEnding::Halt(halt)),
            Err(error) if self.written.is_empty() => Err(error),
            Err(error) => Ok(DiscussionEnding::Failed(
                self.session.outbox().explain(&error),
            )),
        }
    }

    async fn drive_rounds(&mut self) -> Result<Halt> {
        if !self.session.outbox().is_empty() {
            self.session.send_waiting().await?;
            self.session.observe().await?;
        }
        loop {
            self.session.delete_copies().await;
            let transcript = self.transcript();
            let round = transcript.current(self.rules.last_round());
            let previous = transcript.before(round);
            let analyzer = Vec::from_iter(self.seating.analyzer.clone());
            let (seats, question) = match next(&transcript, &self.unrecorded.attempts, &self.rules)
            {
                Step::Hear(debaters) => {
                    (self.seating.debaters_named(&debaters), Question::Position)
                }
                Step::Confirm(debaters, comparison) => (
                    self.seating.debaters_named(&debaters),
                    Question::Confirmation(comparison),
                ),
                Step::SetAgenda => (analyzer, Question::Agenda),
                Step::Compare => (analyzer, Question::Comparison),
                Step::Synthesize(verdict) => (analyzer, Question::Synthesis(verdict)),
                Step::Close(summary) => {
                    self.close(round, previous, summary).await?;
                    continue;
                }
                Step::Halt(Halt::Unavailable) if self.seat_next_agent(&transcript).await => {
                    continue;
                }
                Step::Halt(halt) => {
                    if let Halt::Concluded(verdict) = &halt {
                        self.file_or_warn_of_split(verdict).await?;
                    }
                    for request in self.awaited_requests() {
                        request.continue_with(&self.options.command)?;
                    }
                    return Ok(halt);
                }
            };
            let debate = self.debate(round, previous).await?;
            self.ask(debate, seats, question).await?;
        }
    }

    /// Gives the seat of a debater that cannot log in to the next agent. Returns whether a seat changed.
    async fn seat_next_agent(&mut self, transcript: &Transcript) -> bool {
        let attempts = &mut self.unrecorded.attempts;
        let Some(giving_way) = failover::debater_giving_way(transcript, attempts) else {
            return false;
        };
        let emit = &*self.session.env().emit;
        if !self
            .seating
            .seat_next_agent(&giving_way, &self.scripts.settings, emit)
            .await
        {
            return false;
        }
        attempts.failures.remove(&giving_way.seat);
        self.rules.debaters = self.seating.debater_names();
        // The checks that come before a paid call are due for the new seat too.
        self.resources = None;
        true
    }

    /// The first call also makes every check that must come before an agent is paid.
    pub(super) async fn resources(&mut self) -> Result<Rc<RunResources>> {
        if let Some(resources) = &self.resources {
            return Ok(resources.clone());
        }
        let Self {
            session,
            options,
            seating,
            scripts,
            ..
        } = self;
        let seats: Vec<&Seat> = seating
            .debaters
            .iter()
            .chain(&seating.analyzer)
            .chain(&seating.repairer)
            .collect();
        let mut resources = preflight::resources(
            session,
            options.refresh,
            &seats,
            seating.repairer.clone(),
            scripts,
        )
        .await?;
        // Signed requirements bind a plan and its code. A debater reads them in the issue, and need not answer
        // them.
        resources.context.requirements.clear();
        self.note_unshown_comments()?;
        Ok(self.resources.insert(Rc::new(resources)).clone())
    }

    /// Comments by people without write access start a new discussion, so the user would expect the debaters to
    /// have read them.
    fn note_unshown_comments(&mut self) -> Result<()> {
        let comments = &self.session.conversation()?.thread.comments;
        let by_people = comments
            .iter()
            .filter(|comment| !marker::is_marked(&comment.body))
            .count();
        let unshown = by_people.saturating_sub(self.session.task_spec().remarks.len());
        if unshown > 0 {
            self.session.note(format!(
                "the debaters are not shown {} by people without write access; quote what matters in one of yours",
                count(unshown, "comment")
            ));
        }
        Ok(())
    }

    async fn debate(
        &mut self,
        round: &DebateRound,
        previous: Option<&DebateRound>,
    ) -> Result<Rc<DebateContext>> {
        Ok(Rc::new(DebateContext {
            resources: self.resources().await?,
            rules: self.rules.clone(),
            subject: self.subject.clone(),
            commit: self.session.common().base_tip.clone(),
            round: round.clone(),
            previous: previous.cloned(),
            precedent: Transcript::precedent(&self.session.history().remarks, &self.subject),
            debater_timeout: self.options.debater_timeout,
        }))
    }

    /// Asks the seats at the same time, and posts each position as it arrives.
    async fn ask(
        &mut self,
        debate: Rc<DebateContext>,
        seats: Vec<Seat>,
        question: Question,
    ) -> Result<()> {
        let number = debate.round.number;
        if matches!(question, Question::Position) {
            (self.session.env().emit)(Event::RoundStarted {
                number,
                head: debate.commit.clone(),
            });
        }
        let mut turns = JoinSet::new();
        for seat in seats {
            turns.spawn_local(debate.clone().ask(seat, question.clone()));
        }
        // After an error nothing more is sent, but what is already paid for is awaited and kept.
        let mut result = Ok(());
        while let Some(answered) = turns.join_next().await {
            let taken = answered?.and_then(|answered| self.take_answer(number, answered));
            result = result.and(taken);
            if result.is_ok() {
                result = self.session.send_waiting().await;
            }
        }
        result
    }

    fn take_answer(&mut self, round: u32, Answered { key, call, answer }: Answered) -> Result<()> {
        let seat = call.seat.clone();
        let attempts = &mut self.unrecorded.attempts;
        match answer {
            Answer::Position(Ok(position)) => {
                (self.session.env().emit)(Event::Claimed {
                    seat,
                    claim: position.claim().into(),
                });
                let statement = Statement { call, position };
                let bodies = self.writer()?.position(round, &statement)?;
                return self.record(round, RemarkKind::Position(statement), bodies, &[key]);
            }
            Answer::Position(Err(fault)) => {
                // An invalid reply is forgotten, so that the next run asks again.
                if fault.cause == Cause::Malformed {
                    self.session.common().journal.forget_turn(&key)?;
                }
                attempts.failures.insert(seat, fault);
            }
            Answer::Analysis(analysis) => attempts.analysis = Some(analysis),
            Answer::Comparison(comparison) => attempts.comparison = Some(comparison),
            Answer::Confirmation(confirmation) => {
                attempts.confirmations.insert(seat, confirmation);
            }
        }
        self.unrecorded.calls.push(call);
        self.unrecorded.keys.push(key);
        Ok(())
    }

    async fn close(
        &mut self,
        round: &DebateRound,
        previous: Option<&DebateRound>,
        mut summary: Summary,
    ) -> Result<()> {
        let Unrecorded {
            attempts,
            calls,
            keys,
        } = std::mem::take(&mut self.unrecorded);
        for (seat, fault) in attempts.faults(&self.rules) {
            let why = clip(&one_line(&fault.message), 300);
            self.session.note(format!(
                "round {} went on without {seat} ({}): {why}",
                round.number, fault.cause
            ));
        }
        if matches!(attempts.analysis, Some(Ok(_))) && summary.analysis.is_none() {
            self.session.note(format!(
                "the analysis of round {} is left out: it names somebody who did not speak",
                round.number
            ));
        }
        // The calls are sorted, so that a summary that is written again after a kill is the same comment.
        summary.calls = round
            .summary
            .iter()
            .flat_map(|earlier| earlier.calls.clone())
            .chain(calls)
            .collect();
        summary.calls.sort_by(|a, b| a.seat.cmp(&b.seat));
        let closed = DebateRound {
            summary: Some(summary.clone()),
            ..round.clone()
        };
        let bodies = self.writer()?.summary(&closed, previous)?;
        self.record(round.number, RemarkKind::Summary(summary), bodies, &keys)?;
        self.session.send_waiting().await?;
        self.session.observe().await?;
        self.session.target().require_reviewable()
    }

    /// Puts a remark in the outbox, where it survives a kill, and forgets the saved replies that it was made from.
    fn record(
        &mut self,
        round: u32,
        kind: RemarkKind,
        bodies: Vec<String>,
        turns: &[String],
    ) -> Result<()> {
        for body in bodies {
            self.session.outbox_mut().queue_comment(body)?;
        }
        self.written.push(Remark {
            subject: self.subject.clone(),
            round,
            mode: self.rules.mode,
            seats: Vec::new(),
            kind,
        });
        for key in turns {
            self.session.common().journal.forget_turn(key)?;
        }
        Ok(())
    }

    fn writer(&self) -> Result<CommentWriter<'_>> {
        let conversation = self.session.conversation()?;
        Ok(CommentWriter {
            issue: conversation.thread.number,
            files_split_issues: self.options.files_split_issues,
            subject: &self.subject,
            rules: &self.rules,
            seats: self
                .seating
                .debaters
                .iter()
                .map(|seat| seat.spec.to_string())
                .collect(),
            signer: conversation.trust.signer.as_ref(),
        })
    }
}
