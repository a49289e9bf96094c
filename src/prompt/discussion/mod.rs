//! What debaters and the analyzer are asked.

pub(super) mod schema;

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::context::Context;
use super::render::render;
use super::schema::ReplyKind;
use crate::engine::SeatName;
use crate::engine::discussion::{
    Comparison, DebateRound, DiscussionRules, DiscussionVerdict, ResultMode, Statement, Transcript,
};
use crate::text::clip;

#[derive(Debug, Clone)]
pub enum Question {
    Position,
    Agenda,
    Comparison,
    Confirmation(Comparison),
    Synthesis(DiscussionVerdict),
}

/// What every request of a round is built from.
pub struct RoundContext<'a> {
    pub context: &'a Context,
    pub rules: &'a DiscussionRules,
    pub round: &'a DebateRound,
    pub previous: Option<&'a DebateRound>,
    /// The discussion before this one.
    pub precedent: Option<&'a Transcript>,
    /// The bytes that the positions of one round may take.
    pub room: usize,
}

impl Question {
    pub fn kind(&self, mode: ResultMode) -> ReplyKind {
        match (self, mode) {
            (Self::Position, ResultMode::Triage) => ReplyKind::DiscussReview,
            (Self::Position, ResultMode::Answer) => ReplyKind::DiscussAnswer,
            (Self::Agenda, _) => ReplyKind::DiscussAgenda,
            (Self::Comparison, _) => ReplyKind::DiscussSemanticComparison,
            (Self::Confirmation(_), _) => ReplyKind::DiscussAnswerConfirmation,
            (Self::Synthesis(_), _) => ReplyKind::DiscussFinalSynthesis,
        }
    }

    pub fn prompt(
        &self,
        round_context: &RoundContext<'_>,
        seat: &SeatName,
        workdir: &Path,
    ) -> Result<String> {
        let RoundContext {
            context,
            rules,
            round,
            previous,
            precedent,
            room,
        } = *round_context;
        // A debater never sees the round that it speaks in, though others may have spoken already.
        let shown = if matches!(self, Self::Position) {
            previous
        } else {
            Some(round)
        };
        let (template, particulars) = match self {
            Self::Position => ("discuss.md", Value::Null),
            Self::Agenda => ("discuss_agenda.md", Value::Null),
            Self::Comparison => ("discuss_comparison.md", Value::Null),
            Self::Confirmation(comparison) => (
                "discuss_confirmation.md",
                json!({"recommendation": comparison.recommendation, "decisions": comparison.remaining_decisions.join("\n")}),
            ),
            Self::Synthesis(verdict) => (
                "discuss_synthesis.md",
                json!({"outcome": verdict.headline()}),
            ),
        };
        let values = json!({
            "context": context,
            "shape": self.kind(rules.mode).template(),
            "mode": rules.mode,
            "research": rules.research,
            "seat": seat,
            "workdir": workdir.to_string_lossy(),
            "round": round.number,
            "last_round": rules.last_round().max(round.number),
            "shown": shown.map(|round| positions(round, room)),
            "agenda": previous.and_then(DebateRound::analysis).map(|agenda| format!("{:#}", json!(agenda))),
            "precedent": precedent.map(|precedent| clip(&last_summary(precedent), room / 8)),
            "particulars": particulars,
        });
        render(template, &values)
    }
}

fn positions(round: &DebateRound, room: usize) -> Value {
    let share = room / round.statements.len().max(1);
    let shown = |Statement { call, position }: &Statement| {
        let mut position = json!(position);
        // An agent that repeats a position must not seem to give two replies.
        if let Some(fields) = position.as_object_mut() {
            fields.remove("kind");
        }
        json!({"seat": call.seat, "text": clip(&format!("{position:#}"), share)})
    };
    json!({"number": round.number, "statements": round.statements.iter().map(shown).collect::<Vec<_>>()})
}

/// What an earlier discussion's last summary said.
fn last_summary(transcript: &Transcript) -> String {
    let verdict = transcript.latest.verdict();
    let overview = transcript.overview();
    let mut lines = vec![
        verdict
            .map_or("Not finished", DiscussionVerdict::headline)
            .to_owned(),
    ];
    if let Some(verdict) = verdict {
        if let Some(answer) = verdict.agreed_answer() {
            lines.push(answer.into());
        }
        for title in verdict.split_proposals() {
            lines.push(format!("Proposed: {title}"));
        }
    }
    for (heading, entries) in overview.sections() {
        lines.extend(entries.iter().map(|entry| format!("{heading}: {entry}")));
    }
    if let Some(advice) = transcript.latest.next_action() {
        lines.push(format!("Next: {advice}"));
    }
    lines.join("\n")
}
