//! The visible text of a discussion's comments: the state first, and the full positions folded
//! below.
//!
//! Everything that an agent wrote passes through [`line`] or [`block`], which make it inert.

use crate::engine::discussion::{
    Agreement, Conclusion, DebateRound, DiscussionVerdict, Overview, Position, Stand, Statement,
};
use crate::text::{clip, count, inert_document, inert_line, list, one_line};

const LINE_BYTES: usize = 400;
const MOST_ENTRIES: usize = 8;
/// The limits of the agreed answer and of all folded positions together. They keep a comment well
/// within its own limit, and text that is cut is still in the metadata.
const ANSWER_BYTES: usize = 4_000;
const FOLDED_BYTES: usize = 12_000;

/// What a summary says about the discussion beyond its own round.
#[derive(Clone, Copy)]
pub struct SummaryContext {
    pub issue: u32,
    pub last_round: u32,
    pub files_split_issues: bool,
}

pub fn position(round: u32, Statement { call, position }: &Statement) -> String {
    let headline = format!(
        "**Round {round}, {}:** {}",
        line(call.seat.as_str()),
        line(position.claim())
    );
    let rest_of_answer = position
        .answer()
        .filter(|answer| answer.len() > LINE_BYTES || answer.contains('\n'));
    paragraphs([
        headline,
        folded("Reasons", in_full(rest_of_answer, position, FOLDED_BYTES)),
    ])
}

pub fn summary(
    round: &DebateRound,
    previous: Option<&DebateRound>,
    context: SummaryContext,
) -> String {
    let mut blocks = match round.verdict() {
        Some(verdict) => conclusion(verdict, round),
        None => vec![format!(
            "## Round {} of at most {}: no consensus yet",
            round.number, context.last_round
        )],
    };
    if !round.absent().is_empty() {
        let absent = list(
            round
                .absent()
                .iter()
                .map(|absence| format!("{} ({})", absence.seat, absence.reason)),
        );
        blocks.push(format!(
            "**Partial round**, which cannot be a consensus. It covers only {}; nothing came from {}.",
            line(&list(round.speakers())),
            line(&absent)
        ));
    }
    blocks.extend(
        Overview::of(round, previous)
            .sections()
            .map(|(heading, entries)| section(heading, entries)),
    );
    blocks.push(next_step(round, context));
    let share = FOLDED_BYTES / round.statements.len().max(1);
    let positions = round.statements.iter().map(|Statement { call, position }| {
        let vote = if position.answer().is_some() {
            String::new()
        } else {
            format!(": {}", position.claim())
        };
        format!(
            "#### {}{vote}\n\n{}",
            line(call.seat.as_str()),
            in_full(position.answer(), position, share)
        )
    });
    blocks.push(folded("Full positions", paragraphs(positions)));
    paragraphs(blocks)
}

fn conclusion(verdict: &DiscussionVerdict, round: &DebateRound) -> Vec<String> {
    let debaters = line(&list(round.speakers()));
    let rounds = count(round.number as usize, "round");
    let basis = match verdict.agreement {
        Some(_) if round.statements.len() == 1 => format!("{debaters} was the only debater."),
        Some(Agreement::Unanimous) => format!("{debaters} agreed in the first round."),
        Some(Agreement::Converged) => format!("{debaters} agreed after {rounds}."),
        Some(Agreement::SemanticEquivalent) => {
            format!(
                "The wording is the analyzer's, which found the answers of {debaters} equivalent after {rounds}."
            )
        }
        Some(Agreement::DebaterConfirmed) => {
            format!("{debaters} each confirmed this wording after {rounds}.")
        }
        None => format!("{debaters} debated for {rounds}."),
    };
    vec![
        format!("## {}", verdict.headline()),
        block(verdict.agreed_answer().unwrap_or_default(), ANSWER_BYTES),
        basis,
        section("Proposed issues", verdict.split_proposals()),
    ]
}

