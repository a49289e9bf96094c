//! `/agent-loop` commands, with which a person rules in a comment on GitHub.

use std::num::NonZeroU32;

use crate::engine::{Choice, ItemId, State, SubjectKind};
use crate::text::{clip, pattern};

const REASON_BYTES: usize = 4_000;
/// What the help writes where the person's own words belong.
const PLACEHOLDERS: [&str; 2] = ["REASON", "NOTE"];

/// A comment that opens with our name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// The choice, and the person's words for it.
    pub ruling: Result<(Choice, String), Mistake>,
    /// The comment has further commands, which do not count.
    pub has_more: bool,
}

/// Why a command is no ruling.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mistake {
    UnknownCommand,
    NoItem,
    NoReason,
    NoNumberOfRounds,
    NoNote,
    NothingReviewed,
    NotAPlan,
    NoSuchItem(ItemId),
    /// Only a passing check closes the item.
    NeedsProof(ItemId),
}

/// Whether a comment opens with our name, however that is spelt. Four blanks or a tab would start a code block.
pub fn opens(body: &str) -> bool {
    pattern!(r"^\x{feff}?(?:[ \t]*\r?\n)* {0,3}(?i-u:/agent[-_ ]?loop)(?:[\s:]|$)").is_match(body)
}

pub fn read(body: &str) -> Option<Command> {
    if !opens(body) {
        return None;
    }
    let body = body.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = body.trim().lines();
    let first = lines.next().unwrap_or_default();
    let own: Vec<&str> = lines.clone().take_while(|line| !opens(line)).collect();
    Some(Command {
        has_more: own.len() < lines.count(),
        ruling: parse(&format!("{first}\n{}", own.join("\n"))),
    })
}

fn parse(text: &str) -> Result<(Choice, String), Mistake> {
    let (name, rest) = split_word(text);
    if !name.eq_ignore_ascii_case("/agent-loop") {
        return Err(Mistake::UnknownCommand);
    }
    let (verb, rest) = split_word(rest);
    let (argument, words) = split_word(rest);
    match verb.to_lowercase().as_str() {
        "dismiss" => {
            let choice = Choice::Dismiss(item(argument)?);
            if pattern!(r"(?i)^((and|item-|#|,|[0-9]+)\s*)+$").is_match(words.trim()) {
                return Err(Mistake::NoItem);
            }
            Ok((choice, own_words(words).ok_or(Mistake::NoReason)?))
        }
        "uphold" => {
            let choice = Choice::Uphold(item(argument)?);
            Ok((choice, own_words(words).unwrap_or_default()))
        }
        "extend" => {
            let rounds: NonZeroU32 = argument.parse().map_err(|_| Mistake::NoNumberOfRounds)?;
            let choice = Choice::Extend(rounds.get());
            Ok((choice, own_words(words).unwrap_or_default()))
        }
        "revise" => Ok((Choice::Revise, own_words(rest).ok_or(Mistake::NoNote)?)),
        _ => Err(Mistake::UnknownCommand),
    }
}

/// The first word without the punctuation after it, and what follows.
fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.trim_end_matches([':', ',', '.']), rest)
}

/// `4`, `#4` and `item-4` are one item.
fn item(word: &str) -> Result<ItemId, Mistake> {
    let word = word
        .trim_matches('`')
        .trim_start_matches('#')
        .to_lowercase();
    match word.parse() {
        Ok(number) => Ok(ItemId::numbered(number)),
        Err(_) if word.starts_with("item-") => Ok(ItemId::new(word)),
        Err(_) => Err(Mistake::NoItem),
    }
}

