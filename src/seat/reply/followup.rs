//! A coder's reply.

use serde_json::Value;

use super::contract::{Asked, Flaw, Reply, misshapen};
use super::fields::{known_item, list_of, merges, text_of};
use super::requirements::RequirementAnswers;
use super::{extract, fidelity};
use crate::engine::{Answer, Call, ItemId, Merges, RequirementId, Response, Stance};
use crate::prompt::ReplyKind;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Followup {
    pub summary: String,
    /// An answer for each open item. An item that the coder passed over remains.
    pub answers: Vec<Answer>,
    pub merges: Merges,
    pub requirement_answers: RequirementAnswers,
}

impl Followup {
    pub fn into_response(self, call: Call, requirements: &[RequirementId]) -> Response {
        Response {
            call,
            summary: self.summary,
            answers: self.answers,
            merges: self.merges,
            requirement_answers: self.requirement_answers.of(requirements),
        }
    }

    pub(super) fn read(object: &Value, text: &str, open_items: &[ItemId]) -> Result<Self, Flaw> {
        let Some(summary) = text_of(&object["summary"]) else {
            return misshapen("it has no `summary`");
        };
        let mut stated = Vec::new();
        for (stance, list, notes) in Stance::OF_LISTS {
            for item in list_of(object, list)?
                .iter()
                .filter_map(|entry| known_item(entry.get("item_id").unwrap_or(entry), open_items))
            {
                let mut note = text_of(&object[notes][item.as_str().to_lowercase()]);
                if note.is_none() && stance == Stance::Disputed {
                    note = Some(summary.clone());
                }
                stated.push(Answer {
                    item,
                    stance,
                    note: note.unwrap_or_default(),
                });
            }
        }
        let answer = |item: &ItemId| {
            let unanswered = || Answer {
                item: item.clone(),
                stance: Stance::Remaining,
                note: String::new(),
            };
            stated
                .iter()
                .find(|answer| answer.item == *item)
                .cloned()
                .unwrap_or_else(unanswered)
        };
        Ok(Self {
            answers: open_items.iter().map(answer).collect(),
            merges: merges(object, open_items),
            summary,
            requirement_answers: RequirementAnswers::read(object, text)?,
        })
    }
}

impl Reply for Followup {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        Self::read(
            &extract::object(text, ReplyKind::CoderFollowup, asked.secrets)?,
            text,
            asked.open_items,
        )
    }

    /// A claim to have fixed something closes nothing, so only a dispute needs its source.
    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        let is_invented = |answer: &Answer| {
            answer.stance == Stance::Disputed
                && fidelity::passages(original, &answer.item).next().is_none()
        };
        if self.answers.iter().any(is_invented) {
            Err("added a dispute")
        } else {
            Ok(())
        }
    }
}
