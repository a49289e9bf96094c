//! Takes a bot's Markdown apart into lines, through its quotes and `<details>`.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::text::pattern;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Block {
    /// A line of prose, of a list or of a table, without the marks of its quote.
    Text(String),
    Code(String),
    /// The heading's level, from 1, and its text.
    Heading(usize, String),
    /// The start of a `<details>`, with its summary.
    Open(String),
    Close,
}

/// HTML comments are left out. A tag in code is only text.
pub(super) fn blocks(body: &str) -> Vec<Block> {
    let mut code = Vec::new();
    let mut html = Vec::new();
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => code.push(range),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => html.push(range),
            _ => {}
        }
    }
    let tag = pattern!(
        r"(?s)<!--.*?-->|<details[^>]*>(?:[\s>]*<summary[^>]*>(.*?)</summary>)?|</details>"
    );
    let mut blocks = Vec::new();
    let mut text_start = 0;
    let mut search_start = 0;
    while let Some(found) = tag.captures_at(body, search_start) {
        let whole = found.get_match();
        if !contains(&html, whole.start()) {
            search_start = whole.start() + 1;
            continue;
        }
        push_lines(&mut blocks, body, text_start..whole.start(), &code);
        if whole.as_str().starts_with("<details") {
            blocks.push(Block::Open(
                found
                    .get(1)
                    .map_or("", |summary| summary.as_str())
                    .trim()
                    .to_owned(),
            ));
        } else if whole.as_str() == "</details>" {
            blocks.push(Block::Close);
        }
        text_start = whole.end();
        search_start = whole.end();
    }
    push_lines(&mut blocks, body, text_start..body.len(), &code);
    blocks
}

/// The ranges are in order, and do not overlap.
fn contains(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end <= offset))
        .is_some_and(|range| range.contains(&offset))
}

fn push_lines(blocks: &mut Vec<Block>, body: &str, range: Range<usize>, code: &[Range<usize>]) {
    let quote_marks = pattern!(r"^(?: {0,3}> ?)+");
    let heading = pattern!(r"^(#{1,6}) +(.*)$|^<h([1-6])[^>]*>(.*)</h[1-6]>$");
    let mut end = range.start;
    for source in body[range].split_inclusive('\n') {
        end += source.len();
        let line = quote_marks.replace(source.trim_end(), "");
        let last_character = (end - source.len() + source.trim_end().len()).saturating_sub(1);
        if contains(code, last_character) {
            blocks.push(Block::Code(line.into_owned()));
            continue;
        }
        let line = line
            .replace("<blockquote>", "")
            .replace("</blockquote>", "")
            .replace('\u{200b}', "");
        blocks.push(match heading.captures(line.trim()) {
            Some(found) => match (found.get(1), found.get(3)) {
                (Some(marks), _) => Block::Heading(marks.len(), found[2].to_owned()),
                (_, level) => Block::Heading(
                    level
                        .and_then(|digit| digit.as_str().parse().ok())
                        .unwrap_or(1),
                    found[4].into(),
                ),
            },
            None => Block::Text(line.trim().to_owned()),
        });
    }
}
