//! What one review or comment of a bot amounts to. A text is a pass only if the bot's settings
//! recognise its wording.

use std::collections::BTreeSet;

use super::body::{Body, Prose, Remark};
use crate::engine::bots::Bot;
use crate::engine::coverage::{Bulk, bulk_by_name};
use crate::engine::judge::wording;
use crate::text::pattern;

/// What a text says beside its findings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextKind {
    /// The text says nothing of the code, like an empty review or an advertisement.
    Nothing,
    Busy,
    Quota,
    /// An error, or a review of only some files.
    NoAnswer,
    Pass,
    /// The text only announces threads, or introduces its own findings.
    Summary,
    /// The text objects in prose, perhaps beside the words of a pass.
    Objection,
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub kind: TextKind,
    pub remarks: Vec<Remark>,
}

impl Reading {
    /// `need_no_reading` are the changed files that a bot may leave out: lock, generated, binary and excluded ones.
    pub fn of(bot: &Bot, text: &str, need_no_reading: &BTreeSet<String>) -> Self {
        let Body { remarks, prose } = Body::read(bot, text);
        let all_prose = prose
            .iter()
            .map(|line| line.text.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        let pass = prose.iter().position(|line| bot.says_clean(&line.text));
        // A custom pattern may span lines, or match a mark in an HTML comment.
        let has_pass =
            pass.is_some() || bot.says_clean(&all_prose) || bot.says_clean(&html_comments(text));
        let kind = if bot.says_quota(text) {
            TextKind::Quota
        } else if bot.says_busy(text) {
            TextKind::Busy
        } else if reports_an_error(bot, &prose) || is_partial(text, need_no_reading) {
            TextKind::NoAnswer
        } else if bot.says_objection(&all_prose) || objects(&prose, pass) {
            TextKind::Objection
        } else if has_pass {
            TextKind::Pass
        } else if bot.says_summary(&all_prose) || !remarks.is_empty() {
            TextKind::Summary
        } else if text.trim().is_empty() || bot.says_nothing(text) {
            TextKind::Nothing
        } else {
            TextKind::Unknown
        };
        Self { kind, remarks }
    }
}

fn html_comments(text: &str) -> String {
    pattern!(r"(?m)^<!--.*-->")
        .find_iter(text)
        .map(|comment| comment.as_str())
        .collect()
}

/// Only the opening lines are read, since a description may use the same words about the code.
fn reports_an_error(bot: &Bot, prose: &[Prose]) -> bool {
    let error = pattern!(
        r"(?i)^[^.]{0,60}?(?-u:\b(?:(?:unable|not able|n't able|wasn't able|failed|could not|couldn't)(?: to)? (?:review|generate)|encountered an error|something went wrong|review (?:failed|skipped|timed out))\b)"
    );
    let describes = pattern!(r"(?i)^(?:this|the) (?:pull request|pr|change)");
    let mut opening = prose.iter().take(3).map(|line| line.text.replace('’', "'"));
    opening
        .any(|line| bot.says_failed(&line) || (error.is_match(&line) && !describes.is_match(&line)))
}

/// Whether the text says that the bot left out a file that needs reading.
fn is_partial(text: &str, need_no_reading: &BTreeSet<String>) -> bool {
    let tally = pattern!(
        r"(?i-u)reviewed[:* ]+(\d+)\**(?: out of | of |/)(?:the )?\**(\d+)\** (?:changed )?files"
    );
    let left_out = tally.captures(text).map_or(0, |found| {
        let number = |place: usize| found[place].parse::<usize>().unwrap_or(usize::MAX);
        number(2).saturating_sub(number(1))
    });
    let list = pattern!(
        r"(?is)files (?:not (?:reviewed|processed)|that couldn.t be reviewed|skipped[^<(\n]*(?:size|limit|error))[^<(\n]*\(([0-9]+)\)(.*?)(?:</details>|\z)"
    );
    let Some(list) = list.captures(text) else {
        // Without a list, only lock files can be assumed to be the files left out, since these bots
        // never read them.
        return left_out
            > need_no_reading
                .iter()
                .filter(|path| bulk_by_name(path) == Some(Bulk::Lock))
                .count();
    };
    let listed = pattern!(r"(?m)^[> ]*[*-] [*`]*([^*`\r\n]+)").captures_iter(&list[2]);
    let excused = listed
        .filter(|entry| need_no_reading.contains(entry[1].trim()))
        .count();
    excused < left_out.max(list[1].parse().unwrap_or(usize::MAX))
}

/// Whether the prose objects to the change. `pass` is the line that has the words of a pass. Lists,
/// tables and folded text mostly describe the change, so only plainer objections count there.
fn objects(prose: &[Prose], pass: Option<usize>) -> bool {
    for (place, line) in prose.iter().enumerate() {
        let is_entry = pattern!(r"^(?:[-*] |[0-9]+\. |\|)").is_match(&line.text);
        let objection = match pass {
            _ if line.is_folded => wording::refusal_in(&line.text),
            Some(pass) if pass == place || !is_entry => wording::reservation_in(&line.text),
            _ => wording::refusal_in(&line.text).or_else(|| wording::defect_in(&line.text)),
        };
        if objection.is_some() {
            return true;
        }
    }
    false
}
