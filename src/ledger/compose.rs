//! Turns a record into the comments that carry it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::codec::{COMPRESSED_LIMIT, INFLATED_LIMIT};
use super::layout::{ReviewView, SizeLimits};
use super::read::STRANGER_LIMIT;
use super::wire::{WireDisposition, WireItem, WireStatus};
use super::{Flow, History, Link, Signer, codec, layout, marker, sidecar};
use crate::engine::{
    Call, Disposition, Entry, Finding, Fix, HeadStatus, ItemId, Record, Review, Stance, Status,
    SubjectKind,
};
use crate::error::failure;
use crate::text::{clip, digest, head, inert_line, sha256};

pub const BODY_LIMIT: usize = 60_000;

/// Ever less room for what is only a copy of `ext`, until the comment fits.
const ROOMS: [SizeLimits; 5] = [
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

/// The bodies to post, in order: any sidecars, then the record's own comment. `standing` already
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
        // These two have fields of their own in the wire format.
        ext.remove("carried");
        ext.remove("plan");
    }
    let all_prior_items = history
        .prior_items
        .get(&(record.round, record.subject.head.clone()))
        .cloned()
        .unwrap_or_else(|| prior_items(record, head_status.policy.subject_kind));
    for (attempt, room) in ROOMS.into_iter().enumerate() {
        let mut prior = if matches!(record.entry, Entry::Review(_) | Entry::Fix(_)) {
            all_prior_items.clone()
        } else {
            json!([])
        };
        if let Some(items) = prior.as_array_mut().filter(|_| attempt == ROOMS.len() - 1) {
            // The other tool then sees a round of its own, and asks again. We lose nothing.
            items.truncate(room.entries);
            items.iter_mut().for_each(|item| {
                (item["text"], item["notes"]) = (
                    clip(item["text"].as_str().unwrap_or("…"), room.text).into(),
                    json!([]),
                )
            });
        }
        let (mut meta, page) = draft(record, prior, head_status, room);
        meta["ext"] = ext.clone();
        if let Some(bodies) = fit(
            meta,
            record.id.as_str(),
            &["canonical_plan"],
            signer,
            |marker| page.around(marker),
        ) {
            return Ok(bodies);
        }
    }
    Err(failure(
        format!(
            "a record of round {} is over the ledger's limit of 16 MB",
            record.round
        ),
        "review a smaller range, or exclude some paths",
    ))
}

/// The bodies that carry any metadata. `page` puts the visible text around its marker, and the
/// `spillable` fields, then `ext`, move to sidecars until that fits.
pub fn seal(
    meta: Value,
    spillable: &[&str],
    signer: Option<&Signer>,
    page: impl Fn(&str) -> String,
) -> Result<Vec<String>> {
    fit(
        meta.clone(),
        &digest(&[&meta.to_string()]),
        spillable,
        signer,
        page,
    )
    .ok_or_else(|| {
        failure(
            format!("a comment is over the limit of {BODY_LIMIT} characters"),
            "ask for shorter replies with --instructions",
        )
    })
}

