//! The JSON Schema of each kind of reply.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::discussion::schema as discussion;
use super::schema_parts::{Strictness, list, one_of, optional_text, text};
use crate::engine::ItemId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyKind {
    PrReview,
    CoderFollowup,
    IssueImplementation,
    PlanState,
    PlanRevision,
    PlanReview,
    PlanDecomposition,
    DiscussReview,
    DiscussAnswer,
    DiscussAgenda,
    DiscussSemanticComparison,
    DiscussAnswerConfirmation,
    DiscussFinalSynthesis,
    FindingOpinion,
}

impl ReplyKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PrReview => "pr_review",
            Self::CoderFollowup => "coder_followup",
            Self::IssueImplementation => "issue_implementation",
            Self::PlanState => "plan_state",
            Self::PlanRevision => "plan_revision",
            Self::PlanReview => "plan_review",
            Self::PlanDecomposition => "plan_decomposition",
            Self::DiscussReview => "discuss_review",
            Self::DiscussAnswer => "discuss_answer",
            Self::DiscussAgenda => "discuss_agenda",
            Self::DiscussSemanticComparison => "discuss_semantic_comparison",
            Self::DiscussAnswerConfirmation => "discuss_answer_confirmation",
            Self::DiscussFinalSynthesis => "discuss_final_synthesis",
            Self::FindingOpinion => "finding_opinion",
        }
    }

    /// The template that shows an agent this shape.
    pub(super) fn template(self) -> &'static str {
        match self {
            Self::PrReview => "review_reply.md",
            Self::CoderFollowup => "coder_reply.md",
            Self::IssueImplementation => "implement_reply.md",
            Self::PlanState | Self::PlanRevision => "plan_reply.md",
            Self::PlanReview => "plan_review_reply.md",
            Self::PlanDecomposition => "decompose_reply.md",
            Self::DiscussReview => "discuss_vote_reply.md",
            Self::DiscussAnswer => "discuss_answer_reply.md",
            Self::DiscussAgenda => "discuss_agenda_reply.md",
            Self::DiscussSemanticComparison => "discuss_comparison_reply.md",
            Self::DiscussAnswerConfirmation => "discuss_confirmation_reply.md",
            Self::DiscussFinalSynthesis => "discuss_synthesis_reply.md",
            Self::FindingOpinion => "judge_reply.md",
        }
    }

    pub fn schema(self, open_items: &[ItemId], strictness: Strictness) -> Value {
        let (mut properties, essential): (Value, &[&str]) = match self {
            Self::PrReview | Self::PlanReview => (review(self, strictness), &["state", "summary"]),
            Self::CoderFollowup => (followup(open_items, strictness), &["summary"]),
            Self::IssueImplementation => (
                json!({"summary": text(), "question": optional_text(), REQUIREMENT_ANSWERS: requirement_answers(strictness)}),
                &["summary"],
            ),
            Self::PlanState | Self::PlanRevision => (plan(strictness), &["summary"]),
            Self::PlanDecomposition => (decomposition(strictness), &["phases"]),
            Self::DiscussReview => (discussion::vote(strictness), &["outcome", "rationale"]),
            Self::DiscussAnswer => (
                discussion::answer(strictness),
                &["position", "rationale", "confidence"],
            ),
            Self::DiscussAgenda => (
                discussion::agenda(strictness),
                &["consensus", "disagreements"],
            ),
            Self::DiscussSemanticComparison => {
                (discussion::comparison(strictness), &["classification"])
            }
            Self::DiscussAnswerConfirmation => (discussion::confirmation(), &["decision"]),
            Self::DiscussFinalSynthesis => (discussion::synthesis(strictness), &["next_action"]),
            Self::FindingOpinion => (super::judge::schema(), &["verdict"]),
        };
        properties["kind"] = one_of(&[self.as_str()]);
        strictness.object(properties, essential)
    }
}

const REQUIREMENT_ANSWERS: &str = "human_requirement_dispositions";

fn requirement_answers(strictness: Strictness) -> Value {
    let answer = json!({
        "requirement_id": text(), "disposition": one_of(&["addressed", "blocked", "not-applicable"]), "evidence": text(),
    });
    list(strictness.object(answer, &["requirement_id", "disposition"]))
}

