//! Finds `<!-- NAME: payload -->` markers in a comment.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::engine::comment_command;
use crate::text::pattern;

pub const META: &str = "AGENT_LOOP_META";
/// On a comment that asks a review bot for a review.
pub(super) const BOT_REQUEST: &str = "AGENT_LOOP_BOT_REQUEST";
/// On our reply to a mistyped command: the id of that comment.
pub(super) const CORRECTION: &str = "AGENT_LOOP_CORRECTION";
/// On our answer to a review that requests changes: which review, and which turn of the coder.
pub(super) const ANSWER: &str = "AGENT_LOOP_ANSWER";
pub const SIDECAR: &str = "AGENT_LOOP_SIDECAR";
/// On an inline review comment: the item that it is about.
pub const ITEM: &str = "AGENT_LOOP_ITEM";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker<'a> {
    name: &'a str,
    pub payload: &'a str,
    /// The marker is in a quote, a code block or running text, and so does not count.
    pub quoted: bool,
}

impl Marker<'_> {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

pub fn write(name: &str, payload: &str) -> String {
    format!("<!-- {name}: {payload} -->")
}

/// A quick test that never misses a record, a notice, a command or a signed requirement.
pub fn may_hold_record(body: &str) -> bool {
    pattern!(r"(?i-u:AGENT_|Human Reviewer|:sticky-receipt)").is_match(body)
        || comment_command::opens(body)
}

/// Whether the body has an unquoted marker, which means that a tool wrote it.
pub fn is_marked(body: &str) -> bool {
    markers(body).iter().any(|found| !found.quoted)
}

/// The payloads of the unquoted markers of this name.
pub fn payloads<'a>(body: &'a str, name: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
    markers(body)
        .into_iter()
        .filter(move |found| found.is(name) && !found.quoted)
        .map(|found| found.payload)
}

/// The text with no line that is only a marker.
pub fn without_markers(text: &str) -> String {
    pattern!(r"(?im-u:^[ \t]*<!--\s*(AGENT|HUMAN)_\w+\s*(:[ -;=?-~]*)?-->[ \t]*\n?)")
        .replace_all(text, "")
        .trim()
        .to_owned()
}

pub fn markers(body: &str) -> Vec<Marker<'_>> {
    let mut found = Vec::new();
    let mut blocks = None;
    for opening in pattern!(r"(?i-u:<!--\s*(AGENT_\w+)\s*:)").captures_iter(body) {
        let (Some(whole), Some(name)) = (opening.get(0), opening.get(1)) else {
            continue;
        };
        // A marker that was cut short still counts, with a payload that will not decode.
        let rest = &body[whole.end()..];
        let end = memchr::memchr2(b'>', b'<', rest.as_bytes()).unwrap_or(rest.len());
        let payload = rest[..end]
            .strip_suffix("--")
            .unwrap_or(&rest[..end])
            .trim();
        let blocks: &Vec<Range<usize>> = blocks.get_or_insert_with(|| comment_blocks(body));
        let block = blocks.get(blocks.partition_point(|block| block.end <= whole.start()));
        found.push(Marker {
            name: name.as_str(),
            payload,
            quoted: !block.is_some_and(|block| block.contains(&whole.start())),
        });
    }
    found
}

/// Where the body has HTML comments as blocks of their own, outside any quote or list.
fn comment_blocks(body: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut depth = 0_usize;
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::Item) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::Item) => depth = depth.saturating_sub(1),
            Event::Start(Tag::HtmlBlock)
                if depth == 0 && body[range.clone()].trim_start().starts_with("<!--") =>
            {
                blocks.push(range)
            }
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_marker_that_stands_alone_is_meant() {
        let marker = "<!--  agent_loop_meta :  abc--> ";
        for (body, quoted) in [
            (format!("text\r\n{marker}\r\n-- Signature"), false),
            (format!("- a list\n{marker}"), false),
            (format!("```\nclosed\n```\n{marker}"), false),
            (format!("> {marker}"), true),
            (format!("```\n{marker}\n```"), true),
            (format!("~~~\n{marker}"), true),
            (format!("text\n\n    {marker}"), true),
            (format!("see `{marker}`"), true),
            (format!("<pre>\n{marker}\n</pre>"), true),
        ] {
            assert_eq!(
                markers(&body),
                [Marker {
                    name: "agent_loop_meta",
                    payload: "abc",
                    quoted
                }],
                "{body}"
            );
        }
    }
}
