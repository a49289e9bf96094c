//! The visible text of our comments. coding-review-agent-loop parses that of a review when it
//! resumes, so a review's verdict line, headings and ruling lines are fixed.
//!
//! Everything that an agent or a user wrote passes through [`SizeLimits`], which makes it inert.

use super::marker;
use super::wire::{WireDisposition, WireItem, WireStatus};
use crate::engine::{
    Call, Check, CheckResult, Concern, Decision, FailedTurn, Finding, Fix, HeadStatus, Item,
    Origin, Question, Raised, RequirementAnswer, RequirementId, Response, Review, SeatName,
    Severity, Sha, Stance, Status, SubjectKind,
};
use crate::text::{clip, inert_block, inert_document, inert_line, list, paths_in_short, tail};

/// How much of each text, and how many entries of each list, a comment may show.
#[derive(Debug, Clone, Copy)]
pub(super) struct SizeLimits {
    pub text: usize,
    pub entries: usize,
}

impl SizeLimits {
    fn line(self, text: &str) -> String {
        inert_line(&clip(text, self.text.min(600)))
    }

    fn block(self, text: &str, indent: &str) -> String {
        inert_block(&clip(text, self.text), indent)
    }

    fn code(self, text: &str) -> String {
        format!(
            "`{}`",
            inert_line(&clip(&text.replace('`', "'"), self.text.clamp(80, 300)))
        )
    }

    /// A heading with its bullets; nothing if there are none.
    fn section(self, heading: &str, bullets: impl Iterator<Item = String>) -> String {
        let mut bullets = bullets.fuse();
        let shown: Vec<String> = bullets
            .by_ref()
            .take(self.entries)
            .map(|bullet| format!("- {bullet}"))
            .collect();
        let rest = match bullets.count() {
            0 => String::new(),
            hidden => format!(
                "\n\n{hidden} more are in this comment's metadata; `agent-loop status` lists them."
            ),
        };
        if shown.is_empty() {
            String::new()
        } else {
            format!("### {heading}\n{}{rest}", shown.join("\n"))
        }
    }

    fn finding(self, finding: &Finding, remarks: &[String]) -> String {
        let place = finding
            .location()
            .map(|place| format!("{}: ", self.code(&place)))
            .unwrap_or_default();
        let tags = [
            &[finding.id.to_string(), finding.severity.to_string()],
            remarks,
        ]
        .concat()
        .join(", ");
        let headline = format!("{place}**{}** ({tags})", self.line(&finding.title));
        if finding.detail.is_empty() || self.text < 100 {
            headline
        } else {
            format!("{headline}\n{}", self.block(&finding.detail, "  "))
        }
    }
}

/// A comment with a gap for its metadata.
pub(super) struct Page {
    text: String,
    footer: String,
}