fn fit(
    mut meta: Value,
    id: &str,
    spillable: &[&str],
    signer: Option<&Signer>,
    page: impl Fn(&str) -> String,
) -> Option<Vec<String>> {
    if let Some(signer) = signer {
        signer.sign(&mut meta);
    }
    let anchor = format!("{id}{}", &sha256(meta.to_string())[..8]);
    let (mut fields, mut bodies) = (spillable.iter().copied().chain(["ext"]), Vec::new());
    loop {
        // A reader who does not trust us inflates only so much, and must still find the record's id.
        let payload =
            (meta.to_string().len() <= STRANGER_LIMIT).then(|| codec::encode_compressed(&meta));
        let body = payload.map(|payload| page(&marker::write(marker::META, &payload)));
        if let Some(body) = body.filter(|body| body.chars().count() <= BODY_LIMIT) {
            bodies.push(body);
            return Some(bodies);
        }
        let field = fields.find(|field| !meta[field].is_null())?;
        let text = meta[field]
            .as_str()
            .map_or_else(|| meta[field].to_string(), Into::into);
        let (reference, pieces) = sidecar::spill(&anchor, field, &text);
        if text.len() > INFLATED_LIMIT
            || pieces.iter().map(String::len).sum::<usize>() > COMPRESSED_LIMIT / 9 * 16
        {
            return None;
        }
        meta[field] = reference;
        bodies.extend(pieces);
    }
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
fn wire_text(text: &str, room: usize) -> String {
    Some(
        clip(text, room)
            .lines()
            .map(inert_line)
            .collect::<Vec<_>>()
            .join("\n"),
    )
    .filter(|text| !text.trim().is_empty())
    .unwrap_or_else(|| "…".into())
}

/// The metadata without its `ext`, and the visible text.
fn draft(
    record: &Record,
    prior: Value,
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
) -> (Value, layout::Page) {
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
    let page = match &record.entry {
        Entry::Review(review) => {
            let view = review_view(
                review,
                Vec::deserialize(&prior).unwrap_or_default(),
                head_status,
            );
            let new_item = |(finding, status): &(&Finding, WireStatus)| WireItem {
                item_id: finding.id.clone(),
                reviewer: review.call.seat.clone(),
                source_round: record.round,
                text: wire_text(
                    &finding.location().map_or_else(
                        || finding.text(),
                        |place| format!("{place}: {}", finding.text()),
                    ),
                    room.text.min(2_000),
                ),
                status: *status,
                source_status: Some(*status),
                notes: Vec::new(),
            };
            let clipped = |(_, ruling): &(WireItem, WireDisposition)| WireDisposition {
                note: ruling
                    .note
                    .as_ref()
                    .map(|note| wire_text(note, room.text.min(400))),
                ..ruling.clone()
            };
            meta["state"] = (if view.approved {
                "approved"
            } else {
                "blocking"
            })
            .into();
            meta["new_items"] = json!(
                view.findings
                    .iter()
                    .take(room.entries)
                    .map(new_item)
                    .collect::<Vec<_>>()
            );
            meta["dispositions"] = json!(view.rulings.iter().map(clipped).collect::<Vec<_>>());
            if !review.requirement_answers.is_empty() {
                meta["surfaced_reviewer_requirement_ids"] = json!(record.subject.requirements);
            }
            layout::review(&view, head_status, room)
        }
        Entry::Fix(
            fix @ Fix {
                plan: Some(plan), ..
            },
        ) => {
            meta["canonical_plan"] = plan.as_str().into();
            layout::plan(plan, &fix.response, head_status, room)
        }
        Entry::Fix(fix) => layout::fix(fix, head_status, room),
        Entry::Question(question) => layout::question(question, room),
        Entry::Triage(response) => layout::triage(response, head_status, room),
        Entry::Guard(raised) => layout::guard(raised, room),
        Entry::Check(result) => layout::check(result, &record.subject.head, room),
        Entry::FailedTurn(turn) => layout::failed_turn(turn, record.round, room),
        Entry::Decision(decision) => layout::decision(decision, head_status, room),
    };
    let absent = call
        .zip(record.recorded_policy.as_ref())
        .and_then(|(call, recorded_policy)| recorded_policy.stand_ins.get(&call.seat));
    let page = absent.into_iter().fold(page, layout::Page::standing_in_for);
    if let Some(plan) = &record.subject.plan {
        (meta["approved_plan_hash"], meta["approved_plan_subject"]) =
            (head(plan.as_str(), 16).into(), json!(plan));
    }
    meta["prior_items"] = prior;
    (meta, page)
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
        findings.push((
            finding,
            if blocks {
                WireStatus::of_blocker(finding.severity, head_status.policy.subject_kind)
            } else {
                WireStatus::Future
            },
        ));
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
    // There, a blocking review may not defer an item.
    for (_, ruling) in rulings
        .iter_mut()
        .filter(|(_, ruling)| !approved && ruling.disposition == WireStatus::Future)
    {
        ruling.disposition = WireStatus::Resolved;
        ruling.note = Some(format!(
            "Left for later. {}",
            ruling.note.take().unwrap_or_default()
        ));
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
