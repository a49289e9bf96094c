//! From a comment's metadata to a [`Remark`], whichever tool wrote it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{EXT_VERSION, Ext, NO_REBUTTAL};
use crate::engine::discussion::{
    Absence, Analysis, Position, Remark, RemarkKind, Statement, Summary,
};
use crate::engine::{Call, SeatName};
use crate::ledger::wire::Meta;

/// `whole` is all of the metadata, with its sidecars put back.
pub fn remark(meta: &Meta, whole: &Value) -> Remark {
    let ext = Ext::deserialize(&whole["ext"])
        .ok()
        .filter(|ext| ext.version <= EXT_VERSION)
        .unwrap_or_default();
    let kind = match meta.role.as_str() {
        "summary" => Some(
            ext.summary
                .map_or_else(|| foreign_summary(meta, whole), RemarkKind::Summary),
        ),
        "debater" => meta
            .raw_structured_coder_response
            .as_deref()
            .and_then(position)
            .map(|position| {
                RemarkKind::Position(Statement {
                    call: Call {
                        seat: meta.agent.clone(),
                        model: meta.model_used.clone(),
                        usage: ext.usage.unwrap_or_default(),
                        agent_id: None,
                    },
                    position,
                })
            }),
        _ => None,
    };
    Remark {
        subject: meta.subject.clone(),
        round: meta.round_number,
        mode: Deserialize::deserialize(&whole["result_mode"]).unwrap_or_default(),
        seats: ext.seats,
        kind: kind.unwrap_or(RemarkKind::Unreadable),
    }
}

/// The object that a stored reply begins with. Its footer follows.
fn leading_object(reply: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(&reply[reply.find('{')?..])
        .into_iter()
        .next()?
        .ok()
}

fn position(reply: &str) -> Option<Position> {
    let mut object = leading_object(reply)?;
    // Older answers give their questions no status, so each question blocks.
    if let Some(questions) = object["open_questions"].as_array() {
        let status = if object["position"] == "needs-human" {
            "human-decision"
        } else {
            "blocker"
        };
        object["unresolved_items"] = questions
            .iter()
            .map(|text| json!({"status": status, "text": text}))
            .collect();
    }
    let position = Position::deserialize(object).ok()?;
    Some(Position {
        rebuttal: position.rebuttal.filter(|text| text != NO_REBUTTAL),
        ..position
    })
}

fn foreign_summary(meta: &Meta, whole: &Value) -> RemarkKind {
    let is_final = meta.is_final == Some(true);
    let analysis_field = if is_final {
        "final_analyzer_response"
    } else {
        "analyzer_response"
    };
    let analysis = whole[analysis_field].as_str();
    let absence = |pair: &Value| Absence {
        seat: SeatName::new(pair[0].as_str().unwrap_or("a debater")),
        reason: pair[1].as_str().unwrap_or("failed").into(),
    };
    let summary = Summary {
        absent: whole["failed_debaters"]
            .as_array()
            .into_iter()
            .flatten()
            .map(absence)
            .collect(),
        analysis: analysis
            .and_then(leading_object)
            .and_then(|object| Analysis::deserialize(object).ok()),
        ..Summary::default()
    };
    if is_final {
        RemarkKind::ForeignFinal(
            summary,
            Deserialize::deserialize(&whole["consensus_kind"]).ok(),
        )
    } else {
        RemarkKind::Summary(summary)
    }
}
