//! The visible text of our comments. coding-review-agent-loop parses that of a review when it
//! resumes, so a review's verdict line, headings and ruling lines are fixed.
//!
//! Everything that an agent or a user wrote passes through [`SizeLimits`], which makes it inert.

use super::marker;
use super::page::{Page, SizeLimits, footer, signature};
use super::wire::{WireDisposition, WireItem, WireStatus};
use crate::engine::{
    Check, CheckResult, Concern, Decision, FailedTurn, Finding, Fix, HeadStatus, Item, Origin,
    Question, Raised, RequirementAnswer, RequirementId, Response, Review, SeatName, Severity, Sha,
    Stance, Status, SubjectKind,
};
use crate::text::{clip, inert_block, inert_document, inert_line, list, paths_in_short, tail};

pub(super) struct ReviewView<'a> {
    pub review: &'a Review,
    pub approved: bool,
    pub findings: Vec<(&'a Finding, WireStatus)>,
    pub rulings: Vec<(WireItem, WireDisposition)>,
}

impl ReviewView<'_> {
    /// The verdict, as the metadata and the footer write it.
    pub fn state(&self) -> &'static str {
        if self.approved {
            "approved"
        } else {
            "blocking"
        }
    }
}

/// The notes that follow a finding's id and severity.
fn finding_remarks(
    finding: &Finding,
    review: &Review,
    head_status: &HeadStatus<'_>,
) -> Vec<String> {
    let block_on = head_status.policy.block_on;
    let mut remarks = Vec::new();
    if finding.origin != Origin::Change {
        remarks.push(format!("in {}", finding.origin));
    }
    if finding.concern == Some(Concern::Plan) {
        remarks.push("a defect in the plan".into());
    }
    if let Some(earlier) = review.raised.same_as.get(&finding.id) {
        remarks.push(format!("same as {earlier}"));
    }
    if finding.severity >= block_on
        && let Some(reason) = finding.follow_up_reason(block_on)
    {
        remarks.push(reason.to_string());
    }
    if let Some(item) = head_status.state.item(&finding.id)
        && head_status.status(item) == Status::Dismissed
    {
        remarks.push("dismissed".into());
    }
    remarks
}

pub(super) fn review(
    view: &ReviewView<'_>,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let review = view.review;
    let subject_kind = head_status.policy.subject_kind;
    let [blocking, same_change, prior] = match subject_kind {
        SubjectKind::Code => [
            "Blocking issues",
            "Same-PR follow-ups",
            "Prior unresolved item dispositions",
        ],
        SubjectKind::Plan => [
            "Blocking plan issues",
            "Same-plan follow-ups",
            "Prior unresolved plan item dispositions",
        ],
    };
    let findings = |heading: &str, wanted: WireStatus| {
        let bullets = view
            .findings
            .iter()
            .filter(|(_, status)| *status == wanted)
            .map(|(finding, _)| {
                limits.finding(finding, &finding_remarks(finding, review, head_status))
            });
        limits.section(heading, bullets)
    };
    let rulings = view.rulings.iter().map(|(item, ruling)| {
        let title = head_status
            .state
            .item(&item.item_id)
            .map_or(&item.text, |item| &item.finding().title);
        let status = match ruling.disposition {
            WireStatus::Resolved => "resolved",
            WireStatus::Future => "future follow-up",
            WireStatus::Blocking | WireStatus::SamePr | WireStatus::SamePlan => "still blocking",
        };
        let note = ruling
            .note
            .as_ref()
            .map(|note| format!(": {}", limits.line(note)))
            .unwrap_or_default();
        format!(
            "[{}] {} -> {status}{}",
            inert_line(item.item_id.as_str()),
            limits.line(title).replace("->", "→"),
            note.replace("->", "→")
        )
    });
    let upheld_hits = review
        .rulings
        .iter()
        .filter(|ruling| {
            view.rulings
                .iter()
                .all(|(item, _)| item.item_id != ruling.item)
        })
        .map(|ruling| {
            format!(
                "{} {}. {}",
                ruling.item,
                ruling.disposition,
                limits.line(&ruling.note)
            )
        });
    let files = |label: &str, files: &[String]| {
        if files.is_empty() {
            return String::new();
        }
        let paths = paths_in_short(files);
        let shown = paths
            .iter()
            .take(limits.entries)
            .map(|file| limits.code(file));
        format!("{label}: {}.", list(shown))
    };
    let only_lacks_confirmations =
        !head_status.unconfirmed_by(review).is_empty() && head_status.open_items().is_empty();
    let verdict = if !review.complete || only_lacks_confirmations {
        "Incomplete"
    } else if !view.approved {
        "Blocking"
    } else if review.call.seat == SeatName::people() {
        "No open thread"
    } else {
        "Approved"
    };
    // The other tool allows the heading "Future follow-ups" only in an approval.
    let not_blocking = if view.approved {
        "Future follow-ups"
    } else {
        "Not blocking"
    };
    let blocks = [
        format!("**Review verdict:** {verdict}"),
        limits.block(&review.summary, ""),
        carried(review, limits),
        files("Not reviewed", &review.unreviewed_files),
        files("Excluded from review", &review.excluded_files),
        files("Named, not shown", &review.named_files),
        findings(blocking, WireStatus::Blocking),
        findings(
            same_change,
            WireStatus::of_blocker(Severity::Medium, subject_kind),
        ),
        findings(not_blocking, WireStatus::Future),
        limits.section("Other items", upheld_hits),
        requirements(&review.requirement_answers, head_status, limits),
        limits.section(prior, rulings),
    ];
    Page::new(blocks, footer(subject_kind, view.state(), &review.call))
}