impl Page {
    fn new(blocks: impl IntoIterator<Item = String>, footer: String) -> Self {
        Self {
            text: blocks
                .into_iter()
                .filter(|block| !block.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n"),
            footer,
        }
    }

    fn by_the_tool(blocks: impl IntoIterator<Item = String>) -> Self {
        Self::new(blocks, "-- agent-loop".into())
    }

    /// In its first paragraph, since what follows a review's last heading would be read as a ruling.
    pub fn standing_in_for(self, absent: &SeatName) -> Self {
        let (first, rest) = self.text.split_once("\n\n").unwrap_or((&self.text, ""));
        let text = format!(
            "{first}\n\n_Standing in for {}, which is out of quota._\n\n{rest}",
            inert_line(absent.as_str())
        );
        Self {
            text: text.trim_end().to_owned(),
            ..self
        }
    }

    pub fn around(&self, meta: &str) -> String {
        format!("{}\n\n{meta}\n{}", self.text, self.footer)
    }
}

pub(super) struct ReviewView<'a> {
    pub review: &'a Review,
    pub approved: bool,
    pub findings: Vec<(&'a Finding, WireStatus)>,
    pub rulings: Vec<(WireItem, WireDisposition)>,
}

pub(super) fn review(
    view: &ReviewView<'_>,
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
) -> Page {
    let (review, subject_kind) = (view.review, head_status.policy.subject_kind);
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
                let mut remarks: Vec<String> = (finding.origin != Origin::Change)
                    .then(|| format!("in {}", finding.origin))
                    .into_iter()
                    .collect();
                remarks.extend(
                    (finding.concern == Some(Concern::Plan)).then(|| "a defect in the plan".into()),
                );
                remarks.extend(
                    review
                        .raised
                        .same_as
                        .get(&finding.id)
                        .map(|earlier| format!("same as {earlier}")),
                );
                remarks.extend(
                    finding
                        .follow_up_reason(head_status.policy.block_on)
                        .filter(|_| finding.severity >= head_status.policy.block_on)
                        .map(|why| why.to_string()),
                );
                remarks.extend(
                    head_status
                        .state
                        .item(&finding.id)
                        .filter(|item| head_status.status(item) == Status::Dismissed)
                        .map(|_| "dismissed".into()),
                );
                room.finding(finding, &remarks)
            });
        room.section(heading, bullets)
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
            .map(|note| format!(": {}", room.line(note)))
            .unwrap_or_default();
        format!(
            "[{}] {} -> {status}{}",
            inert_line(item.item_id.as_str()),
            room.line(title).replace("->", "→"),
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
                room.line(&ruling.note)
            )
        });
    let files = |label: &str, files: &[String]| match files.len() {
        0 => String::new(),
        _ => format!(
            "{label}: {}.",
            list(
                paths_in_short(files)
                    .iter()
                    .take(room.entries)
                    .map(|file| room.code(file))
            )
        ),
    };
    let only_passes_over =
        !head_status.unconfirmed_by(review).is_empty() && head_status.open_items().is_empty();
    let verdict = match (review.complete && !only_passes_over, view.approved) {
        (false, _) => "Incomplete",
        (true, true) if review.call.seat == SeatName::people() => "No open thread",
        (true, true) => "Approved",
        (true, false) => "Blocking",
    };
    let blocks = [
        format!("**Review verdict:** {verdict}"),
        room.block(&review.summary, ""),
        files("Not reviewed", &review.unreviewed_files),
        files("Excluded from review", &review.excluded_files),
        files("Named, not shown", &review.named_files),
        findings(blocking, WireStatus::Blocking),
        findings(
            same_change,
            WireStatus::of_blocker(Severity::Medium, subject_kind),
        ),
        // The other tool allows that heading only in an approval.
        findings(
            if view.approved {
                "Future follow-ups"
            } else {
                "Not blocking"
            },
            WireStatus::Future,
        ),
        room.section("Other items", upheld_hits),
        requirements(&review.requirement_answers, head_status, room),
        room.section(prior, rulings),
    ];
    Page::new(
        blocks,
        footer(
            subject_kind,
            if view.approved {
                "approved"
            } else {
                "blocking"
            },
            &review.call,
        ),
    )
}

/// Each requirement of the round, with what this reply made of it.
fn requirements(
    requirement_answers: &[RequirementAnswer],
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
) -> String {
    let bullet =
        |id: &RequirementId| match requirement_answers.iter().find(|account| account.id == *id) {
            Some(it) => format!(
                "`{}` {}. {}",
                id.short(),
                it.compliance,
                room.line(&it.evidence)
            )
            .trim_end()
            .to_owned(),
            None => format!("`{}` not accounted for.", id.short()),
        };
    room.section(
        "Human requirements",
        head_status.subject.requirements.iter().map(bullet),
    )
}

const ANSWER_HEADINGS: [&str; 3] = ["Addressed items", "Remaining items", "Disputed items"];

pub(super) fn fix(fix: &Fix, head_status: &HeadStatus<'_>, room: SizeLimits) -> Page {
    let commit = fix
        .commits
        .as_ref()
        .map_or("Nothing was changed.".into(), |commits| {
            format!("Pushed {}.", commits.to)
        });
    let mut blocks = match head_status.position {
        // The description has the summary.
        0 => vec!["## Implementation".into(), commit],
        _ => vec![
            "## Coder follow-up".into(),
            room.block(&fix.response.summary, ""),
            commit,
        ],
    };
    blocks.extend(answers(&fix.response, ANSWER_HEADINGS, head_status, room));
    blocks.push(requirements(
        &fix.response.requirement_answers,
        head_status,
        room,
    ));
    Page::new(
        blocks,
        footer(SubjectKind::Code, "blocking", &fix.response.call),
    )
}

/// A revision leads with what changed, and folds the plan away.
pub(super) fn plan(
    text: &str,
    response: &Response,
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
) -> Page {
    let text = inert_document(&clip(&super::plan::readable(text), room.text * 6));
    let mut blocks = match head_status.position {
        0 => vec!["## Plan".into(), text],
        _ => {
            let mut blocks = vec![format!("## Plan, round {}", head_status.round_number())];
            blocks.extend(answers(response, ANSWER_HEADINGS, head_status, room));
            blocks.push(format!(
                "<details><summary>The whole plan</summary>\n\n{text}\n\n</details>"
            ));
            blocks
        }
    };
    blocks.push(requirements(
        &response.requirement_answers,
        head_status,
        room,
    ));
    Page::new(
        blocks,
        footer(SubjectKind::Plan, "blocking", &response.call),
    )
}

pub(super) fn question(question: &Question, room: SizeLimits) -> Page {
    let blocks = [
        "## A question before going on".into(),
        inert_document(&clip(&question.text, room.text)),
        "_Anyone with write access can answer in a comment. Then run the same command again._"
            .into(),
    ];
    Page::new(
        blocks,
        format!("<!-- AGENT_CLARIFY -->\n{}", signature(&question.call)),
    )
}

