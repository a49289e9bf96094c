//! Turns a record into the comments that carry it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::layout::ReviewView;
use super::page::{Page, SizeLimits};
use super::seal::fit;
use super::wire::{WireDisposition, WireItem, WireStatus};
use super::{Flow, History, Link, Signer, commands, layout};
use crate::engine::{
    Call, Disposition, Entry, Finding, Fix, HeadStatus, ItemId, Record, Review, Stance, Status,
    SubjectKind,
};
use crate::error::failure;
use crate::text::{clip, head, inert_line};

/// Tried in order until the comment fits. They cut only text that `ext` also holds.
const SHRINKING_LIMITS: [SizeLimits; 5] = [
    SizeLimits {
        text: 6_000,
        entries: usize::MAX,
    },
    SizeLimits {
        text: 1_000,
        entries: usize::MAX,
    },
    SizeLimits {
        text: 160,
        entries: usize::MAX,
    },
    SizeLimits {
        text: 24,
        entries: 400,
    },
    SizeLimits {
        text: 24,
        entries: 20,
    },
];

/// The bodies to post, in order: any sidecars, then the record's own comment. `head_status` already
/// includes the record.
pub fn compose(
    link: &Link,
    history: &History,
    head_status: &HeadStatus<'_>,
    signer: Option<&Signer>,
) -> Result<Vec<String>> {
    let record = &link.record;
    let mut ext = json!(link);
    if let Some(ext) = ext.as_object_mut() {
        // These two keys have fields of their own in the wire format.
        ext.remove("carried");
        ext.remove("plan");
    }
    let all_prior_items = history
        .prior_items
        .get(&(record.round, record.subject.head.clone()))
        .cloned()
        .unwrap_or_else(|| prior_items(record, head_status.policy.subject_kind));
    for (attempt, limits) in SHRINKING_LIMITS.into_iter().enumerate() {
        let mut prior = if matches!(record.entry, Entry::Review(_) | Entry::Fix(_)) {
            all_prior_items.clone()
        } else {
            json!([])
        };
        let is_last_attempt = attempt == SHRINKING_LIMITS.len() - 1;
        if is_last_attempt && let Some(items) = prior.as_array_mut() {
            // With changed prior items the other tool sees a new round and asks again. Our reader
            // loses nothing.
            items.truncate(limits.entries);
            for item in items {
                item["text"] = clip(item["text"].as_str().unwrap_or("…"), limits.text).into();
                item["notes"] = json!([]);
            }
        }
        let (mut meta, page) = draft(record, history, prior, head_status, limits);
        meta["ext"] = ext.clone();
        let around = |marker: &str| page.around(marker);
        if let Some(bodies) = fit(
            meta,
            record.id.as_str(),
            &["canonical_plan"],
            signer,
            around,
        ) {
            return Ok(bodies);
        }
    }
    Err(failure(
        format!(
            "a record of round {} is over the limit of 16 MB",
            record.round
        ),
        "review a smaller range, or exclude some paths",
    ))
}

fn prior_items(record: &Record, subject_kind: SubjectKind) -> Value {
    let answers = if let Entry::Fix(fix) = &record.entry {
        fix.response.answers.as_slice()
    } else {
        &[]
    };
    let items = record.carried.iter().map(|carried| {
        let dispute = answers
            .iter()
            .find(|answer| answer.item == carried.id && answer.stance == Stance::Disputed);
        let status = WireStatus::of_blocker(carried.severity, subject_kind);
        WireItem {
            item_id: carried.id.clone(),
            reviewer: carried.reviewer.clone(),
            source_round: carried.round,
            text: wire_text(&carried.text, usize::MAX),
            status,
            source_status: Some(status),
            notes: dispute
                .map(|answer| format!("Coder disputes this item: {}", wire_text(&answer.note, 200)))
                .into_iter()
                .collect(),
        }
    });
    json!(items.collect::<Vec<_>>())
}

