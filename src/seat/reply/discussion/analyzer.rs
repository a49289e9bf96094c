//! The analyzer's agenda, comparison and final synthesis.

use std::collections::BTreeMap;

use serde_json::Value;

use super::words::{hyphenated, is_stated, required_text, texts_of, word_of};
use crate::engine::discussion::{Analysis, Comparison, Dispute, Likeness};
use crate::engine::{Cause, Fault, SeatName};
use crate::prompt::ReplyKind;
use crate::seat::reply::contract::{Asked, Flaw, Reply, misshapen};
use crate::seat::reply::extract;
use crate::seat::reply::fields::{list_of, text_of};
use crate::text::clip;

/// An analysis is a digest; the positions are the record.
const MOST_ENTRIES: usize = 8;
const TEXT_BYTES: usize = 500;

#[derive(Debug)]
pub struct AgendaReply(pub Analysis);

#[derive(Debug)]
pub struct SynthesisReply(pub Analysis);

impl Reply for AgendaReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussAgenda, asked.secrets)?;
        if object["consensus"].is_null() && object["disagreements"].is_null() {
            return misshapen("it has neither `consensus` nor `disagreements`");
        }
        Ok(Self(Analysis {
            consensus: points(&object, "consensus")?,
            disagreements: disputes(&object, "disagreements", "question_for_next_round")?,
            missing_facts: points(&object, "missing_facts")?,
            research_questions: points(&object, "research_questions")?,
            next_action: None,
        }))
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        check_consensus(&self.0, original)
    }
}

impl Reply for SynthesisReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussFinalSynthesis, asked.secrets)?;
        // A synthesis is asked for only when there is no consensus.
        if object["classification"] == "consensus" {
            return Err(Flaw::Declined(Fault::new(
                Cause::Malformed,
                "it reports a consensus that was not reached",
            )));
        }
        Ok(Self(Analysis {
            consensus: points(&object, "agreed_conclusions")?,
            disagreements: disputes(&object, "remaining_disagreements", "decision_needed")?,
            missing_facts: points(&object, "missing_facts")?,
            research_questions: Vec::new(),
            next_action: Some(point(&object, "next_action")?),
        }))
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        check_consensus(&self.0, original)
    }
}

fn check_consensus(analysis: &Analysis, original: &str) -> Result<(), &'static str> {
    if analysis
        .consensus
        .iter()
        .all(|point| is_stated(point, original))
    {
        Ok(())
    } else {
        Err("added an agreement")
    }
}

fn point(object: &Value, key: &str) -> Result<String, Flaw> {
    required_text(object, key).map(|text| clip(&text, TEXT_BYTES))
}

fn points(object: &Value, key: &str) -> Result<Vec<String>, Flaw> {
    Ok(texts_of(object, key)?
        .iter()
        .take(MOST_ENTRIES)
        .map(|text| clip(text, TEXT_BYTES))
        .collect())
}

fn disputes(object: &Value, key: &str, question_key: &str) -> Result<Vec<Dispute>, Flaw> {
    let dispute = |entry: &Value| {
        let topic = point(entry, "topic")?;
        let question = point(entry, question_key).unwrap_or_else(|_| topic.clone());
        Ok(Dispute {
            positions: sides(&entry["positions"])?,
            topic,
            question,
        })
    };
    list_of(object, key)?
        .iter()
        .take(MOST_ENTRIES)
        .map(dispute)
        .collect()
}

/// Who holds what: a map, or a list whose entries name one `reviewer` or several `reviewers`.
fn sides(positions: &Value) -> Result<BTreeMap<SeatName, String>, Flaw> {
    let mut sides = BTreeMap::new();
    for name in positions.as_object().into_iter().flat_map(|map| map.keys()) {
        sides.insert(SeatName::new(name), point(positions, name)?);
    }
    for side in positions.as_array().into_iter().flatten() {
        for name in texts_of(side, "reviewers")?
            .into_iter()
            .chain(text_of(&side["reviewer"]))
        {
            sides.insert(SeatName::new(name), point(side, "position")?);
        }
    }
    if sides.is_empty() {
        misshapen("a disagreement has no `positions`")
    } else {
        Ok(sides)
    }
}

impl Reply for Comparison {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::DiscussSemanticComparison, asked.secrets)?;
        let likeness = word_of(&object, "classification")?;
        let supporter = |entry: &Value| {
            text_of(&entry["supports"])
                .and(text_of(&entry["reviewer"]))
                .map(SeatName::new)
        };
        Ok(Self {
            likeness,
            recommendation: match likeness {
                Likeness::Conflict => String::new(),
                Likeness::Equivalent | Likeness::Compatible => {
                    required_text(&object, "shared_recommendation")?
                }
            },
            remaining_decisions: points(&object, "remaining_decisions")?,
            supporters: list_of(&object, "evidence")?
                .iter()
                .filter_map(supporter)
                .collect(),
        })
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        let words = hyphenated(original);
        let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
        let is_faithful = match self.likeness {
            Likeness::Conflict => true,
            _ if has(&[
                "conflict",
                "incompatible",
                "not-compatible",
                "not-equivalent",
            ]) =>
            {
                false
            }
            Likeness::Compatible => has(&["compatible"]),
            Likeness::Equivalent => has(&["equivalent"]) && !has(&["compatible"]),
        };
        if is_faithful && is_stated(&self.recommendation, original) {
            Ok(())
        } else {
            Err("added an agreement")
        }
    }
}
