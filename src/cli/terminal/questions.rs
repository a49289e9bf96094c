//! Asks the person at the terminal for a ruling, a pick, an answer or a confirmation.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

use crate::engine::{Choice, ItemId, Pick};
use crate::report;
use crate::report::{Outcome, StopReason};
use crate::text::printable;
use crate::workflow::drive::attendant::{Confirmation, Decision, Picked, Reason};

/// A run that nobody is watching after all must still end.
const PATIENCE: Duration = Duration::from_secs(600);

const OPTIONAL_REASON: &str = "Why is it not a problem? (Enter skips this)";

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// A line that was read ahead must not be lost between two questions.
static INPUT: LazyLock<Mutex<Lines<BufReader<Stdin>>>> =
    LazyLock::new(|| Mutex::new(BufReader::new(tokio::io::stdin()).lines()));

pub async fn ruling(outcome: &Outcome, item: &ItemId, reason: Reason) -> Option<Decision> {
    let _ = write!(anstream::stderr(), "\n{}", report::question(outcome));
    let input = &mut *INPUT.lock().await;
    let mut open = outcome.blocking_items.iter();
    if open.any(|open| open.item_id == *item && open.needs_proof) {
        let answer = line(input, &format!("{item}: [u]phold, or decide [l]ater?")).await?;
        let upholds = matches!(answer.to_lowercase().as_str(), "u" | "uphold");
        return upholds.then(|| (Choice::Uphold(item.clone()), String::new()));
    }
    read_ruling(input, item, reason).await
}

/// Only local runs pick, so a dismissal needs no reason.
pub async fn pick(outcome: &Outcome, id: &ItemId) -> Option<Picked> {
    let item = outcome
        .blocking_items
        .iter()
        .find(|open| open.item_id == *id)?;
    let _ = write!(anstream::stderr(), "\n{}", report::item_in_question(item));
    let input = &mut *INPUT.lock().await;
    let dismiss = if item.needs_proof { "" } else { ", [d]ismiss" };
    let question = format!("{id}: [f]ix{dismiss}, [l]eave, or [q]uit?");
    loop {
        match line(input, &question).await?.to_lowercase().as_str() {
            "f" | "fix" => return Some(Picked::Keep(Pick::Fix)),
            "l" | "leave" => return Some(Picked::Keep(Pick::Leave)),
            "d" | "dismiss" if !item.needs_proof => {
                let reason = line(input, OPTIONAL_REASON).await?;
                return Some(Picked::Dismiss((Choice::Dismiss(id.clone()), reason)));
            }
            "q" | "quit" => return None,
            _ => {}
        }
    }
}

pub async fn answer(outcome: &Outcome) -> Option<Decision> {
    let _ = writeln!(
        anstream::stderr(),
        "\n{}",
        printable(outcome.question.as_deref()?)
    );
    let text = line(
        &mut *INPUT.lock().await,
        "Your answer, or nothing to answer later:",
    )
    .await?;
    (!text.is_empty()).then_some((Choice::Answer, text))
}

/// Asks whether the plan or the result of `work` is accepted.
pub async fn confirmation(outcome: &Outcome) -> Option<Confirmation> {
    let shown = Outcome {
        next_command: None,
        ..outcome.clone()
    };
    let _ = write!(anstream::stderr(), "\n{}", report::timeline(&shown));
    let input = &mut *INPUT.lock().await;
    let at_limit = outcome.stop_reason == Some(StopReason::RoundLimit);
    let alternative = if at_limit {
        "allow one [m]ore round"
    } else {
        "[r]evise"
    };
    let question = format!("[c]onfirm, {alternative}, or decide [l]ater?");
    loop {
        match line(input, &question).await?.to_lowercase().as_str() {
            "c" | "confirm" => return Some(Confirmation::Confirm),
            "m" | "more" if at_limit => {
                return Some(Confirmation::Other((Choice::Extend(1), String::new())));
            }
            "r" | "revise" => {
                let note = line(input, "What should change?").await?;
                if !note.is_empty() {
                    return Some(Confirmation::Other((Choice::Revise, note)));
                }
            }
            "l" | "later" | "q" => return None,
            _ => {}
        }
    }
}

async fn line(input: &mut Lines<impl AsyncBufRead + Unpin>, question: &str) -> Option<String> {
    let _ = write!(std::io::stderr(), "{question} ");
    let line = tokio::time::timeout(PATIENCE, input.next_line())
        .await
        .ok()?
        .ok()??;
    Some(line.trim().to_owned())
}

async fn read_ruling(
    input: &mut Lines<impl AsyncBufRead + Unpin>,
    item: &ItemId,
    reason: Reason,
) -> Option<Decision> {
    let question = format!("{item}: [u]phold, [d]ismiss, or decide [l]ater?");
    loop {
        match line(input, &question).await?.to_lowercase().as_str() {
            "u" | "uphold" => return Some((Choice::Uphold(item.clone()), String::new())),
            "d" | "dismiss" if reason == Reason::Optional => {
                return Some((
                    Choice::Dismiss(item.clone()),
                    line(input, OPTIONAL_REASON).await?,
                ));
            }
            "d" | "dismiss" => match line(input, "Why is it not a problem?").await? {
                reason if reason.is_empty() => {}
                reason => return Some((Choice::Dismiss(item.clone()), reason)),
            },
            "l" | "later" | "q" => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_dismissal_needs_a_reason_only_where_one_is_required() {
        let item = ItemId::numbered(1);
        for (reason, given) in [(Reason::Required, "By design"), (Reason::Optional, "")] {
            let typed = b"what\nd\n\nD\nBy design\n".as_slice();
            let answer = read_ruling(&mut typed.lines(), &item, reason).await;
            assert_eq!(answer, Some((Choice::Dismiss(item.clone()), given.into())));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn ten_silent_minutes_leave_it_undecided() {
        let (_keyboard, input) = tokio::io::duplex(8);
        let start = tokio::time::Instant::now();
        assert_eq!(
            read_ruling(
                &mut BufReader::new(input).lines(),
                &ItemId::numbered(1),
                Reason::Required
            )
            .await,
            None
        );
        assert_eq!(start.elapsed().as_secs(), 600);
    }
}
