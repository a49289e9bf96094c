//! What `show` prints: findings in full, one item's history, the fixes and the calls.

use std::path::PathBuf;

use serde::Serialize;

use super::style::{BOLD, DIM, INDENT, paint};
use super::text::{PLAIN, described, last_lines, paragraphs, section, wrapped};
use super::views::ItemView;
use super::wrapping::fit_stdout;
use super::{Excerpt, FileView, Outcome};
use crate::engine::{HeadStatus, Item, ItemId, SeatName, Sha, Status};
use crate::git::DiffColours;
use crate::text::{one_line, printable};

#[derive(Serialize)]
pub struct ItemDetail {
    #[serde(flatten)]
    item: ItemView,
    status: &'static str,
    /// The code as its reviewer saw it.
    code: Option<Excerpt>,
    history: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    round: u32,
    by: String,
    action: String,
    note: String,
}

#[derive(Serialize)]
pub struct FixDetail {
    /// The round whose findings the fix answers.
    pub round: u32,
    pub coder: SeatName,
    pub summary: String,
    pub items: Vec<ItemId>,
    /// Null for a fix that came as edits.
    pub commit: Option<Sha>,
    pub files: Vec<FileView>,
    pub patch: String,
}

#[derive(Serialize)]
pub struct CallLog {
    /// The round, the seat and the role.
    pub name: String,
    pub round: Option<u32>,
    pub dir: PathBuf,
    pub prompt: String,
    /// Null if the call failed.
    pub reply: Option<String>,
}

impl ItemDetail {
    pub fn new(item: &Item, head_status: &HeadStatus<'_>, code: Option<Excerpt>) -> Self {
        Self {
            item: ItemView::new(item, head_status),
            status: match head_status.status(item) {
                Status::Open => "open",
                Status::FollowUp(_) => "follow_up",
                Status::Resolved => "resolved",
                Status::Dismissed => "dismissed",
                Status::LeftToRequester => "left_to_requester",
            },
            code,
            history: history(item, head_status),
        }
    }
}

fn history(item: &Item, head_status: &HeadStatus<'_>) -> Vec<Step> {
    let step = |position: usize, by: &dyn ToString, action: &dyn ToString, note: &str| Step {
        round: head_status
            .state
            .rounds
            .get(position)
            .map_or(0, |round| round.number),
        by: by.to_string(),
        action: action.to_string(),
        note: note.to_owned(),
    };
    let mut steps = Vec::new();
    for (position, round) in head_status.state.rounds.iter().enumerate() {
        if let Some(fix) = &round.fix {
            for (_, answer) in item
                .answers
                .iter()
                .filter(|(opened, _)| *opened == position)
            {
                // The coder answers in the round before the one that its answer opens.
                let answered = position.saturating_sub(1);
                steps.push(step(
                    answered,
                    &fix.response.call.seat,
                    &answer.stance,
                    &answer.note,
                ));
            }
        }
        for report in item
            .reports()
            .iter()
            .filter(|report| report.round == position)
        {
            steps.push(step(position, &report.by, &"raised", &report.finding.title));
        }
        for ruled in item.rulings.iter().filter(|ruled| ruled.round == position) {
            steps.push(step(
                position,
                &ruled.by,
                &ruled.ruling.disposition,
                &ruled.ruling.note,
            ));
        }
        for (_, result) in item
            .checks
            .iter()
            .filter(|(checked, _)| *checked == position)
        {
            steps.push(step(
                position,
                &"The check",
                &result.summary(),
                &result.command,
            ));
        }
        for decision in &round.decisions {
            if decision.choice.item() == Some(&item.id) {
                steps.push(step(
                    position,
                    &decision.by,
                    &decision.choice,
                    &decision.reason,
                ));
            }
        }
    }
    steps
}

fn in_full(item: &ItemView) -> Vec<String> {
    described(item, |text| wrapped(PLAIN, text))
}

