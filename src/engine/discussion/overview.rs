//! The state of a discussion after one round, as short lists for a comment or a terminal.

use serde::Serialize;

use super::same_text::distinct;
use super::{
    Conclusion, DebateRound, Dispute, Position, ResearchStatus, Stand, Statement, Vote, Weight,
};
use crate::text::{clip, head, list, one_line};

/// The most of one debater's words that an entry quotes.
const GIST_BYTES: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Overview {
    /// Why each debater holds the consensus.
    pub reasons: Vec<String>,
    pub agreed: Vec<String>,
    pub disputed: Vec<String>,
    /// Who changed their mind since the round before.
    pub changes: Vec<String>,
    pub blockers: Vec<String>,
    /// What is left to a person.
    pub decisions: Vec<String>,
    pub missing_facts: Vec<String>,
    pub follow_ups: Vec<String>,
    pub sourced_facts: Vec<String>,
}

impl Overview {
    pub fn of(round: &DebateRound, previous: Option<&DebateRound>) -> Self {
        let mut overview = Self {
            blockers: reservations(round, Weight::Blocker),
            decisions: reservations(round, Weight::HumanDecision),
            follow_ups: reservations(round, Weight::FollowUp),
            missing_facts: round
                .statements
                .iter()
                .filter_map(failed_research)
                .collect(),
            sourced_facts: sourced_facts(round),
            ..Self::default()
        };
        match round
            .verdict()
            .filter(|verdict| verdict.agreement.is_some())
            .map(|verdict| &verdict.conclusion)
        {
            None => overview.add_debate(round, previous),
            Some(Conclusion::Answer {
                remaining_decisions,
                ..
            }) => {
                overview.decisions.extend_from_slice(remaining_decisions);
                overview.reasons = reasons(round);
            }
            // A vote has no reservations: what it wants decided is in its reasons.
            Some(Conclusion::NeedsHuman) if overview.decisions.is_empty() => {
                overview.decisions = reasons(round)
            }
            Some(Conclusion::NeedsHuman) => {}
            Some(_) => overview.reasons = reasons(round),
        }
        overview
    }

    /// The debaters' own positions come first, so that an analyzer cannot hide a disagreement.
    fn add_debate(&mut self, round: &DebateRound, previous: Option<&DebateRound>) {
        let groups = groups(round);
        let is_explained = round
            .analysis()
            .is_some_and(|analysis| !analysis.disagreements.is_empty());
        let entries = groups.iter().map(|group| {
            format!(
                "{}: {}",
                list(group.iter().map(|statement| &statement.call.seat)),
                gist(&group[0].position, is_explained)
            )
        });
        if groups.len() == 1 {
            self.agreed.extend(entries);
        } else {
            self.disputed.extend(entries);
        }
        self.changes = round
            .statements
            .iter()
            .filter_map(|statement| change(statement, previous?))
            .collect();
        if let Some(analysis) = round.analysis() {
            self.agreed.extend_from_slice(&analysis.consensus);
            self.disputed
                .extend(analysis.disagreements.iter().map(dispute));
            self.missing_facts
                .extend_from_slice(&analysis.missing_facts);
            // No round is left in which to ask the analyzer's questions, so they go to a person.
            if round.verdict().is_some() {
                let questions = analysis
                    .disagreements
                    .iter()
                    .map(|dispute| &dispute.question);
                self.decisions = distinct(self.decisions.iter().chain(questions));
            }
        }
    }

    /// The lists that have entries, under their headings.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let all = [
            ("Why", &self.reasons),
            ("Agreed", &self.agreed),
            ("Disputed", &self.disputed),
            ("Changed", &self.changes),
            ("Blockers", &self.blockers),
            ("To decide", &self.decisions),
            ("Missing facts", &self.missing_facts),
            ("Follow-ups", &self.follow_ups),
            ("Sources, as the debaters cite them", &self.sourced_facts),
        ];
        all.into_iter()
            .filter(|(_, entries)| !entries.is_empty())
            .map(|(heading, entries)| (heading, &entries[..]))
    }
}

/// The statements, grouped by what they claim. No group is empty.
fn groups(round: &DebateRound) -> Vec<Vec<&Statement>> {
    let mut groups: Vec<Vec<&Statement>> = Vec::new();
    for statement in &round.statements {
        match groups
            .iter_mut()
            .find(|group| group[0].position.agrees_with(&statement.position))
        {
            Some(group) => group.push(statement),
            None => groups.push(vec![statement]),
        }
    }
    groups
}

fn shortened(text: &str) -> String {
    clip(&one_line(text), GIST_BYTES)
}

/// As many whole sentences as fit, since debaters are told to lead with their strongest reason.
fn opening(text: &str) -> String {
    let text = one_line(text);
    match head(&text, GIST_BYTES).rfind(". ") {
        Some(last_stop) if text.len() > GIST_BYTES => text[..=last_stop].to_owned(),
        _ => shortened(&text),
    }
}

/// A position in one line. An answer needs no reason. A vote is shown with its reason, unless the
/// analyzer lists the disagreements.
fn gist(position: &Position, is_explained: bool) -> String {
    match position.answer() {
        Some(answer) => shortened(answer),
        None if is_explained => position.claim().into(),
        None => format!("{}. {}", position.claim(), opening(&position.rationale)),
    }
}

fn reasons(round: &DebateRound) -> Vec<String> {
    round
        .statements
        .iter()
        .map(|Statement { call, position }| {
            format!("{}: {}", call.seat, opening(&position.rationale))
        })
        .collect()
}

fn change(Statement { call, position }: &Statement, previous: &DebateRound) -> Option<String> {
    let before = previous
        .position_of(&call.seat)
        .filter(|before| !before.agrees_with(position))?;
    Some(match position.stand {
        Stand::Vote { .. } => format!("{}: {} → {}", call.seat, before.claim(), position.claim()),
        Stand::Answer { answer: None, .. } => {
            format!("{} now holds that {}", call.seat, Vote::NeedsHuman.phrase())
        }
        Stand::Answer { .. } => format!("{} revised its answer", call.seat),
    })
}

fn dispute(dispute: &Dispute) -> String {
    let sides = dispute
        .positions
        .iter()
        .map(|(seat, position)| format!("{seat}: {}", shortened(position)));
    format!(
        "{} ({})",
        dispute.topic,
        sides.collect::<Vec<_>>().join(" / ")
    )
}

fn reservations(round: &DebateRound, weight: Weight) -> Vec<String> {
    let all = round.positions().flat_map(Position::reservations);
    distinct(
        all.filter(|reservation| reservation.status == weight)
            .map(|reservation| &reservation.text),
    )
}

fn failed_research(Statement { call, position }: &Statement) -> Option<String> {
    match position.research.as_ref()?.status {
        ResearchStatus::Unavailable => Some(format!("{} could not do its research", call.seat)),
        ResearchStatus::Inconclusive => Some(format!("{}'s research was inconclusive", call.seat)),
        ResearchStatus::Sourced | ResearchStatus::NotNeeded => None,
    }
}

fn sourced_facts(round: &DebateRound) -> Vec<String> {
    let facts = round.positions().flat_map(Position::sourced_facts);
    let lines: Vec<String> = facts
        .map(|sourced| format!("{} ({})", shortened(&sourced.fact), sourced.source))
        .collect();
    distinct(&lines)
}