/// Where a carried review was made, and what was decided there.
fn carried(review: &Review, limits: SizeLimits) -> String {
    let Some(origin) = &review.carried_from else {
        return String::new();
    };
    let mut text = format!("This review of the same change is carried from {origin}.");
    for Decision { by, choice, reason } in origin.items.iter().flat_map(|item| &item.decision) {
        text += &format!(" There, {by} {choice}. {reason}");
    }
    limits.line(text.trim_end())
}

/// Each requirement of the round, with this reply's answer to it.
fn requirements(
    requirement_answers: &[RequirementAnswer],
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> String {
    let bullet = |id: &RequirementId| {
        let Some(answer) = requirement_answers.iter().find(|answer| answer.id == *id) else {
            return format!("`{}` not accounted for.", id.short());
        };
        let evidence = limits.line(&answer.evidence);
        let text = format!("`{}` {}. {evidence}", id.short(), answer.compliance);
        text.trim_end().to_owned()
    };
    limits.section(
        "Human requirements",
        head_status.subject.requirements.iter().map(bullet),
    )
}

const ANSWER_HEADINGS: [&str; 3] = ["Addressed items", "Remaining items", "Disputed items"];

pub(super) fn fix(fix: &Fix, head_status: &HeadStatus<'_>, limits: SizeLimits) -> Page {
    let commit = fix
        .commits
        .as_ref()
        .map_or("Nothing was changed.".into(), |commits| {
            format!("Pushed {}.", commits.to)
        });
    let mut blocks = match head_status.position {
        // The pull request's description already has the summary.
        0 => vec!["## Implementation".into(), commit],
        _ => vec![
            "## Coder follow-up".into(),
            limits.block(&fix.response.summary, ""),
            commit,
        ],
    };
    blocks.extend(answers(&fix.response, ANSWER_HEADINGS, head_status, limits));
    blocks.push(requirements(
        &fix.response.requirement_answers,
        head_status,
        limits,
    ));
    Page::new(
        blocks,
        footer(SubjectKind::Code, "blocking", &fix.response.call),
    )
}

/// A revised plan starts with the answers to findings, and has its text in a collapsed block.
pub(super) fn plan(
    text: &str,
    response: &Response,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let text = inert_document(&clip(&super::plan::readable(text), limits.text * 6));
    let mut blocks = match head_status.position {
        0 => vec!["## Plan".into(), text],
        _ => {
            let mut blocks = vec![format!("## Plan, round {}", head_status.round_number())];
            blocks.extend(answers(response, ANSWER_HEADINGS, head_status, limits));
            blocks.push(format!(
                "<details><summary>The whole plan</summary>\n\n{text}\n\n</details>"
            ));
            blocks
        }
    };
    blocks.push(requirements(
        &response.requirement_answers,
        head_status,
        limits,
    ));
    Page::new(
        blocks,
        footer(SubjectKind::Plan, "blocking", &response.call),
    )
}

pub(super) fn question(question: &Question, limits: SizeLimits) -> Page {
    let blocks = [
        "## A question before going on".into(),
        inert_document(&clip(&question.text, limits.text)),
        "_Anyone with write access can answer in a comment. Then run the same command again._"
            .into(),
    ];
    Page::new(
        blocks,
        format!("<!-- AGENT_CLARIFY -->\n{}", signature(&question.call)),
    )
}

pub(super) fn triage(
    response: &Response,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let blocks = [
        "## Coder's triage".into(),
        limits.block(&response.summary, ""),
    ];
    let headings = ["Agreed", "Undecided", "Disputed"];
    let sections = answers(response, headings, head_status, limits);
    Page::new(
        blocks.into_iter().chain(sections),
        signature(&response.call),
    )
}

fn answers(
    response: &Response,
    headings: [&str; 3],
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Vec<String> {
    let section = |(stance, heading): (Stance, &str)| {
        let bullets = response
            .answers
            .iter()
            .filter(|answer| answer.stance == stance)
            .map(|answer| {
                let title = head_status
                    .state
                    .item(&answer.item)
                    .map(|item| limits.line(&item.finding().title))
                    .unwrap_or_default();
                let note = if answer.note.is_empty() {
                    String::new()
                } else {
                    format!("\n{}", limits.block(&answer.note, "  "))
                };
                format!("{}: **{title}**{note}", inert_line(answer.item.as_str()))
            });
        limits.section(heading, bullets)
    };
    [Stance::Addressed, Stance::Remaining, Stance::Disputed]
        .into_iter()
        .zip(headings)
        .map(section)
        .collect()
}

pub(super) fn guard(raised: &Raised, limits: SizeLimits) -> Page {
    let hits = raised.findings.iter().map(|hit| {
        let without_detail = Finding {
            detail: String::new(),
            ..hit.clone()
        };
        limits.finding(&without_detail, &[])
    });
    if let Some(target) = &raised.left_open_on {
        let advice = format!(
            "These were open on {target}, so a reviewer or a maintainer must rule on them."
        );
        return Page::signed_by_tool([
            limits.section("Left open by an earlier review", hits),
            limits.line(&advice),
        ]);
    }
    let advice = "Each of these can make tests pass without making the code right, so a reviewer or a maintainer must accept it.";
    Page::signed_by_tool([
        limits.section("Tests changed since the last review", hits),
        advice.into(),
    ])
}

pub(super) fn check(result: &CheckResult, head: &Sha, limits: SizeLimits) -> Page {
    let head = head.short();
    let command = limits.code(&result.command);
    let ran = |name: &str| format!("**{name} {}** on {head}: {command}", result.outcome());
    let headline = match &result.check {
        Check::Gate => ran("Tests"),
        Check::Repro(item) => ran(&format!("The reproduction of {item}")),
        Check::Ci(_) => ran("CI"),
        Check::Merge if result.passed() => {
            format!("**No conflict** is left between {head} and {command}")
        }
        Check::Merge => format!("**Conflict:** {head} does not merge into {command}"),
    };
    let output = result
        .error
        .as_deref()
        .unwrap_or(&result.output_tail)
        .replace("```", "'''");
    let shows_output = !result.passed() && !output.trim().is_empty();
    let mut blocks = vec![headline];
    if shows_output {
        let output = tail(&output, limits.text.min(3_000));
        blocks.push(inert_block(&format!("```\n{output}"), ""));
    }
    Page::signed_by_tool(blocks)
}

pub(super) fn failed_turn(turn: &FailedTurn, round: u32, limits: SizeLimits) -> Page {
    let when = if round == 0 {
        "first turn".to_owned()
    } else {
        format!("round {round}")
    };
    Page::signed_by_tool([format!(
        "**{}, {when}: {}.** {}",
        inert_line(turn.call.seat.as_str()),
        turn.fault.cause,
        limits.line(&turn.fault.message)
    )])
}

pub(super) fn decision(
    decision: &Decision,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let headline = format!(
        "**Decision:** {} {}.",
        limits.line(&decision.by.to_string()),
        limits.line(&decision.choice.to_string())
    );
    let item = decision
        .choice
        .item()
        .and_then(|id| head_status.state.item(id));
    let findings = item
        .into_iter()
        .flat_map(Item::titles)
        .map(|title| limits.line(title));
    Page::signed_by_tool([
        headline,
        limits.block(&decision.reason, ""),
        limits.section("It covers", findings),
    ])
}

/// The body of an inline review comment. Its marker lets a later run find the thread.
pub fn inline_comment(item: &Item) -> String {
    let limits = SizeLimits {
        text: 6_000,
        entries: 0,
    };
    let finding = item.finding();
    let headline = format!(
        "**{}** ({}, {}, {})",
        limits.line(&finding.title),
        item.id,
        item.severity(),
        limits.line(&list(item.raisers()))
    );
    let further = item.further_reports().into_iter().take(5).map(|report| {
        let headline = format!(
            "**{}** ({})",
            limits.line(&report.finding.title),
            limits.line(report.by.as_str())
        );
        format!("{headline}\n\n{}", limits.block(&report.finding.detail, ""))
    });
    Page::signed_by_tool(
        [headline, limits.block(&finding.detail, "")]
            .into_iter()
            .chain(further),
    )
    .around(&marker::write(marker::ITEM, item.id.as_str()))
}