/// The other tool posts these texts again as they are, and refuses blank ones.
fn wire_text(text: &str, most_bytes: usize) -> String {
    let lines: Vec<String> = clip(text, most_bytes).lines().map(inert_line).collect();
    let text = lines.join("\n");
    if text.trim().is_empty() {
        "…".into()
    } else {
        text
    }
}

/// The metadata without its `ext`, and the visible text.
fn draft(
    record: &Record,
    history: &History,
    prior: Value,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> (Value, Page) {
    let call = record.entry.call();
    let own_flow = if head_status.policy.subject_kind == SubjectKind::Plan {
        Flow::Plan
    } else {
        Flow::Pr
    };
    let (flow, role) = match &record.entry {
        // The other tool would take an incomplete review for a finished one.
        Entry::Review(review) => (
            if review.complete { own_flow } else { Flow::Ext },
            "reviewer",
        ),
        Entry::Fix(_) => (own_flow, "coder"),
        Entry::Triage(_) => (Flow::Ext, "triage"),
        Entry::Guard(_) => (Flow::Ext, "guard"),
        Entry::Check(_) => (Flow::Ext, "gate"),
        Entry::FailedTurn(_) => (Flow::Ext, "failed_turn"),
        Entry::Decision(_) => (Flow::Ext, "decision"),
        Entry::Question(_) => (Flow::Ext, "question"),
    };
    let mut meta = json!({
        "flow": flow,
        "role": role,
        "agent": call.map_or("Orchestrator", |call| call.seat.as_str()),
        "round_number": record.round,
        "subject": record.subject.head,
        "phase": "authoritative",
        "state": null,
        "dispositions": [],
        "new_items": [],
        "model_used": call.and_then(|call| call.model.as_ref()),
        "usage": call.map(usage),
    });
    let mut page = match &record.entry {
        Entry::Review(review) => {
            let prior_items = Vec::deserialize(&prior).unwrap_or_default();
            let view = review_view(review, prior_items, head_status);
            add_review_fields(&mut meta, &view, record, limits);
            layout::review(&view, head_status, limits)
        }
        Entry::Fix(
            fix @ Fix {
                plan: Some(plan), ..
            },
        ) => {
            meta["canonical_plan"] = plan.as_str().into();
            layout::plan(plan, &fix.response, head_status, limits)
        }
        Entry::Fix(fix) => layout::fix(fix, head_status, limits),
        Entry::Question(question) => layout::question(question, limits),
        Entry::Triage(response) => layout::triage(response, head_status, limits),
        Entry::Guard(raised) => layout::guard(raised, limits),
        Entry::Check(result) => layout::check(result, &record.subject.head, limits),
        Entry::FailedTurn(turn) => layout::failed_turn(turn, record.round, limits),
        Entry::Decision(decision) => match history.command(&record.id) {
            Some(command) => commands::acknowledgement(command, decision, head_status, limits),
            None => layout::decision(decision, head_status, limits),
        },
    };
    if let Some(call) = call
        && let Some(policy) = &record.recorded_policy
        && let Some(absent) = policy.stand_ins.get(&call.seat)
    {
        page = page.standing_in_for(absent);
    }
    if let Some(plan) = &record.subject.plan {
        meta["approved_plan_hash"] = head(plan.as_str(), 16).into();
        meta["approved_plan_subject"] = json!(plan);
    }
    meta["prior_items"] = prior;
    (meta, page)
}

fn add_review_fields(meta: &mut Value, view: &ReviewView<'_>, record: &Record, limits: SizeLimits) {
    let mut new_items = Vec::new();
    for (finding, status) in view.findings.iter().take(limits.entries) {
        let text = match finding.location() {
            Some(place) => format!("{place}: {}", finding.text()),
            None => finding.text(),
        };
        new_items.push(WireItem {
            item_id: finding.id.clone(),
            reviewer: view.review.call.seat.clone(),
            source_round: record.round,
            text: wire_text(&text, limits.text.min(2_000)),
            status: *status,
            source_status: Some(*status),
            notes: Vec::new(),
        });
    }
    let mut dispositions = Vec::new();
    for (_, ruling) in &view.rulings {
        let note = ruling
            .note
            .as_ref()
            .map(|note| wire_text(note, limits.text.min(400)));
        dispositions.push(WireDisposition {
            note,
            ..ruling.clone()
        });
    }
    meta["state"] = view.state().into();
    meta["new_items"] = json!(new_items);
    meta["dispositions"] = json!(dispositions);
    if !view.review.requirement_answers.is_empty() {
        meta["surfaced_reviewer_requirement_ids"] = json!(record.subject.requirements);
    }
}

/// The review in the other tool's terms, where each prior item has exactly one ruling.
fn review_view<'a>(
    review: &'a Review,
    prior: Vec<WireItem>,
    head_status: &HeadStatus<'_>,
) -> ReviewView<'a> {
    let status_of = |id: &ItemId| {
        head_status
            .state
            .item(id)
            .map(|item| head_status.status(item))
    };
    let mut findings: Vec<(&Finding, WireStatus)> = Vec::new();
    for finding in &review.raised.findings {
        let blocks = finding
            .follow_up_reason(head_status.policy.block_on)
            .is_none()
            && status_of(&finding.id) != Some(Status::Dismissed);
        let status = if blocks {
            WireStatus::of_blocker(finding.severity, head_status.policy.subject_kind)
        } else {
            WireStatus::Future
        };
        findings.push((finding, status));
    }
    findings
        .sort_by_key(|(finding, status)| std::cmp::Reverse((status.is_active(), finding.severity)));
    let mut rulings = Vec::new();
    for item in prior {
        let ruling = review
            .rulings
            .iter()
            .find(|ruling| ruling.item == item.item_id);
        let (disposition, note) =
            match ruling.map(|ruling| (ruling.disposition, ruling.note.as_str())) {
                Some((Disposition::Resolved, note)) => (WireStatus::Resolved, note),
                Some((Disposition::Deferred, note)) => (WireStatus::Future, note),
                Some((Disposition::Upheld, note)) => (WireStatus::Blocking, note),
                None if status_of(&item.item_id) == Some(Status::Open) => {
                    (WireStatus::Blocking, "The reviewer gave no ruling.")
                }
                None => (WireStatus::Resolved, "No longer open."),
            };
        let note = (!note.is_empty()).then(|| note.to_owned());
        let ruling = WireDisposition {
            item_id: item.item_id.clone(),
            reviewer: review.call.seat.clone(),
            disposition,
            note,
        };
        rulings.push((item, ruling));
    }
    let approved = review.complete
        && head_status.unconfirmed_by(review).is_empty()
        && !findings.iter().any(|(_, status)| status.is_active())
        && !rulings
            .iter()
            .any(|(_, ruling)| ruling.disposition.is_active())
        && !review
            .rulings
            .iter()
            .any(|ruling| ruling.disposition == Disposition::Upheld);
    // In the other tool, a blocking review may not defer an item.
    for (_, ruling) in &mut rulings {
        if !approved && ruling.disposition == WireStatus::Future {
            let note = ruling.note.take().unwrap_or_default();
            ruling.disposition = WireStatus::Resolved;
            ruling.note = Some(format!("Left for later. {note}"));
        }
    }
    ReviewView {
        review,
        approved,
        findings,
        rulings,
    }
}

/// Exactly these keys: any other crashes the other tool's reader.
fn usage(call: &Call) -> Value {
    let usage = &call.usage;
    json!({"agent": call.seat.as_str().to_lowercase(), "returncode": 0, "usage": {
        "mode": if usage.estimated { "estimated" } else { "exact" },
        "input_tokens": usage.input_tokens,
        "cached_input_tokens": usage.cached_input_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": 0,
        "total_tokens": usage.total_tokens(),
    }})
}
