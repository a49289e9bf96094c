//! Asks the person at the terminal for a ruling.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader, Lines};

use crate::engine::{Choice, ItemId};
use crate::report::{self, Outcome};

/// A run that nobody is watching after all must still end.
const PATIENCE: Duration = Duration::from_secs(600);

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// The choice and its reason; `None` leaves it for `decide`.
pub async fn ruling(outcome: &Outcome, item: &ItemId) -> Option<(Choice, String)> {
    let _ = write!(anstream::stderr(), "\n{}", report::question(outcome));
    converse(&mut BufReader::new(tokio::io::stdin()).lines(), item).await
}

async fn converse(input: &mut Lines<impl AsyncBufRead + Unpin>, item: &ItemId) -> Option<(Choice, String)> {
    let mut answer = async |question: String| {
        let _ = write!(std::io::stderr(), "{question} ");
        let line = tokio::time::timeout(PATIENCE, input.next_line()).await.ok()?.ok()??;
        Some(line.trim().to_owned())
    };
    loop {
        match answer(format!("{item}: [u]phold, [d]ismiss, or decide [l]ater?")).await?.to_lowercase().as_str() {
            "u" | "uphold" => return Some((Choice::Uphold(item.clone()), String::new())),
            "d" | "dismiss" => match answer("Why is it not a problem?".into()).await? {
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
    async fn a_dismissal_needs_a_reason() {
        let item = ItemId::numbered(1);
        let answer = converse(&mut b"what\nd\n\nD\nBy design\n".as_slice().lines(), &item).await;
        assert_eq!(answer, Some((Choice::Dismiss(item), "By design".into())));
    }

    #[tokio::test(start_paused = true)]
    async fn ten_silent_minutes_leave_it_undecided() {
        let ((_keyboard, input), start) = (tokio::io::duplex(8), tokio::time::Instant::now());
        assert_eq!(converse(&mut BufReader::new(input).lines(), &ItemId::numbered(1)).await, None);
        assert_eq!(start.elapsed().as_secs(), 600);
    }
}
