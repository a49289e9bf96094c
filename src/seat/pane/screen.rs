//! Tells from a pane's screen what a paste, and Enter, would do there.

use super::engine::Engine;
use crate::process::tmux::Pane;
use crate::text::{clip, one_line, pattern, printable};

const SHELLS: &[&str] = &[
    "sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "pwsh",
    "xonsh", "elvish", "busybox",
];
const PROMPT_SIGNS: [char; 3] = ['❯', '›', '>'];
/// Where the cursor is in an empty input box, after the prompt sign and a blank.
const FIRST_COLUMN: usize = 2;
/// How many of the last rows can belong to a dialog or a status line.
const BOTTOM_ROWS: usize = 7;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Screen {
    /// The input box is empty.
    Ready,
    /// The input box is empty, and the agent is at work.
    Busy,
    /// The input box holds this text.
    Draft(String),
    Shell,
    /// A menu or a question, of which this is a line.
    Dialog(String),
    Limit(String),
    /// The program draws a screen, and shows no input box.
    Unknown,
}

/// A program that draws its own screen must show an input box. A program that only reads lines is
/// ready unless it is asking a question.
pub(super) fn read(pane: &Pane, coloured: &str) -> Screen {
    let text = printable(coloured);
    let rows: Vec<&str> = text.lines().collect();
    if SHELLS.contains(&pane.command.trim_start_matches('-')) {
        return Screen::Shell;
    }
    let bottom: Vec<&str> = rows
        .iter()
        .rev()
        .filter(|row| !row.trim().is_empty())
        .take(BOTTOM_ROWS)
        .copied()
        .collect();
    let Some((first, end)) = input_box(pane, &rows) else {
        let at_cursor = rows.get(pane.cursor_row).map_or("", |row| row.trim_end());
        return match limit(&bottom).or_else(|| dialog(&bottom)) {
            Some(obstacle) => obstacle,
            None if pane.is_full_screen || !pane.shows_cursor || frame(pane, &rows).is_some() => {
                Screen::Unknown
            }
            None if at_cursor.ends_with(['$', '#', '%'])
                && pane.cursor_column == at_cursor.chars().count() + 1 =>
            {
                Screen::Shell
            }
            None => Screen::Ready,
        };
    };
    let is_empty = pane.cursor_row == first
        && pane.cursor_column == FIRST_COLUMN
        && end == first + 1
        && coloured.lines().nth(first).is_none_or(is_placeholder);
    let status = rows[..first]
        .iter()
        .rev()
        .filter(|row| !row.trim().is_empty())
        .take(3);
    let is_busy = rows[end..]
        .iter()
        .any(|row| row.contains("esc to interrupt"))
        || status
            .into_iter()
            .any(|row| pattern!(r"\([0-9][^()]*esc to interrupt[^()]*\)").is_match(row));
    // Above the box is the conversation, which may speak of anything.
    match limit(&rows[end..]).or_else(|| dialog(&rows[end..])) {
        Some(obstacle) => obstacle,
        None if !is_empty => Screen::Draft(
            rows[first..end]
                .iter()
                .map(|row| row.trim())
                .collect::<Vec<_>>()
                .join(" "),
        ),
        None if is_busy => Screen::Busy,
        None => Screen::Ready,
    }
}

/// What follows the prompt sign is nothing, or the hint of an empty box, which is faint or grey unless colours are off.
fn is_placeholder(row: &str) -> bool {
    let typed = row.split_once(PROMPT_SIGNS).map_or("", |(_, rest)| rest);
    let plain = printable(typed);
    plain.trim().is_empty()
        || Engine::all().any(|engine| plain.trim().starts_with(engine.support.placeholder))
        || pattern!(r"\x1b\[(?:0;)?(?:2|90|38;5;24[0-9])m[^\x1b\s]").is_match(typed)
}

/// The rows between the two rules that the cursor is between.
fn frame(pane: &Pane, rows: &[&str]) -> Option<(usize, usize)> {
    let is_rule = |row: &&str| row.starts_with("──────────");
    let (above, below) = rows.split_at_checked(pane.cursor_row)?;
    Some((
        above.iter().rposition(is_rule)? + 1,
        pane.cursor_row + below.iter().position(is_rule).filter(|rows| *rows > 0)?,
    ))
}

/// The rows of the input box, if the cursor is in one.
fn input_box(pane: &Pane, rows: &[&str]) -> Option<(usize, usize)> {
    let is_prompt =
        |row: &str| row.starts_with(PROMPT_SIGNS) && !pattern!(r"^.\s*[0-9]+\. ").is_match(row);
    match frame(pane, rows) {
        Some((first, end)) if is_prompt(rows[first]) => Some((first, end)),
        // Some versions of codex draw no frame. Its menus hide the cursor.
        _ => {
            let first = rows[..=pane.cursor_row.min(rows.len().checked_sub(1)?)]
                .iter()
                .rposition(|row| !row.starts_with("  "))?;
            (pane.shows_cursor && rows[first].starts_with('›') && is_prompt(rows[first]))
                .then_some((first, (pane.cursor_row + 1).min(rows.len())))
        }
    }
}

fn limit(rows: &[&str]) -> Option<Screen> {
    let banner = pattern!(
        r"(?i-u:(usage|rate|weekly|session|hour) limit (reached|exceeded)|hit your [a-z0-9 -]*limit)"
    );
    rows.iter()
        .find(|row| banner.is_match(row))
        .map(|row| Screen::Limit(in_short(row)))
}

fn dialog(rows: &[&str]) -> Option<Screen> {
    let question = pattern!(
        r"(?i-u:do you (want|trust)|would you like|trust this|[(\[]y/n[)\]]|(password|passphrase)[ -~]*:$)"
    );
    let menu = pattern!(
        r"^[\s│]*[❯›>]\s*[0-9]+\. |(?i-u:enter (to )?(confirm|continue|select)|press enter|esc to cancel)"
    );
    let line = rows
        .iter()
        .rfind(|row| question.is_match(row))
        .or_else(|| rows.iter().rfind(|row| menu.is_match(row)));
    line.map(|row| {
        Screen::Dialog(in_short(
            rows.iter()
                .find(|row| row.trim_end().ends_with('?'))
                .unwrap_or(row),
        ))
    })
}

fn in_short(row: &str) -> String {
    clip(&one_line(row), 120)
}
