//! Strips the markup from a bot's text, and takes a finding's title and identity from it.

use crate::text::{clip, digest, one_line, pattern};

const IDENTITY_CHARS: usize = 1_000;

const DETAIL_BYTES: usize = 4_000;

pub fn without_comments(body: &str) -> String {
    pattern!(r"(?s)<!--.*?-->")
        .replace_all(body, "")
        .into_owned()
}

/// The text without badges and the markup around them. Other tags stay, since they may be code.
pub fn plain(body: &str) -> String {
    let markup = pattern!(
        r"!\[[^\]]*\]\([^)]*\)|</?(?:a|img|picture|source|sub|sup|details|summary)(?: [^>]*)?/?>"
    );
    markup
        .replace_all(&without_comments(body), "")
        .replace("&nbsp;", " ")
        .trim()
        .to_owned()
}

/// A hash that stays the same when a bot posts a finding again in a new thread.
pub fn identity(file: &str, body: &str) -> String {
    let words: String = one_line(&plain(body))
        .to_lowercase()
        .chars()
        .take(IDENTITY_CHARS)
        .collect();
    digest(&[file, &words])
}

/// The title is the first line that holds more than labels. The detail is whatever the title leaves
/// out.
pub fn title_and_detail(body: &str) -> (String, String) {
    let text = plain(body);
    let bare = |line: &str| line.trim_matches(['#', '*', ' ']).to_owned();
    let is_labels =
        |line: &str| (line.starts_with('_') && line.ends_with('_')) || line.contains("** · **");
    let mut lines = text
        .lines()
        .skip_while(|line| bare(line).is_empty() || is_labels(line.trim()));
    let first = lines
        .next()
        .map_or_else(|| "A comment with no text".into(), bare);
    let title = clip(&first, 160);
    let mut rest = Vec::new();
    if title != first {
        rest.push(first.as_str());
    }
    rest.extend(lines);
    let rest = rest.join("\n");
    (title, clip(rest.trim(), DETAIL_BYTES))
}
