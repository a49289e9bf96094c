//! The replies of a seat that writes something new: a plan, its phases, or the first code.

use serde::Deserialize;
use serde_json::Value;

use super::contract::{Asked, Flaw, Reply, misshapen};
use super::extract;
use super::fields::{known_item, list_of, text_of};
use super::followup::Followup;
use super::requirements::RequirementAnswers;
use crate::engine::phases::Phase;
use crate::engine::{Answer, Stance};
use crate::prompt::ReplyKind;
use crate::text::pattern;

/// The work, or a question in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Draft<T> {
    Work(T),
    Question(String),
}

pub trait Work: Reply {
    const KIND: ReplyKind;
}

impl<T: Work> Reply for Draft<T> {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let footer = pattern!(r"(?is)^(.*)\n<!--\s*AGENT_CLARIFY\s*-->\s*(--[^\n]*)?\s*$");
        let question = match footer.captures(text) {
            Some(found) if found[1].matches("```").count() % 2 == 0 => {
                text_of(&asked.secrets.scrub(&found[1]).into())
            }
            _ => extract::object(text, T::KIND, asked.secrets)
                .ok()
                .and_then(|object| text_of(&object["question"])),
        };
        match question {
            Some(question) => Ok(Self::Question(question)),
            None => T::parse(text, asked).map(Self::Work),
        }
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        match self {
            Self::Work(work) => work.check_against(original),
            Self::Question(_) if original.contains('?') => Ok(()),
            Self::Question(_) => Err("added a question"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Implementation(pub Followup);

impl Work for Implementation {
    const KIND: ReplyKind = ReplyKind::IssueImplementation;
}

impl Reply for Implementation {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        Followup::read(
            &extract::object(text, Self::KIND, asked.secrets)?,
            text,
            asked.open_items,
        )
        .map(Self)
    }

    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        self.0.check_against(original)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanReply {
    pub body: PlanBody,
    pub followup: Followup,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlanBody {
    /// The reply's object, with at least one step.
    Structured(Value),
    Markdown(String),
}

impl Work for PlanReply {
    const KIND: ReplyKind = ReplyKind::PlanState;
}

impl Reply for PlanReply {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        // A plan may well show JSON, so only these keys make it a structured reply. Prose with no heading
        // or list is no plan.
        let is_structured =
            pattern!(r#"(?i-u:plan_steps|plan_state["']|plan_revision|agent_unavailable)"#)
                .is_match(text);
        if !is_structured && pattern!(r"(?m-u:^(#+|[-*]|\d+[.)]) |AGENT_PLAN_STATE)").is_match(text)
        {
            let followup = Followup {
                requirement_answers: RequirementAnswers::read(&Value::Null, text)?,
                ..Followup::default()
            };
            return Ok(Self {
                body: PlanBody::Markdown(asked.secrets.scrub(text.trim())),
                followup,
            });
        }
        let object = extract::object(text, Self::KIND, asked.secrets)?;
        let steps = list_of(&object, "plan_steps")?;
        if steps.is_empty() || steps.iter().any(|step| text_of(step).is_none()) {
            return misshapen("its `plan_steps` are not a list of one or more texts");
        }
        if list_of(&object, "child_stages")?
            .iter()
            .any(|stage| text_of(&stage["title"]).is_none())
        {
            return misshapen("a child stage has no `title`");
        }
        let mut followup = Followup::read(&object, text, asked.open_items)?;
        for entry in list_of(&object, "prior_plan_item_dispositions")? {
            let Some(item) = known_item(&entry["item_id"], asked.open_items) else {
                continue;
            };
            let stance = match text_of(&entry["disposition"])
                .unwrap_or_default()
                .to_lowercase()
                .as_str()
            {
                "resolved" | "addressed" => Stance::Addressed,
                "disputed" => Stance::Disputed,
                _ => Stance::Remaining,
            };
            let stated = Answer {
                item,
                stance,
                note: text_of(&entry["note"]).unwrap_or_default(),
            };
            for answer in &mut followup.answers {
                if answer.item == stated.item {
                    *answer = stated.clone();
                }
            }
        }
        Ok(Self {
            body: PlanBody::Structured(object),
            followup,
        })
    }

    /// Whatever a repair made of the plan, it is what the reviewers will read.
    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        self.followup.check_against(original)
    }
}

/// A plan's phases.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Division(pub Vec<Phase>);

impl Reply for Division {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw> {
        let object = extract::object(text, ReplyKind::PlanDecomposition, asked.secrets)?;
        let phase = |entry: &Value| {
            let mut entry = entry.clone();
            if let Some(fields) = entry.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
            Phase::deserialize(entry)
                .or_else(|error| misshapen(format!("a phase is malformed: {error}")))
        };
        match list_of(&object, "phases")? {
            [] => misshapen("it has no `phases`"),
            entries => entries
                .iter()
                .map(phase)
                .collect::<Result<_, _>>()
                .map(Self),
        }
    }

    /// Nobody reviews the phases before they are filed.
    fn check_against(&self, original: &str) -> Result<(), &'static str> {
        if self
            .0
            .iter()
            .all(|phase| original.contains(phase.title.trim()))
        {
            Ok(())
        } else {
            Err("added a phase")
        }
    }
}
