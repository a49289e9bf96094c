//! A run's status as a comment: where it stands, who must act, and what is open. The comment holds no clock time and
//! no path, so the same state gives the same text.

mod context;
mod items;
mod next_step;

pub use self::context::ReceiptContext;
use super::Outcome;
use super::text::{ci_line, usage};
use crate::engine::StopReason;
use crate::text::{clip, count, inert_block, inert_line, list};

/// The outcome's message must have been made for a comment.
pub fn receipt(outcome: &Outcome, context: &ReceiptContext<'_>) -> String {
    let mut blocks = vec![
        heading(outcome, context),
        message(outcome, context),
        next_step::who_must_act(outcome, context),
    ];
    blocks.extend(items::sections(outcome, context));
    blocks.push(facts(outcome));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

pub fn receipt_states(receipt: &str, reason: StopReason) -> bool {
    let heading = receipt
        .lines()
        .find(|line| line.starts_with("### agent-loop"));
    heading.is_some_and(|heading| heading.ends_with(&format!("(`{}`)", reason.word())))
}

fn heading(outcome: &Outcome, context: &ReceiptContext<'_>) -> String {
    if context.is_running {
        return "### agent-loop: RUNNING".into();
    }
    let of_threads = outcome.threads.as_ref().and_then(|view| view.outcome);
    let reason = match (of_threads, outcome.stop_reason) {
        (Some(reason), _) => format!(" (`{reason}`)"),
        (None, Some(reason)) => format!(" (`{}`)", reason.word()),
        (None, None) => String::new(),
    };
    let state = if outcome.exit_code() == 0 {
        "DONE"
    } else {
        "STOPPED"
    };
    format!("### agent-loop: {state}{reason}")
}

fn message(outcome: &Outcome, context: &ReceiptContext<'_>) -> String {
    // These messages name files on the machine of the run.
    if outcome.error.is_some() {
        return "The run ended with an error, which its own output names.".into();
    }
    if outcome.request_dir.is_some() {
        return "The run waits for an answer from the session that started it.".into();
    }
    let text = match &outcome.question {
        Some(_) if !context.is_running => "A question must be answered first.",
        _ => &outcome.message,
    };
    inert_block(&clip(text, 2_000), "")
}

/// One line: the round, the checks and the cost.
fn facts(outcome: &Outcome) -> String {
    let mut facts = Vec::new();
    if outcome.round_number > 0 {
        let head = outcome.head_sha.short();
        facts.push(format!(
            "**Head:** `{head}`, round {}",
            outcome.round_number
        ));
    }
    if let Some(tests) = &outcome.tests {
        facts.push(format!("**Tests:** {}", tests.status));
    }
    if let Some(ci) = outcome.ci.as_ref().filter(|ci| ci.state != "none") {
        facts.push(format!("**CI:** {}", inert_line(&ci_line(ci))));
    }
    if let Some(view) = &outcome.threads {
        let states = view.thread_counts.iter();
        let states = list(states.map(|(state, number)| format!("{number} {state}")));
        facts.push(format!(
            "**Requests:** {} of {}",
            view.cycles_used, view.cycle_cap
        ));
        facts.push(format!("**Threads:** {states}"));
    }
    let totals = &outcome.usage.totals;
    if totals.call_count > 0 {
        let calls = count(totals.call_count as usize, "call");
        facts.push(format!("**Cost:** {calls}, {}", usage(totals)));
    }
    facts.join(" · ")
}
