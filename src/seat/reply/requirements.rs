//! What a reply says of the signed requirements.

use serde_json::Value;

use super::{Flaw, list_of, misshapen, text_of};
use crate::engine::{Compliance, RequirementAnswer, RequirementId};
use crate::text::{head, pattern};

/// Its ids are as the agent wrote them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequirementAnswers {
    stated: Vec<RequirementAnswer>,
    /// It carries the marker that speaks for all of them.
    blanket: bool,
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
            blanket: stated.is_empty() && marker.is_match(text),
            stated,
        })
    }

    /// One for each of these that it speaks of: by id, by the start of it, or by its place.
    pub fn of(&self, requirements: &[RequirementId]) -> Vec<RequirementAnswer> {
        let account = |(place, id): (usize, &RequirementId)| {
            let of_it = self
                .stated
                .iter()
                .filter(|account| means(&account.id, place, id));
            let strictest = of_it.max_by_key(|account| account.compliance);
            strictest
                .map(|it| RequirementAnswer {
                    id: id.clone(),
                    ..it.clone()
                })
                .or_else(|| self.blanket.then(|| met(id.clone())))
        };
        (1..).zip(requirements).filter_map(account).collect()
    }

    /// Those of which it says nothing.
    pub fn passed_over<'a>(&self, requirements: &'a [RequirementId]) -> Vec<&'a RequirementId> {
        let requirement_answers = self.of(requirements);
        requirements
            .iter()
            .filter(|id| requirement_answers.iter().all(|account| account.id != **id))
            .collect()
    }

    pub(super) fn blocks(&self) -> bool {
        self.stated
            .iter()
            .any(|account| account.compliance == Compliance::Blocked)
    }

    /// An id that it calls blocked, and that is none of these.
    pub(super) fn blocks_unknown(&self, requirements: &[RequirementId]) -> Option<&RequirementId> {
        let blocked = self
            .stated
            .iter()
            .filter(|account| account.compliance == Compliance::Blocked);
        let is_known = |written: &RequirementId| {
            (1..)
                .zip(requirements)
                .any(|(place, id)| means(written, place, id))
        };
        blocked
            .map(|account| &account.id)
            .find(|written| !is_known(written))
    }

    /// Whether a repair put words in the agent's mouth.
    pub(super) fn go_beyond(&self, original: &str) -> bool {
        (self.blanket && !original.contains("HUMAN_REQUIREMENTS_"))
            || self
                .stated
                .iter()
                .any(|account| !original.contains(head(account.id.as_str(), 11)))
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
