//! The properties of each reply in a discussion.

use serde_json::{Value, json};

use crate::prompt::schema_parts::{Strictness, list, one_of, optional_text, text};

pub fn vote(strictness: Strictness) -> Value {
    let mut properties = position(strictness);
    properties["outcome"] = one_of(&["implement", "do-not-implement", "needs-human", "split"]);
    properties["split_proposals"] = list(text());
    properties
}

pub fn answer(strictness: Strictness) -> Value {
    let item =
        json!({"status": one_of(&["blocker", "human-decision", "follow-up"]), "text": text()});
    let mut properties = position(strictness);
    properties["position"] = one_of(&["answer", "needs-human"]);
    properties["answer"] = optional_text();
    properties["confidence"] = one_of(&["low", "medium", "high"]);
    properties["unresolved_items"] = list(strictness.object(item, &["status", "text"]));
    properties
}

fn position(strictness: Strictness) -> Value {
    let fact = strictness.object(
        json!({"fact": text(), "source": text()}),
        &["fact", "source"],
    );
    let research = json!({"status": one_of(&["sourced", "not-needed", "unavailable", "inconclusive"]), "sourced_facts": list(fact)});
    json!({
        "rationale": text(), "rebuttal": optional_text(), "framing_note": optional_text(),
        "research": strictness.object(research, &["status"]),
    })
}

pub fn agenda(strictness: Strictness) -> Value {
    json!({
        "consensus": list(text()),
        "disagreements": disputes("question_for_next_round", strictness),
        "missing_facts": list(text()),
        "research_questions": list(text()),
    })
}

pub fn synthesis(strictness: Strictness) -> Value {
    json!({
        "agreed_conclusions": list(text()),
        "remaining_disagreements": disputes("decision_needed", strictness),
        "missing_facts": list(text()),
        "next_action": text(),
    })
}

fn disputes(question: &str, strictness: Strictness) -> Value {
    let mut positions = list(strictness.object(
        json!({"reviewer": text(), "position": text()}),
        &["position"],
    ));
    if strictness == Strictness::Lenient {
        // A map from debater to position is read too.
        positions["type"] = json!(["array", "object"]);
    }
    list(strictness.object(
        json!({"topic": text(), "positions": positions, question: text()}),
        &["topic", "positions"],
    ))
}

pub fn comparison(strictness: Strictness) -> Value {
    json!({
        "classification": one_of(&["equivalent", "compatible_with_residual_decisions", "material_conflict"]),
        "shared_recommendation": optional_text(),
        "remaining_decisions": list(text()),
        "evidence": list(strictness.object(json!({"reviewer": text(), "supports": text()}), &["reviewer", "supports"])),
    })
}

pub fn confirmation() -> Value {
    json!({"decision": one_of(&["confirm", "refine"]), "answer": optional_text(), "rationale": text()})
}