/// What the person wrote, without hidden comments, quotes and the trailer of a reply by email. `None` if they wrote
/// nothing, or only copied the help.
fn own_words(text: &str) -> Option<String> {
    let not_theirs = pattern!(
        r"(?m)<!--(?s:.*?)(-->|\z)|^On (?s:.{0,200}?)wrote:$(?s:.*)|^(-- ?$|Sent from my )(?s:.*)"
    );
    let text = not_theirs.replace_all(text, "");
    let text = text.trim();
    let is_their_line =
        |line: &str| !line.trim_start().starts_with('>') && line.contains(char::is_alphabetic);
    let is_copied = PLACEHOLDERS.contains(&text)
        || text.starts_with("REASON closes")
        || text.starts_with("NOTE sends");
    (text.lines().any(is_their_line) && !is_copied).then(|| clip(text, REASON_BYTES))
}

/// The choice with its item under the id that the ledger shows. `state` is the ledger as it was when the comment
/// was posted, so that no ruling falls on an item that its author cannot have seen.
pub fn check(choice: &Choice, state: &State, kind: SubjectKind) -> Result<Choice, Mistake> {
    if *choice == Choice::Revise && kind != SubjectKind::Plan {
        return Err(Mistake::NotAPlan);
    }
    if state.rounds.is_empty() {
        return Err(Mistake::NothingReviewed);
    }
    let Some(id) = choice.item() else {
        return Ok(choice.clone());
    };
    let item = state.item(id).ok_or(Mistake::NoSuchItem(id.clone()))?;
    if matches!(choice, Choice::Dismiss(_)) && !item.may_be_dismissed() {
        return Err(Mistake::NeedsProof(item.id.clone()));
    }
    Ok(choice.about(item.id.clone()).unwrap_or(choice.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ruling(body: &str) -> Result<(Choice, String), Mistake> {
        read(body).unwrap().ruling
    }

    #[test]
    fn a_dismissal_is_read_however_it_is_typed() {
        for body in [
            "/agent-loop dismiss 4 It is checked above.",
            "\r\n  /Agent-Loop Dismiss #4: It is checked above.\r\n",
            "\u{feff}/agent-loop\u{a0}dismiss  item-4\nIt is checked above.",
            "/agent-loop: dismiss `item-4`, It is checked above.",
        ] {
            let wanted = (
                Choice::Dismiss(ItemId::numbered(4)),
                "It is checked above.".to_owned(),
            );
            assert_eq!(ruling(body), Ok(wanted), "{body}");
        }
    }

    #[test]
    fn a_command_that_does_not_open_the_comment_is_none() {
        for body in [
            "> /agent-loop dismiss 4 wrong",
            "`/agent-loop dismiss 4 wrong`",
            "```\n/agent-loop dismiss 4 wrong\n```",
            "    /agent-loop dismiss 4 wrong",
            "\n\t/agent-loop dismiss 4 wrong",
            "Type this:\n/agent-loop dismiss 4 wrong",
            "<!-- /agent-loop dismiss 4 wrong -->",
            "/agent-loop/src/main.rs is the file",
        ] {
            assert_eq!(read(body), None, "{body}");
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (body, mistake) in [
            ("/agent-loop", Mistake::UnknownCommand),
            ("/agentloop dismiss 4 wrong", Mistake::UnknownCommand),
            ("/agent-loop dimiss 4 wrong", Mistake::UnknownCommand),
            ("/agent-loop dismiss wrong", Mistake::NoItem),
            ("/agent-loop dismiss 4,5 wrong", Mistake::NoItem),
            ("/agent-loop dismiss 4", Mistake::NoReason),
            ("/agent-loop dismiss 4 REASON", Mistake::NoReason),
            ("/agent-loop extend 0", Mistake::NoNumberOfRounds),
            ("/agent-loop extend two", Mistake::NoNumberOfRounds),
            ("/agent-loop revise", Mistake::NoNote),
        ] {
            assert_eq!(ruling(body), Err(mistake), "{body}");
        }
    }

    #[test]
    fn a_second_command_is_not_taken_for_the_reason() {
        let command = read("/agent-loop uphold 4\n/agent-loop dismiss 5 wrong").unwrap();
        let wanted = Command {
            ruling: Ok((Choice::Uphold(ItemId::numbered(4)), String::new())),
            has_more: true,
        };
        assert_eq!(command, wanted);
    }
}
