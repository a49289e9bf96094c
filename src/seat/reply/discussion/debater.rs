//! A debater's vote, answer or confirmation.

use serde::Deserialize;
use serde_json::Value;

use super::words::{hyphenated, is_stated, required_text, texts_of, word_of};
use crate::engine::discussion::{
    Confirmation, Position, Research, ResearchStatus, Reservation, SourcedFact, Stand, Vote, Weight,
};
use crate::prompt::ReplyKind;
use crate::seat::reply::contract::{Asked, Flaw, Reply, misshapen};
use crate::seat::reply::extract;
use crate::seat::reply::fields::{list_of, text_of};
use crate::text::pattern;

/// A final summary repeats every proposal in a field that cannot spill to sidecars.
const PROPOSALS_LIMIT: usize = 8_000;

#[derive(Debug)]
pub struct VoteReply(pub Position);

#[derive(Debug)]
pub struct AnswerReply(pub Position);

impl Reply for VoteReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussReview, asked.secrets)?;
        let outcome = word_of(&object, "outcome")?;
        let split_proposals = if outcome == Vote::Split {
            proposals(&object)?
        } else {
            Vec::new()
        };
        position(
            Stand::Vote {
                outcome,
                split_proposals,
            },
            &object,
        )
        .map(Self)
    }

    /// The original must name this vote and no other, or else the repair has chosen the vote.
    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        let original = hyphenated(original);
        let votes = pattern!(
            r"(?-u:(?:(\bnot|n't|\bnever)[\w-]{0,12}-implement|\b(implement)|\b(split)|\bneeds-(?:a-)?human)\b)"
        );
        let stated =
            pattern!(r#"(?-u:\b(?:outcome|vote)["'*]*-*[:=])([^,.\n]*)"#).captures(&original);
        let passage = stated
            .and_then(|found| found.get(1))
            .map_or(original.as_str(), |passage| passage.as_str());
        let mut named = votes.captures_iter(passage).map(|found| {
            match [1, 2, 3].map(|group| found.get(group).is_some()) {
                [true, _, _] => Vote::DoNotImplement,
                [_, true, _] => Vote::Implement,
                [_, _, true] => Vote::Split,
                _ => Vote::NeedsHuman,
            }
        });
        let is_ours =
            |vote: Vote| matches!(self.0.stand, Stand::Vote { outcome, .. } if outcome == vote);
        if !(named.next().is_some_and(is_ours) && named.all(is_ours)) {
            Err("chose a vote")
        } else if !self
            .0
            .split_proposals()
            .iter()
            .all(|proposal| is_stated(proposal, &original))
        {
            Err("added a proposal")
        } else {
            check_sources(&self.0, &original)
        }
    }
}

fn proposals(object: &Value) -> Result<Vec<String>, Flaw> {
    let proposals = texts_of(object, "split_proposals")?;
    match proposals.iter().map(String::len).sum() {
        0 => misshapen("it votes to split, and has no `split_proposals`"),
        1..=PROPOSALS_LIMIT => Ok(proposals),
        _ => misshapen(format!(
            "its `split_proposals` are over {PROPOSALS_LIMIT} bytes, and should be titles"
        )),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Attitude {
    Answer,
    NeedsHuman,
}

impl Reply for AnswerReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussAnswer, asked.secrets)?;
        let reservation = |item: &Value| {
            Ok(Reservation {
                status: word_of(item, "status")?,
                text: required_text(item, "text")?,
            })
        };
        let unresolved_items: Vec<Reservation> = list_of(&object, "unresolved_items")?
            .iter()
            .map(reservation)
            .collect::<Result<_, Flaw>>()?;
        let answer = match word_of(&object, "position")? {
            Attitude::Answer => Some(required_text(&object, "answer")?),
            Attitude::NeedsHuman
                if unresolved_items
                    .iter()
                    .any(|item| item.status == Weight::HumanDecision) =>
            {
                None
            }
            Attitude::NeedsHuman => {
                return misshapen("it needs a human, and has no `human-decision` item");
            }
        };
        position(
            Stand::Answer {
                answer,
                confidence: word_of(&object, "confidence")?,
                unresolved_items,
            },
            &object,
        )
        .map(Self)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        let words = hyphenated(original);
        let kept = self
            .0
            .reservations()
            .iter()
            .map(|item| item.status)
            .max()
            .unwrap_or(Weight::FollowUp);
        let is_lost = |(word, weight): (&str, Weight)| words.contains(word) && kept < weight;
        let weights = [
            ("blocker", Weight::Blocker),
            ("human-decision", Weight::HumanDecision),
            ("needs-human", Weight::HumanDecision),
        ];
        if self
            .0
            .answer()
            .is_some_and(|answer| !is_stated(answer, original))
        {
            Err("reworded the answer")
        } else if weights.into_iter().any(is_lost) {
            Err("dropped an unresolved item")
        } else {
            check_sources(&self.0, original)
        }
    }
}

fn position(stand: Stand, object: &Value) -> Result<Position, Flaw> {
    let rationale = required_text(object, "rationale")?;
    let framing_note = if object["analyzer_framing"] == "accurate" {
        None
    } else {
        text_of(&object["framing_note"])
    };
    let research = match &object["research"] {
        Value::Null => None,
        stated => Some(research(stated)?),
    };
    Ok(Position {
        stand,
        rationale,
        rebuttal: text_of(&object["rebuttal"]),
        framing_note,
        research,
    })
}

/// A fact without a source is dropped, and research with no sourced fact is inconclusive.
fn research(object: &Value) -> Result<Research, Flaw> {
    let fact = |entry: &Value| {
        Some(SourcedFact {
            fact: text_of(&entry["fact"])?,
            source: text_of(&entry["source"])?,
        })
    };
    let sourced_facts: Vec<SourcedFact> = list_of(object, "sourced_facts")?
        .iter()
        .filter_map(fact)
        .collect();
    Ok(match word_of(object, "status")? {
        ResearchStatus::Sourced if sourced_facts.is_empty() => Research {
            status: ResearchStatus::Inconclusive,
            sourced_facts,
        },
        status @ ResearchStatus::Sourced => Research {
            status,
            sourced_facts,
        },
        status => Research {
            status,
            sourced_facts: Vec::new(),
        },
    })
}

fn check_sources(position: &Position, original: &str) -> Result<(), &'static str> {
    if position
        .sourced_facts()
        .iter()
        .all(|fact| is_stated(&fact.source, original))
    {
        Ok(())
    } else {
        Err("added a source")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Confirm,
    Refine,
}

impl Reply for Confirmation {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussAnswerConfirmation, asked.secrets)?;
        match word_of(&object, "decision")? {
            Decision::Confirm => Ok(Self::Confirm),
            Decision::Refine => required_text(&object, "answer").map(Self::Refine),
        }
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        let doubts = pattern!(r"(?i-u:\b(refine|not|cannot|but|however|unless)\b|n't)");
        match self {
            Self::Confirm
                if is_stated("confirm", &original.replace("confirmation", ""))
                    && !doubts.is_match(original) =>
            {
                Ok(())
            }
            Self::Confirm => Err("turned it into a confirmation"),
            Self::Refine(answer) if is_stated(answer, original) => Ok(()),
            Self::Refine(_) => Err("reworded the answer"),
        }
    }
}
