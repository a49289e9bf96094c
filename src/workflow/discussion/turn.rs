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
use crate::prompt::discussion::{Question, RoundContext};
use crate::seat::reply::Reply;
use crate::seat::reply::discussion::{AgendaReply, AnswerReply, SynthesisReply, VoteReply};
use crate::seat::{Request, Seat};
use crate::text::digest;
use crate::workflow::turn::context::RunResources;

/// The discussion as it stood when a step began.
pub(super) struct DebateContext {
    pub resources: Rc<RunResources>,
    pub rules: DiscussionRules,
    pub subject: Sha,
    /// What the seats get a checkout of.
    pub commit: Sha,
    pub round: DebateRound,
    pub previous: Option<DebateRound>,
    pub precedent: Option<Transcript>,
    pub debater_timeout: Option<Duration>,
}

pub(super) struct Answered {
    /// Of the reply in the journal.
    pub key: String,
    pub call: Call,
    pub said: Said,
}

pub(super) enum Said {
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
            Said::Position(reply.and_then(|it| self.researched(it)))
        };
        match (question, self.rules.mode) {
            (Question::Position, ResultMode::Triage) => {
                asking
                    .answer(|it| position(it.map(|VoteReply(it)| it)))
                    .await
            }
            (Question::Position, ResultMode::Answer) => {
                asking
                    .answer(|it| position(it.map(|AnswerReply(it)| it)))
                    .await
            }
            (Question::Agenda, _) => {
                asking
                    .answer(|it| Said::Analysis(it.map(|AgendaReply(it)| it)))
                    .await
            }
            (Question::Synthesis(_), _) => {
                asking
                    .answer(|it| Said::Analysis(it.map(|SynthesisReply(it)| it)))
                    .await
            }
            (Question::Comparison, _) => asking.answer(Said::Comparison).await,
            (Question::Confirmation(_), _) => asking.answer(Said::Confirmation).await,
        }
    }

    fn researched(&self, position: Position) -> Result<Position, Fault> {
        let unresearched = || {
            Fault::new(
                Cause::Malformed,
                "it reports no research, and research is required",
            )
        };
        Some(position)
            .filter(|position| position.satisfies(self.rules.research))
            .ok_or_else(unresearched)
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
        // A position is keyed without the round's others, which may arrive between a kill and the next run.
        let (role, inputs) = match question {
            Question::Position => (Role::Debater, json!(rules.research)),
            Question::Confirmation(comparison) => (Role::Debater, json!(comparison.recommendation)),
            Question::Agenda | Question::Comparison | Question::Synthesis(_) => {
                (Role::Analyzer, positions())
            }
        };
        let kind = question.kind(rules.mode);
        let key = digest(&[
            &json!([subject, round.number, kind, seat.name, seat.spec, inputs]).to_string(),
        ]);
        let room = resources.turn_runner.settings.prompt_budget / 2;
        let previous = previous.as_ref();
        let precedent = precedent.as_ref();
        let scene = RoundContext {
            context: &resources.context,
            rules,
            round,
            previous,
            precedent,
            room,
        };
        Ok(Request {
            prompt: question.prompt(&scene, &seat.name, workdir)?,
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
        said: impl FnOnce(Result<R, Fault>) -> Said,
    ) -> Result<Answered> {
        let Self {
            debate,
            seat,
            request,
            workdir,
        } = self;
        let turn_runner = &debate.resources.turn_runner;
        // Unlike the limit of one call, this one covers the retries too.
        let limit = debate
            .debater_timeout
            .filter(|_| request.role == Role::Debater)
            .unwrap_or(Duration::MAX);
        let (call, outcome) = match tokio::time::timeout(
            limit,
            turn_runner.ask::<R>(seat, &request, workdir),
        )
        .await
        {
            Ok(turn) => turn.map(|turn| (turn.call, turn.outcome))?,
            Err(_) => {
                (turn_runner.emit)(Event::TaskEnded {
                    label: request.label.clone(),
                });
                let usage = Usage {
                    calls: 1,
                    seconds: limit.as_secs(),
                    estimated: true,
                    ..Usage::default()
                };
                let message = format!(
                    "it did not finish within {} s (--discuss-debater-timeout)",
                    limit.as_secs_f64()
                );
                (
                    Call {
                        seat: seat.name.clone(),
                        usage,
                        ..Call::default()
                    },
                    Err(Fault::new(Cause::Timeout, message)),
                )
            }
        };
        Ok(Answered {
            key: request.key,
            call,
            said: said(outcome),
        })
    }
}
