//! The `[loop]` lines: one at each phase, and a receipt for each cycle.

use crate::engine::{CheckPart, Event, Facts, HeadStatus, Item, Policy, Severity, Sha, Stance};
use crate::text::{clip, count, list};

/// A longer list would scroll the rest of the receipt away. The result lists every finding.
const MOST_LISTED: usize = 30;

/// Where the loop is: this invocation's cycle, and how much of the pull request's cap is spent.
#[derive(Debug, Clone)]
pub struct Phase(String);

/// `None` where no bot is seated.
pub fn phase(facts: &Facts, policy: &Policy) -> Option<Phase> {
    let (bot_status, rules) = facts.bots.as_ref().zip(policy.bots.as_ref())?;
    Some(Phase(format!(
        "cycle {}, {}/{} requests spent",
        facts.rounds_run + 1,
        bot_status.counted_heads.len(),
        rules.cap
    )))
}

impl Phase {
    pub fn say(&self, text: &str) -> Event {
        Event::Phase(format!("{}: {text}", self.0))
    }
}

/// "4 findings (high: 1, medium: 3)".
pub fn by_severity(items: &[&Item]) -> String {
    let number = |severity: Severity| {
        (
            severity,
            items
                .iter()
                .filter(|item| item.severity() == severity)
                .count(),
        )
    };
    let numbers = [
        Severity::Critical,
        Severity::High,
        Severity::Medium,
        Severity::Low,
    ]
    .map(number);
    let parts = numbers
        .iter()
        .filter(|(_, number)| *number > 0)
        .map(|(severity, number)| format!("{severity}: {number}"));
    format!("{} ({})", count(items.len(), "finding"), list(parts))
}

/// The receipt for the fix that opened the subject's round.
pub fn cycle_receipt(head_status: &HeadStatus<'_>) -> Option<String> {
    let fix = head_status.round?.fix.as_ref()?;
    let commit = &fix.commits.as_ref()?.to;
    let answers = &fix.response.answers;
    let items: Vec<&Item> = if answers.is_empty() {
        head_status.items_to_rule_on()
    } else {
        answers
            .iter()
            .filter_map(|answer| head_status.state.item(&answer.item))
            .collect()
    };
    let fixed = answers
        .iter()
        .filter(|answer| answer.stance == Stance::Addressed)
        .count();
    let claim = if answers.is_empty() {
        String::new()
    } else {
        format!(", which answers {fixed} of {}", answers.len())
    };
    let headline = format!(
        "Pushed {}{claim}; awaiting the review's confirmation",
        commit.short()
    );
    Some(format!(
        "Cycle receipt\n  {headline}\n{}",
        findings(&items, head_status.position.saturating_sub(1))
    ))
}

/// The receipt for a commit that the host has yet to push.
pub fn host_receipt(
    head_status: &HeadStatus<'_>,
    items: &[&Item],
    commit: &Sha,
    checks: &[CheckPart],
    risks: &[String],
) -> String {
    let mut lines = vec![
        "[loop] Cycle receipt".into(),
        format!(
            "  Fixed locally in {}; awaiting the push and the review's confirmation",
            commit.short()
        ),
    ];
    let check = |part: &CheckPart| {
        format!(
            "{}{} {}",
            if part.required { "" } else { "optional " },
            part.name,
            part.status
        )
    };
    lines.push(format!(
        "  Verification: {}",
        if checks.is_empty() {
            "skipped".into()
        } else {
            list(checks.iter().map(check))
        }
    ));
    lines.push(findings(items, head_status.position));
    lines.extend(risks.iter().map(|risk| format!("  Semantic risk: {risk}")));
    lines.join("\n")
}

fn findings(items: &[&Item], round: usize) -> String {
    let is_carried = |item: &Item| item.raised_in() < round;
    let line = |item: &&Item| {
        let place = item
            .finding()
            .location()
            .unwrap_or_else(|| clip(&item.finding().title, 60));
        let url = item
            .postings()
            .last()
            .map(|posting| format!(" {}", posting.url))
            .unwrap_or_default();
        format!(
            "\n    {place} [{}]{url}{}",
            item.severity(),
            if is_carried(item) {
                " · carried over"
            } else {
                ""
            }
        )
    };
    let carried = items.iter().filter(|item| is_carried(item)).count();
    let mut lines: String = items.iter().take(MOST_LISTED).map(line).collect();
    if items.len() > MOST_LISTED {
        lines += &format!("\n    and {} more", items.len() - MOST_LISTED);
    }
    format!(
        "  Findings ({}): {} new, {carried} carried over{lines}",
        items.len(),
        items.len() - carried
    )
}
