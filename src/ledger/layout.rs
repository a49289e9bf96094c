//! The visible text of our comments. coding-review-agent-loop parses that of a review when it
//! resumes, so a review's verdict line, headings and ruling lines are fixed. Each record shows a line or two, and
//! folds the rest away.
//!
//! Everything that an agent or a user wrote passes through [`SizeLimits`], which makes it inert.

use super::marker;
use super::page::{Page, SizeLimits, folded, footer, signature};
use super::wire::{WireDisposition, WireItem, WireStatus};
use crate::engine::{
    Check, CheckResult, Concern, Decision, FailedTurn, Finding, Fix, HeadStatus, Item, Origin,
    Question, Raised, RequirementAnswer, RequirementId, Response, Review, SeatName, Sha, Stance,
    Status, SubjectKind,
};
use crate::text::{
    clip, count, inert_block, inert_document, inert_line, list, paths_in_short, tail,
};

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
fn finding_remarks(finding: &Finding, head_status: &HeadStatus<'_>) -> Vec<String> {
    let block_on = head_status.policy.block_on;
    let mut remarks = Vec::new();
    if finding.origin != Origin::Change {
        remarks.push(format!("in {}", finding.origin));
    }
    if finding.concern == Some(Concern::Plan) {
        remarks.push("a defect in the plan".into());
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

/// A duplicate names its item, and repeats none of that item's text.
fn finding_bullet(
    finding: &Finding,
    review: &Review,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> String {
    let Some(earlier) = review.raised.same_as.get(&finding.id) else {
        return limits.finding(finding, &finding_remarks(finding, head_status));
    };
    let mut bullet = format!("Same as {earlier} ({}, {})", finding.id, finding.severity);
    let original = head_status.state.item(earlier).map(Item::finding);
    if original.is_none_or(|original| original.title != finding.title) {
        bullet += &format!(": {}", limits.line(&finding.title));
    }
    bullet
}

/// "Codex, round 2: 1 new, 2 resolved".
fn review_label(view: &ReviewView<'_>, head_status: &HeadStatus<'_>) -> String {
    let findings = |is_active| {
        let statuses = view.findings.iter().map(|(_, status)| status);
        statuses.filter(|it| it.is_active() == is_active).count()
    };
    let rulings = |is_active| {
        let dispositions = view.rulings.iter().map(|(_, ruling)| ruling.disposition);
        dispositions
            .filter(|it| it.is_active() == is_active)
            .count()
    };
    let tally = tally([
        (findings(true), "blocking"),
        (rulings(true), "still blocking"),
        (rulings(false), "closed"),
        (findings(false), "not blocking"),
        (view.review.unreviewed_files.len(), "not reviewed"),
    ]);
    let seat = inert_line(view.review.call.seat.as_str());
    format!("{seat}, round {}{tally}", head_status.round_number())
}

/// ": 1 blocking, 2 closed", without what there is none of.
fn tally<const N: usize>(counts: [(usize, &str); N]) -> String {
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let text = list(counts.map(|(number, what)| format!("{number} {what}")));
    if text.is_empty() {
        text
    } else {
        format!(": {text}")
    }
}

pub(super) fn review(
    view: &ReviewView<'_>,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let review = view.review;
    let subject_kind = head_status.policy.subject_kind;
    let [blocking, prior] = match subject_kind {
        SubjectKind::Code => ["Blocking issues", "Prior unresolved item dispositions"],
        SubjectKind::Plan => [
            "Blocking plan issues",
            "Prior unresolved plan item dispositions",
        ],
    };
    let findings = |heading: &str, blocks: bool| {
        let bullets = view
            .findings
            .iter()
            .filter(|(_, status)| status.is_active() == blocks)
            .map(|(finding, _)| finding_bullet(finding, review, head_status, limits));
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
    let details = [
        limits.block(&review.summary, ""),
        findings(blocking, true),
        findings(not_blocking, false),
        limits.section("Other items", upheld_hits),
        requirements(&review.requirement_answers, head_status, limits),
        limits.section(prior, rulings),
        // A heading ends the other tool's reading of a list, which would take the fold's closing tag for an entry.
        format!("### Scope\n{}", inert_line(&head_status.subject_name())),
        carried(review, limits),
        files("Not reviewed", &review.unreviewed_files),
        files("Excluded from review", &review.excluded_files),
        files("Named, not shown", &review.named_files),
    ];
    let blocks = [
        format!("**Review verdict:** {verdict}"),
        folded(&review_label(view, head_status), details),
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
    let response = &fix.response;
    let (headline, summary) = match head_status.position {
        // The pull request's description already has the summary.
        0 => ("Implementation", String::new()),
        _ => ("Coder follow-up", limits.block(&response.summary, "")),
    };
    let mut details = vec![summary];
    details.extend(answers(response, ANSWER_HEADINGS, head_status, limits));
    details.push(requirements(
        &response.requirement_answers,
        head_status,
        limits,
    ));
    let blocks = [
        format!("**{headline}:** {commit}"),
        folded(&answers_label(response), details),
    ];
    Page::new(
        blocks,
        footer(SubjectKind::Code, "blocking", &fix.response.call),
    )
}

/// "Claude: 2 addressed, 1 disputed".
fn answers_label(response: &Response) -> String {
    let with = |stance| {
        response
            .answers
            .iter()
            .filter(|it| it.stance == stance)
            .count()
    };
    let tally = tally([
        (with(Stance::Addressed), "addressed"),
        (with(Stance::Remaining), "remaining"),
        (with(Stance::Disputed), "disputed"),
    ]);
    format!("{}{tally}", inert_line(response.call.seat.as_str()))
}

/// The first plan is there to be read. A revised one is folded, as are the answers to findings.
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
            let answers = answers(response, ANSWER_HEADINGS, head_status, limits);
            vec![
                format!("## Plan, round {}", head_status.round_number()),
                folded(&answers_label(response), answers),
                folded("The whole plan", [text]),
            ]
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
    let headings = ["Agreed", "Undecided", "Disputed"];
    let mut details = vec![limits.block(&response.summary, "")];
    details.extend(answers(response, headings, head_status, limits));
    let label = inert_line(response.call.seat.as_str());
    let blocks = ["**Coder's triage**".into(), folded(&label, details)];
    Page::new(blocks, signature(&response.call))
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
    if raised.findings.is_empty() {
        return Page::signed_by_tool([format!("**Test guard:** {}.", Raised::NO_HITS)]);
    }
    let hits = raised.findings.iter().map(|hit| {
        // The detail of any other item is on the thread already, or in the ledger that it comes from.
        let is_hit = raised.requested_in.is_none() && raised.left_open_on.is_none();
        let detail = if is_hit {
            hit.detail.clone()
        } else {
            String::new()
        };
        limits.finding(
            &Finding {
                detail,
                ..hit.clone()
            },
            &[],
        )
    });
    let (heading, advice) = match (&raised.requested_in, &raised.left_open_on) {
        (Some(review), _) => (
            "Changes requested",
            format!(
                "The coder is given [the review by {}]({}).",
                inert_line(&review.author),
                review.url
            ),
        ),
        (None, Some(target)) => (
            "Left open by an earlier review",
            limits.line(&format!(
                "These were open on {target}, so a reviewer or a maintainer must rule on them."
            )),
        ),
        (None, None) => (
            "Tests changed since the last review",
            "Each of these can make tests pass without making the code right, so a reviewer or a maintainer must accept it.".into(),
        ),
    };
    let label = count(raised.findings.len(), "finding");
    Page::signed_by_tool([
        format!("**{heading}.** {advice}"),
        folded(&label, [limits.section("Findings", hits)]),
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
        let output = inert_block(&format!("```\n{output}"), "");
        blocks.push(folded("The end of its output", [output]));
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
            limits.line(&list(
                [Some(report.by.to_string()), item.other_place(report)]
                    .into_iter()
                    .flatten()
            ))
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