pub(super) fn triage(response: &Response, head_status: &HeadStatus<'_>, room: SizeLimits) -> Page {
    let blocks = [
        "## Coder's triage".into(),
        room.block(&response.summary, ""),
    ];
    Page::new(
        blocks.into_iter().chain(answers(
            response,
            ["Agreed", "Undecided", "Disputed"],
            head_status,
            room,
        )),
        signature(&response.call),
    )
}

fn answers(
    response: &Response,
    headings: [&str; 3],
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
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
                    .map(|item| room.line(&item.finding().title))
                    .unwrap_or_default();
                let note = if answer.note.is_empty() {
                    String::new()
                } else {
                    format!("\n{}", room.block(&answer.note, "  "))
                };
                format!("{}: **{title}**{note}", inert_line(answer.item.as_str()))
            });
        room.section(heading, bullets)
    };
    [Stance::Addressed, Stance::Remaining, Stance::Disputed]
        .into_iter()
        .zip(headings)
        .map(section)
        .collect()
}

pub(super) fn guard(raised: &Raised, room: SizeLimits) -> Page {
    let hits = raised.findings.iter().map(|hit| {
        room.finding(
            &Finding {
                detail: String::new(),
                ..hit.clone()
            },
            &[],
        )
    });
    let advice = "Each of these can make tests pass without making the code right, so a reviewer or a maintainer must accept it.";
    Page::by_the_tool([
        room.section("Tests changed since the last review", hits),
        advice.into(),
    ])
}

pub(super) fn check(result: &CheckResult, head: &Sha, room: SizeLimits) -> Page {
    let (head, command) = (head.short(), room.code(&result.command));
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
    Page::by_the_tool([
        headline,
        if shows_output {
            inert_block(&format!("```\n{}", tail(&output, room.text.min(3_000))), "")
        } else {
            String::new()
        },
    ])
}

pub(super) fn failed_turn(turn: &FailedTurn, round: u32, room: SizeLimits) -> Page {
    let when = if round == 0 {
        "first turn".to_owned()
    } else {
        format!("round {round}")
    };
    Page::by_the_tool([format!(
        "**{}, {when}: {}.** {}",
        inert_line(turn.call.seat.as_str()),
        turn.fault.cause,
        room.line(&turn.fault.message)
    )])
}

pub(super) fn decision(
    decision: &Decision,
    head_status: &HeadStatus<'_>,
    room: SizeLimits,
) -> Page {
    let headline = format!(
        "**Decision:** {} {}.",
        room.line(&decision.by.to_string()),
        room.line(&decision.choice.to_string())
    );
    let item = decision
        .choice
        .item()
        .and_then(|id| head_status.state.item(id));
    let findings = item
        .into_iter()
        .flat_map(Item::titles)
        .map(|title| room.line(title));
    Page::by_the_tool([
        headline,
        room.block(&decision.reason, ""),
        room.section("It covers", findings),
    ])
}

/// The body of an inline review comment. Its marker lets a later run find the thread.
pub fn inline_comment(item: &Item) -> String {
    let (room, finding) = (
        SizeLimits {
            text: 6_000,
            entries: 0,
        },
        item.finding(),
    );
    let headline = format!(
        "**{}** ({}, {}, {})",
        room.line(&finding.title),
        item.id,
        item.severity(),
        room.line(&list(item.raisers()))
    );
    let further = item.further_reports().into_iter().take(5).map(|report| {
        let headline = format!(
            "**{}** ({})",
            room.line(&report.finding.title),
            room.line(report.by.as_str())
        );
        format!("{headline}\n\n{}", room.block(&report.finding.detail, ""))
    });
    Page::by_the_tool(
        [headline, room.block(&finding.detail, "")]
            .into_iter()
            .chain(further),
    )
    .around(&marker::write(marker::ITEM, item.id.as_str()))
}

fn footer(subject_kind: SubjectKind, state: &str, call: &Call) -> String {
    let name = if subject_kind == SubjectKind::Plan {
        "AGENT_PLAN_STATE"
    } else {
        "AGENT_STATE"
    };
    format!("{}\n{}", marker::write(name, state), signature(call))
}

pub(super) fn signature(call: &Call) -> String {
    let vendor = match call.seat.as_str().split(' ').next() {
        Some("Claude") => "Anthropic ",
        Some("Codex") => "OpenAI ",
        Some("Gemini" | "Antigravity") => "Google ",
        _ => "",
    };
    let model = call
        .model
        .as_ref()
        .map(|model| format!(": {}", inert_line(&clip(model, 80))))
        .unwrap_or_default();
    format!("-- {vendor}{}{model}", inert_line(call.seat.as_str()))
}
