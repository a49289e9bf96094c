//! Turns coding-review-agent-loop's records into ours.
//!
//! In its parallel rounds a reviewer first publishes findings without ids, and a later summary
//! numbers them. The findings count from their publication, so that a push in between loses none.

use serde_json::Value;

use super::wire::{Flow, Meta, WireItem, WireStatus};
use crate::engine::{
    Answer, Call, Compliance, Disposition, Entry, Finding, Fix, ItemId, Merges, Raised, Record,
    RecordId, RequirementAnswer, Response, Review, Ruling, SeatName, Severity, Stance, Subject,
    Usage,
};
use crate::text::pattern;

pub(super) fn import(meta: &Meta, id: RecordId, body: &str, records: &mut Vec<Record>) {
    let subject = Subject {
        requirements: meta.surfaced_reviewer_requirement_ids.clone(),
        ..Subject::head_only(meta.subject.clone())
    };
    let record = |id, entry| Record {
        carried: meta.carried(),
        ..Record::new(id, meta.round_number, subject.clone(), entry)
    };
    match meta.role.as_str() {
        "reviewer" => records.push(record(id, Entry::Review(review(meta)))),
        "coder" => {
            let plan = match meta.flow {
                Flow::Plan => Some(plan_text(meta, body)),
                _ => None,
            };
            records.push(record(
                id,
                Entry::Fix(Fix {
                    response: response(meta),
                    plan,
                    ..Fix::default()
                }),
            ))
        }
        "summary" => {
            let mut raisers: Vec<&SeatName> =
                meta.new_items.iter().map(|item| &item.reviewer).collect();
            raisers.sort();
            raisers.dedup();
            for raiser in raisers {
                let findings = meta
                    .new_items
                    .iter()
                    .filter(|item| item.reviewer == *raiser)
                    .map(finding)
                    .collect();
                match unnumbered_review(records, meta, raiser) {
                    Some(review) => review.raised.findings = findings,
                    None => {
                        let call = Call {
                            seat: raiser.clone(),
                            ..Call::default()
                        };
                        let review = Review {
                            call,
                            raised: Raised {
                                findings,
                                ..Raised::default()
                            },
                            ..Review::default()
                        };
                        records.push(record(
                            RecordId::of(&[id.as_str(), raiser.as_str()]),
                            Entry::Review(review),
                        ));
                    }
                }
            }
        }
        _ => {}
    }
}

/// A record without a `canonical_plan` has its plan only in the comment's visible text.
fn plan_text(meta: &Meta, body: &str) -> String {
    match &meta.canonical_plan {
        Some(plan) => plan.clone(),
        None => pattern!(r"(?i-u:<!--\s*AGENT_LOOP_META\s*:[ -;=?-~]*-->\n?)")
            .replace_all(body, "")
            .into_owned(),
    }
}

/// The published review whose findings a summary numbers. `None` if a record of ours has followed
/// it, since that record relies on the numbers that the fold gave.
fn unnumbered_review<'a>(
    records: &'a mut [Record],
    summary: &Meta,
    reviewer: &SeatName,
) -> Option<&'a mut Review> {
    let in_round = |record: &&mut Record| {
        record.recorded_policy.is_none()
            && record.round == summary.round_number
            && record.subject.head == summary.subject
    };
    records
        .iter_mut()
        .rev()
        .take_while(in_round)
        .find_map(|record| match &mut record.entry {
            Entry::Review(review)
                if review.call.seat == *reviewer
                    && review
                        .raised
                        .findings
                        .iter()
                        .all(|finding| finding.id == ItemId::unnumbered()) =>
            {
                Some(review)
            }
            _ => None,
        })
}

fn finding(item: &WireItem) -> Finding {
    Finding {
        id: item.item_id.clone(),
        ..Finding::from_text(item.status.severity(), &item.text)
    }
}

fn review(meta: &Meta) -> Review {
    let reply = leading_json(meta.canonical_reviewer_response.as_deref());
    let mut findings: Vec<Finding> = meta.new_items.iter().map(finding).collect();
    if findings.is_empty() && meta.phase.as_deref() == Some("publication") {
        // Follow-ups count only if the summary numbers them.
        for (key, severity) in Severity::OF_LISTS
            .into_iter()
            .filter(|(_, severity)| *severity > Severity::Low)
        {
            findings.extend(strings(&reply[key]).map(|text| Finding::from_text(severity, text)));
        }
    }
    let rulings: Vec<Ruling> = meta
        .dispositions
        .iter()
        .map(|wire| Ruling {
            item: wire.item_id.clone(),
            disposition: match wire.disposition {
                WireStatus::Resolved => Disposition::Resolved,
                WireStatus::Future => Disposition::Deferred,
                WireStatus::Blocking | WireStatus::SamePr | WireStatus::SamePlan => {
                    Disposition::Upheld
                }
            },
            note: wire.note.clone().unwrap_or_default(),
            reopens: false,
        })
        .collect();
    let names_a_blocker = findings
        .iter()
        .any(|finding| finding.severity > Severity::Low)
        || rulings
            .iter()
            .any(|ruling| ruling.disposition == Disposition::Upheld);
    if meta.state.as_deref() == Some("blocking") && !names_a_blocker {
        let text = meta
            .canonical_reviewer_response
            .as_deref()
            .unwrap_or("The review blocks without naming an item; see its comment.");
        findings.push(Finding::from_text(Severity::High, text));
    }
    Review {
        call: call(meta),
        summary: reply["summary"].as_str().unwrap_or_default().to_owned(),
        raised: Raised {
            findings,
            ..Raised::default()
        },
        rulings,
        requirement_answers: requirement_answers(meta),
        complete: matches!(meta.state.as_deref(), Some("approved" | "blocking")),
        ..Review::default()
    }
}

/// The other tool records an approval only if it confirms every requirement that was shown.
fn requirement_answers(meta: &Meta) -> Vec<RequirementAnswer> {
    if meta.state.as_deref() != Some("approved") {
        return Vec::new();
    }
    meta.surfaced_reviewer_requirement_ids
        .iter()
        .map(|id| RequirementAnswer {
            id: id.clone(),
            compliance: Compliance::Addressed,
            evidence: String::new(),
        })
        .collect()
}

fn response(meta: &Meta) -> Response {
    let reply = leading_json(meta.raw_structured_coder_response.as_deref());
    let mut answers = Vec::new();
    for (stance, list, notes) in Stance::OF_LISTS {
        let answer = |id: &str| Answer {
            item: ItemId::new(id),
            stance,
            note: reply[notes][id].as_str().unwrap_or_default().to_owned(),
        };
        answers.extend(strings(&reply[list]).map(answer));
    }
    Response {
        merges: Merges::new(),
        call: call(meta),
        summary: reply["summary"].as_str().unwrap_or_default().to_owned(),
        answers,
        requirement_answers: Vec::new(),
    }
}

fn call(meta: &Meta) -> Call {
    let counts = &meta.usage["usage"];
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let usage = Usage {
        calls: 1,
        input_tokens: count("input_tokens"),
        cached_input_tokens: count("cached_input_tokens"),
        output_tokens: count("output_tokens"),
        estimated: counts["mode"] != "exact",
        ..Usage::default()
    };
    Call {
        seat: meta.agent.clone(),
        model: meta.model_used.clone(),
        usage,
        agent_id: None,
    }
}

/// A stored reply is a JSON object, then a footer and a signature.
pub(super) fn leading_json(reply: Option<&str>) -> Value {
    serde_json::Deserializer::from_str(reply.unwrap_or_default())
        .into_iter()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}
