//! Breaks lines between words. Off a terminal a line stays whole, for whoever searches the output.

use terminal_size::{Width, terminal_size_of};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use crate::text::pattern;

/// Prose is no wider than this, however wide the terminal is.
const MOST_COLUMNS: usize = 100;
/// Below this, wrapping makes text harder to read.
const LEAST_COLUMNS: usize = 40;
/// Stands for a blank at which no line may break.
const FIXED_BLANK: &str = "\u{a0}";

fn columns(stream: impl std::os::fd::AsFd) -> Option<usize> {
    let (Width(columns), _) = terminal_size_of(stream)?;
    Some(usize::from(columns).max(LEAST_COLUMNS))
}

/// The width of the paragraphs that agents write, on a terminal or off it.
pub(super) fn prose_width() -> usize {
    columns(std::io::stdout()).map_or(MOST_COLUMNS, |columns| columns.min(MOST_COLUMNS))
}

/// A path or a flag is never split.
pub(super) fn between_words<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
}

/// What does not fit a line of the terminal goes on after `indent` blanks.
pub fn fit_stdout(text: &str, indent: usize) -> String {
    fit(text, indent, columns(std::io::stdout()))
}

pub fn fit_stderr(text: &str, indent: usize) -> String {
    fit(text, indent, columns(std::io::stderr()))
}

fn fit(text: &str, indent: usize, columns: Option<usize>) -> String {
    let Some(columns) = columns else {
        return text.to_owned();
    };
    // A command with a line break in it could not be copied.
    let command = pattern!(r"(?m)`[^`\n]*`|: (agent-loop|git|gh) .*$");
    let protected = command.replace_all(text, |found: &regex::Captures<'_>| {
        found[0]
            .replace(' ', FIXED_BLANK)
            .replacen(&format!(":{FIXED_BLANK}"), ": ", 1)
    });
    let blanks = " ".repeat(indent);
    let options = between_words(columns).subsequent_indent(&blanks);
    let fit_line = |line: &str| {
        let fitted = textwrap::fill(line, &options);
        // A long path would otherwise leave its label alone on the first line.
        let first = fitted.lines().next().unwrap_or_default();
        if display_width(first) <= indent {
            line.to_owned()
        } else {
            fitted
        }
    };
    let lines: Vec<String> = protected.split('\n').map(fit_line).collect();
    lines.join("\n").replace(FIXED_BLANK, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_between_words_and_never_in_a_command() {
        for (text, fitted) in [
            (
                "raise the --prompt-budget now",
                "raise the\n  --prompt-budget\n  now",
            ),
            (
                "To go on: agent-loop review main --fix",
                "To go on:\n  agent-loop review main --fix",
            ),
            (
                "then run `git merge 1234567` here",
                "then run\n  `git merge 1234567`\n  here",
            ),
            (
                "a /some/very/long/path/to/a/log",
                "a /some/very/long/path/to/a/log",
            ),
            ("  short\n\nlines", "  short\n\nlines"),
        ] {
            assert_eq!(fit(text, 2, Some(20)), fitted);
            assert_eq!(fit(text, 2, None), text);
        }
    }
}
