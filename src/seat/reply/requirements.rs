//! What a reply says of the signed requirements.

use serde_json::Value;

use super::contract::{Flaw, misshapen};
use super::fields::{list_of, text_of};
use crate::engine::{Compliance, RequirementAnswer, RequirementId};
use crate::text::{head, pattern};

/// The ids are as the agent wrote them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequirementAnswers {
    stated: Vec<RequirementAnswer>,
    /// The reply carries the marker that confirms every requirement.
    confirms_all: bool,
}

impl RequirementAnswers {
    pub(super) fn read(object: &Value, text: &str) -> Result<Self, Flaw> {
        let mut stated = Vec::new();
        for entry in list_of(object, "human_requirement_dispositions")? {
            let word = text_of(&entry["disposition"])
                .unwrap_or_default()
                .to_lowercase()
                .replace(['_', ' '], "-");
            let compliance = match word.as_str() {
                "addressed" | "resolved" | "met" => Compliance::Addressed,
                "not-applicable" => Compliance::NotApplicable,
                "blocked" | "blocking" | "unmet" => Compliance::Blocked,
                _ => {
                    return misshapen(
                        "a requirement is neither addressed, blocked nor not-applicable",
                    );
                }
            };
            let id = RequirementId::new(text_of(&entry["requirement_id"]).unwrap_or_default());
            stated.push(RequirementAnswer {
                id,
                compliance,
                evidence: text_of(&entry["evidence"]).unwrap_or_default(),
            });
        }
        let listed = list_of(&object["human_requirements"], "addressed_ids")?
            .iter()
            .filter_map(text_of);
        stated.extend(listed.map(|id| met(RequirementId::new(id))));
        let marker = pattern!(r"(?im-u:^<!--\s*HUMAN_REQUIREMENTS_(RESOLVED|ADDRESSED)\s*-->)");
        Ok(Self {
            confirms_all: stated.is_empty() && marker.is_match(text),
            stated,
        })
    }

    /// An answer for each requirement that the reply names: by its id, the start of its id, or its place.
    pub fn of(&self, requirements: &[RequirementId]) -> Vec<RequirementAnswer> {
        let answer_for = |(place, id): (usize, &RequirementId)| {
            let matching = self
                .stated
                .iter()
                .filter(|answer| means(&answer.id, place, id));
            let strictest = matching.max_by_key(|answer| answer.compliance);
            match strictest {
                Some(answer) => Some(RequirementAnswer {
                    id: id.clone(),
                    ..answer.clone()
                }),
                None => self.confirms_all.then(|| met(id.clone())),
            }
        };
        (1..).zip(requirements).filter_map(answer_for).collect()
    }

    /// The requirements of which the reply says nothing.
    pub fn passed_over<'a>(&self, requirements: &'a [RequirementId]) -> Vec<&'a RequirementId> {
        let requirement_answers = self.of(requirements);
        requirements
            .iter()
            .filter(|id| requirement_answers.iter().all(|answer| answer.id != **id))
            .collect()
    }

    pub(super) fn blocks(&self) -> bool {
        self.stated
            .iter()
            .any(|answer| answer.compliance == Compliance::Blocked)
    }

    /// An id that the reply calls blocked, and that names none of these requirements.
    pub(super) fn blocks_unknown(&self, requirements: &[RequirementId]) -> Option<&RequirementId> {
        let blocked = self
            .stated
            .iter()
            .filter(|answer| answer.compliance == Compliance::Blocked);
        let is_known = |written: &RequirementId| {
            (1..)
                .zip(requirements)
                .any(|(place, id)| means(written, place, id))
        };
        blocked
            .map(|answer| &answer.id)
            .find(|written| !is_known(written))
    }

    /// Whether a repair added an answer that the original does not have.
    pub(super) fn go_beyond(&self, original: &str) -> bool {
        (self.confirms_all && !original.contains("HUMAN_REQUIREMENTS_"))
            || self
                .stated
                .iter()
                .any(|answer| !original.contains(head(answer.id.as_str(), 11)))
    }
}

/// Whether an id as an agent wrote it stands for the requirement at this place in the prompt.
fn means(written: &RequirementId, place: usize, id: &RequirementId) -> bool {
    let written = written.as_str().to_lowercase();
    (written.len() >= id.short().len() && id.as_str().starts_with(&written))
        || written == format!("requirement {place}")
}

fn met(id: RequirementId) -> RequirementAnswer {
    RequirementAnswer {
        id,
        compliance: Compliance::Addressed,
        evidence: String::new(),
    }
}