fn next_step(round: &DebateRound, context: SummaryContext) -> String {
    const REOPEN: &str = "After a reply here, the discussion can be run afresh.";
    let Some(verdict) = round.verdict() else {
        return next_round(round);
    };
    let issue = context.issue;
    let step = match verdict.conclusion {
        Conclusion::Implement => {
            format!("Implement it, for example with `agent-loop issue {issue}`.")
        }
        Conclusion::DoNotImplement => "A maintainer can close this issue.".into(),
        Conclusion::Split { .. } if context.files_split_issues => {
            "These are filed as sub-issues, and listed below.".into()
        }
        Conclusion::Split { .. } => {
            format!(
                "To file these as sub-issues, run `agent-loop discuss {issue} --materialize-split-issues`."
            )
        }
        Conclusion::Answer { .. } => "A maintainer can act on this answer.".into(),
        Conclusion::NeedsHuman | Conclusion::Blocked | Conclusion::Deadlock => {
            format!(
                "{} {REOPEN}",
                round
                    .next_action()
                    .map_or_else(|| "A maintainer must decide.".into(), line)
            )
        }
    };
    format!("**Next:** {step}")
}

fn next_round(round: &DebateRound) -> String {
    let questions: Vec<&String> = round
        .analysis()
        .into_iter()
        .flat_map(|agenda| {
            agenda
                .disagreements
                .iter()
                .map(|dispute| &dispute.question)
                .chain(&agenda.research_questions)
        })
        .collect();
    let next = round.number + 1;
    if questions.is_empty() {
        format!("**Next:** in round {next}, each debater answers the others.")
    } else {
        format!("**Next:** round {next} takes up\n{}", bullets(&questions))
    }
}

/// The parts are cut as one text, so that together they keep to `most_bytes`.
fn in_full(answer: Option<&str>, position: &Position, most_bytes: usize) -> String {
    let labelled = |label: &str, text: &Option<String>| {
        text.as_ref().map(|text| format!("**{label}:** {text}"))
    };
    let mut points: Vec<String> = position
        .split_proposals()
        .iter()
        .map(|title| format!("Proposes: {title}"))
        .collect();
    points.extend(
        position
            .reservations()
            .iter()
            .map(|item| format!("{}: {}", item.status, item.text)),
    );
    points.extend(
        position
            .sourced_facts()
            .iter()
            .map(|sourced| format!("Source: {} ({})", sourced.fact, sourced.source)),
    );
    if let Stand::Answer { confidence, .. } = &position.stand {
        points.push(format!("Confidence: {confidence}"));
    }
    let parts = [
        answer.map(Into::into),
        Some(position.rationale.clone()),
        labelled("Rebuttal", &position.rebuttal),
        labelled("On the agenda", &position.framing_note),
        // These bullets use `*`, so that a `-` list at the end of the reasons stays a separate
        // list.
        Some(
            points
                .iter()
                .map(|point| format!("* {}\n", one_line(point)))
                .collect(),
        ),
    ];
    block(&paragraphs(parts.into_iter().flatten()), most_bytes)
}

fn line(text: &str) -> String {
    inert_line(&clip(text, LINE_BYTES))
}

fn block(text: &str, most_bytes: usize) -> String {
    inert_document(&clip(text, most_bytes))
}

fn section(heading: &str, entries: &[String]) -> String {
    if entries.is_empty() {
        String::new()
    } else {
        format!("**{heading}**\n{}", bullets(entries))
    }
}

fn bullets(entries: &[impl AsRef<str>]) -> String {
    let mut lines: Vec<String> = entries
        .iter()
        .take(MOST_ENTRIES)
        .map(|entry| format!("- {}", line(entry.as_ref())))
        .collect();
    if entries.len() > MOST_ENTRIES {
        lines.push(format!("- and {} more", entries.len() - MOST_ENTRIES));
    }
    lines.join("\n")
}

fn folded(label: &str, text: String) -> String {
    format!("<details><summary>{label}</summary>\n\n{text}\n\n</details>")
}

fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}