fn duplicates(strictness: Strictness) -> Value {
    list(strictness.object(
        json!({"item_id": text(), "same_as": text()}),
        &["item_id", "same_as"],
    ))
}

fn review(kind: ReplyKind, strictness: Strictness) -> Value {
    let (rulings, same_change) = match kind {
        ReplyKind::PlanReview => ("prior_plan_item_dispositions", "same-plan"),
        _ => ("prior_item_dispositions", "same-pr"),
    };
    let finding = json!({
        "severity": one_of(&["critical", "high", "medium", "low"]),
        "title": text(), "detail": text(), "file": optional_text(), "line": {"type": ["integer", "null"]},
        "quote": optional_text(), "repro": optional_text(), "concern": optional_text(),
    });
    let ruling = json!({"item_id": text(), "disposition": one_of(&["resolved", "blocking", same_change, "future"]), "note": optional_text()});
    json!({
        "schema_version": {"type": "integer"},
        "state": one_of(&["approved", "blocking", "incomplete"]),
        "summary": text(),
        "findings": list(strictness.object(finding, &["severity", "title"])),
        rulings: list(strictness.object(ruling, &["item_id", "disposition"])),
        "unreviewed_files": list(text()),
        "duplicate_items": duplicates(strictness),
        REQUIREMENT_ANSWERS: requirement_answers(strictness),
    })
}

fn followup(open_items: &[ItemId], strictness: Strictness) -> Value {
    let evidence: Map<String, Value> = open_items
        .iter()
        .map(|id| (id.to_string(), optional_text()))
        .collect();
    json!({
        "summary": text(),
        "addressed_items": list(text()), "remaining_items": list(text()), "disputed_items": list(text()),
        "dispute_evidence": strictness.object(evidence.into(), &[]),
        "duplicate_items": duplicates(strictness),
        REQUIREMENT_ANSWERS: requirement_answers(strictness),
    })
}

fn plan(strictness: Strictness) -> Value {
    let answer = json!({"item_id": text(), "disposition": text(), "note": optional_text()});
    json!({
        "summary": text(),
        "plan_steps": list(text()),
        "child_stages": list(strictness.object(json!({"title": text(), "summary": text()}), &["title", "summary"])),
        "prior_plan_item_dispositions": list(strictness.object(answer, &["item_id", "disposition"])),
        "question": optional_text(),
        REQUIREMENT_ANSWERS: requirement_answers(strictness),
    })
}

fn decomposition(strictness: Strictness) -> Value {
    let phase = json!({
        "title": text(), "scope": text(), "non_goals": text(), "dependency_notes": text(), "rollout_risk": text(),
        "validation": text(), "parent_context": text(), "depends_on": list(text()),
        "automation": one_of(&["agent-pr", "human-action", "manual-close"]),
    });
    json!({"phases": list(strictness.object(phase, &["title", "scope"]))})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strict_schema_requires_every_key_and_allows_no_other() {
        fn check(node: &Value) {
            assert!(!node["type"].is_null(), "{node}");
            if let Some(properties) = node["properties"].as_object() {
                assert_eq!(
                    (&node["additionalProperties"], &node["required"]),
                    (&json!(false), &json!(properties.keys().collect::<Vec<_>>()))
                );
                for property in properties.values() {
                    check(property);
                }
            }
            if let Some(items) = node.get("items") {
                check(items);
            }
        }
        check(&ReplyKind::PrReview.schema(&[], Strictness::Strict));
        for kind in [
            ReplyKind::DiscussReview,
            ReplyKind::DiscussAnswer,
            ReplyKind::DiscussAgenda,
            ReplyKind::DiscussSemanticComparison,
            ReplyKind::DiscussAnswerConfirmation,
            ReplyKind::DiscussFinalSynthesis,
        ] {
            check(&kind.schema(&[], Strictness::Strict));
        }
        check(&ReplyKind::CoderFollowup.schema(&[ItemId::numbered(1)], Strictness::Strict));
    }
}