pub fn findings(outcome: &Outcome) -> String {
    let groups = [
        ("Open", &outcome.blocking_items),
        ("Follow-ups, not blocking", &outcome.follow_ups),
        ("Fixed", &outcome.resolved_items),
        ("Dismissed", &outcome.dismissed_items),
    ];
    let mut sections = vec![vec![paint(BOLD, &outcome.target)]];
    sections.extend(groups.map(|(heading, items)| section(heading, items, in_full)));
    if groups.iter().all(|(_, items)| items.is_empty()) {
        sections.push(vec!["There are no findings.".into()]);
    }
    sections.push(last_lines(outcome));
    paragraphs(sections)
}

pub fn item(detail: &ItemDetail) -> String {
    let status = detail.status.replace('_', "-");
    let heading = paint(BOLD, format!("{} is {status}", detail.item.item_id));
    let code = match (&detail.code, &detail.item.quote) {
        (Some(excerpt), _) => numbered_lines(excerpt),
        (None, Some(quote)) => quote
            .lines()
            .map(|line| format!("{INDENT}{}", printable(line)))
            .collect(),
        (None, None) => Vec::new(),
    };
    let line = |step: &Step| {
        let Step {
            round,
            by,
            action,
            note,
        } = step;
        let text = format!("  Round {round}  {by}: {action}. {}", one_line(note));
        fit_stdout(printable(&text).trim_end(), INDENT.len())
    };
    paragraphs(vec![
        [vec![heading], in_full(&detail.item)].concat(),
        super::style::section("Code, as it was reviewed", code),
        super::style::section("History", detail.history.iter().map(line).collect()),
    ])
}

fn numbered_lines(excerpt: &Excerpt) -> Vec<String> {
    let line = |(number, text): (u32, &String)| {
        if (excerpt.from..=excerpt.to).contains(&number) {
            paint(BOLD, format!("  > {number:>5}  {text}").trim_end())
        } else {
            paint(DIM, format!("    {number:>5}  {text}").trim_end())
        }
    };
    (excerpt.first_line..)
        .zip(&excerpt.lines)
        .map(line)
        .collect()
}

/// `is_for_eyes` drops control characters. Without it, the text is a patch that `git apply` takes.
pub fn fixes(fixes: &[FixDetail], colours: Option<&DiffColours>, is_for_eyes: bool) -> String {
    let mut parts = Vec::new();
    for fix in fixes {
        let commit = fix
            .commit
            .as_ref()
            .map(|commit| format!(", in {}", commit.short()));
        let heading = format!(
            "Round {}: {}'s fix{}",
            fix.round,
            fix.coder,
            commit.unwrap_or_default()
        );
        let summary = fit_stdout(&format!("    {}", printable(&one_line(&fix.summary))), 4);
        let patch = if is_for_eyes {
            printable(&fix.patch)
        } else {
            fix.patch.clone()
        };
        parts.push(match colours {
            Some(colours) => format!(
                "{}\n{summary}\n\n{}",
                paint(BOLD, heading),
                coloured(&patch, colours)
            ),
            None => format!("{}\n{summary}\n\n{patch}", printable(&heading)),
        });
    }
    parts.join("\n")
}

fn coloured(patch: &str, colours: &DiffColours) -> String {
    let mut text = String::new();
    let mut is_in_header = false;
    for line in patch.lines() {
        is_in_header = line.starts_with("diff --git ") || (is_in_header && !line.starts_with("@@"));
        let colour = match line.chars().next() {
            _ if is_in_header => Some(&colours.header),
            Some('@') => Some(&colours.hunk),
            Some('-') => Some(&colours.removed),
            Some('+') => Some(&colours.added),
            _ => None,
        };
        text += &match colour {
            Some(colour) => format!("{colour}{line}{}\n", anstyle::Reset),
            None => format!("{line}\n"),
        };
    }
    text
}

pub fn logs(calls: &[CallLog]) -> String {
    let mut sections = Vec::new();
    for call in calls {
        let reply = call
            .reply
            .as_deref()
            .unwrap_or("There is none; the folder has what the agent printed.");
        for (part, text) in [("prompt", call.prompt.as_str()), ("reply", reply)] {
            sections.push(vec![
                paint(BOLD, format!("==> {}: {part}", call.name)),
                paint(DIM, call.dir.display()),
                printable(text.trim_end()),
            ]);
        }
    }
    paragraphs(sections)
}
