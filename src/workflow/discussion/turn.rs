//! Puts one question to one seat.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::engine::discussion::{
    Analysis, Comparison, Confirmation, DebateRound, DiscussionRules, Position, ResearchMode,
    ResultMode, Transcript,
};
use crate::engine::{Call, Cause, Event, Fault, Role, Sha, Usage};
use crate::process::clock;
use crate::prompt::discussion::{Question, RoundContext};
use crate::seat::reply::Reply;
use crate::seat::reply::discussion::{AgendaReply, AnswerReply, SynthesisReply, VoteReply};
use crate::seat::{Request, Seat};
use crate::text::{digest, sorted_json};
use crate::workflow::turn::context::RunResources;

/// The discussion as it stood when a step began.
pub(super) struct DebateContext {
    pub resources: Rc<RunResources>,
    pub rules: DiscussionRules,
    pub subject: Sha,
    /// The commit that the seats get a checkout of.
    pub commit: Sha,
    pub round: DebateRound,
    pub previous: Option<DebateRound>,
    pub precedent: Option<Transcript>,
    pub debater_timeout: Option<Duration>,
}

pub(super) struct Answered {
    /// The key of the reply in the journal.
    pub key: String,
    pub call: Call,
    pub answer: Answer,
}

pub(super) enum Answer {
    Position(Result<Position, Fault>),
    Analysis(Result<Analysis, Fault>),
    Comparison(Result<Comparison, Fault>),
    Confirmation(Result<Confirmation, Fault>),
}

impl DebateContext {
    pub async fn ask(self: Rc<Self>, seat: Seat, question: Question) -> Result<Answered> {
        let _job = self.resources.jobs.acquire().await?;
        let slot = self.resources.readers_checkout(&seat, &self.commit).await?;
        let workdir = slot.checkout.path();
        let asking = Asking {
            debate: &self,
            seat: &seat,
            request: self.request(&seat, &question, workdir)?,
            workdir,
        };
        let position = |reply: Result<Position, Fault>| {
            Answer::Position(reply.and_then(|position| self.require_research(position)))
        };
        match (question, self.rules.mode) {
            (Question::Position, ResultMode::Triage) => {
                asking
                    .answer(|reply| position(reply.map(|VoteReply(vote)| vote)))
                    .await
            }
            (Question::Position, ResultMode::Answer) => {
                asking
                    .answer(|reply| position(reply.map(|AnswerReply(answer)| answer)))
                    .await
            }
            (Question::Agenda, _) => {
                asking
                    .answer(|reply| Answer::Analysis(reply.map(|AgendaReply(agenda)| agenda)))
                    .await
            }
            (Question::Synthesis(_), _) => {
                asking
                    .answer(|reply| {
                        Answer::Analysis(reply.map(|SynthesisReply(synthesis)| synthesis))
                    })
                    .await
            }
            (Question::Comparison, _) => asking.answer(Answer::Comparison).await,
            (Question::Confirmation(_), _) => asking.answer(Answer::Confirmation).await,
        }
    }

    fn require_research(&self, position: Position) -> Result<Position, Fault> {
        if position.satisfies(self.rules.research) {
            return Ok(position);
        }
        Err(Fault::new(
            Cause::Malformed,
            "it reports no research, and research is required",
        ))
    }

    fn request(&self, seat: &Seat, question: &Question, workdir: &Path) -> Result<Request> {
        let Self {
            resources,
            rules,
            subject,
            round,
            previous,
            precedent,
            ..
        } = self;
        let positions = || json!(round.positions().collect::<Vec<_>>());
        // A position's key leaves out the round's other positions, which may arrive between a kill and the next
        // run.
        let (role, inputs) = match question {
            Question::Position => (Role::Debater, json!(rules.research)),
            Question::Confirmation(comparison) => (Role::Debater, json!(comparison.recommendation)),
            Question::Agenda | Question::Comparison | Question::Synthesis(_) => {
                (Role::Analyzer, positions())
            }
        };
        let kind = question.kind(rules.mode);
        let identity = (subject, round.number, kind, &seat.name, &seat.spec, inputs);
        let key = digest(&[&sorted_json(&identity).to_string()]);
        let room = resources.turn_runner.settings.prompt_budget / 2;
        let previous = previous.as_ref();
        let precedent = precedent.as_ref();
        let round_context = RoundContext {
            context: &resources.context,
            rules,
            round,
            previous,
            precedent,
            room,
        };
        Ok(Request {
            prompt: question.prompt(&round_context, &seat.name, workdir)?,
            may_search: matches!(question, Question::Position)
                && rules.research != ResearchMode::None,
            ..Request::new(key, &seat.name, kind, role, round.number, subject.clone())
        })
    }
}

struct Asking<'a> {
    debate: &'a DebateContext,
    seat: &'a Seat,
    request: Request,
    workdir: &'a Path,
}

impl Asking<'_> {
    async fn answer<R: Reply>(
        self,
        to_answer: impl FnOnce(Result<R, Fault>) -> Answer,
    ) -> Result<Answered> {
        let Self {
            debate,
            seat,
            request,
            workdir,
        } = self;
        let turn_runner = &debate.resources.turn_runner;
        // The debater's timeout covers the retries too, unlike the limit of one call.
        let limit = match debate.debater_timeout {
            Some(limit) if request.role == Role::Debater => limit,
            _ => Duration::MAX,
        };
        let asking = turn_runner.ask::<R>(seat, &request, workdir);
        let (call, outcome) = match clock::timeout(limit, asking).await {
            Ok(turn) => {
                let turn = turn?;
                (turn.call, turn.outcome)
            }
            Err(_) => {
                (turn_runner.emit)(Event::TaskEnded {
                    label: request.label.clone(),
                });
                let (call, fault) = timed_out(seat, limit);
                (call, Err(fault))
            }
        };
        Ok(Answered {
            key: request.key,
            call,
            answer: to_answer(outcome),
        })
    }
}

fn timed_out(seat: &Seat, limit: Duration) -> (Call, Fault) {
    let usage = Usage {
        calls: 1,
        seconds: limit.as_secs(),
        estimated: true,
        ..Usage::default()
    };
    let call = Call {
        seat: seat.name.clone(),
        usage,
        ..Call::default()
    };
    let message = format!(
        "it did not finish within {} s (--discuss-debater-timeout)",
        limit.as_secs_f64()
    );
    (call, Fault::new(Cause::Timeout, message))
}
