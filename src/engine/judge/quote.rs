//! A reviewer's quote, and the ways in which it may differ from the code that it means.

use super::whitespace::squeezed;
use crate::text::pattern;

pub struct Quote<'a>(pub &'a str);

/// Lines of code, in the form in which quotes are looked for.
pub struct Searchable {
    text: String,
    /// Where each line starts in the text, and its number.
    starts: Vec<(usize, u32)>,
}

impl Searchable {
    pub fn of<'a>(lines: impl Iterator<Item = (u32, &'a str)>) -> Self {
        let mut text = String::new();
        let mut starts = Vec::new();
        for (number, line) in lines {
            starts.push((text.len(), number));
            text += &comparable(line);
        }
        Self { text, starts }
    }
}

impl Quote<'_> {
    /// The line on which a match of the whole quote starts. Of several matches, the one nearest to
    /// `near` counts.
    pub fn locate(&self, code: &Searchable, near: Option<u32>) -> Option<u32> {
        let Searchable { text, starts } = code;
        let line_at =
            |offset: usize| starts[starts.partition_point(|(start, _)| *start <= offset) - 1].1;
        self.readings().iter().find_map(|pieces| {
            let (first, rest) = pieces.split_first()?;
            let rest_follows = |from: usize| {
                rest.iter()
                    .try_fold(from, |at, piece| {
                        Some(at + text[at..].find(piece)? + piece.len())
                    })
                    .is_some()
            };
            let candidates = memchr::memmem::find_iter(text.as_bytes(), first)
                .take_while(|offset| rest_follows(offset + first.len()));
            candidates
                .map(line_at)
                .min_by_key(|line| line.abs_diff(near.unwrap_or(0)))
        })
    }

    /// Whether a part of the quote is in one of these lines, or one of these lines is in the quote.
    pub fn overlaps_any<'a>(&self, mut lines: impl Iterator<Item = &'a str>) -> bool {
        let whole = comparable(self.0);
        let mut fragments = self.fragments();
        fragments.extend(self.expressions());
        let fragments: Vec<String> = fragments
            .iter()
            .map(|fragment| comparable(fragment))
            .collect();
        lines.any(|line| {
            let code = comparable(line);
            fragments.iter().any(|fragment| code.contains(fragment))
                || (is_distinctive(line) && whole.contains(&code))
        })
    }

    /// The pieces of the quote that are long enough for a match to mean something.
    pub fn fragments(&self) -> Vec<String> {
        let in_backticks = pattern!(r"`([^`\n]+)`")
            .captures_iter(self.0)
            .map(|found| found[1].to_owned());
        let mut fragments = self.code_pieces();
        if fragments.len() > 1 {
            fragments.retain(|piece| is_distinctive(piece));
        }
        fragments.extend(in_backticks.filter(|span| is_distinctive(span)));
        fragments
    }

    /// The quote's expressions without spaces, such as `items[1:]`. They still match when a name
    /// beside them is misquoted.
    fn expressions(&self) -> Vec<String> {
        let pieces = self.code_pieces();
        let words = pieces.iter().flat_map(|piece| piece.split_whitespace());
        words
            .filter(|word| is_distinctive(word))
            .map(|word| word.trim_end_matches([':', ';', ',']).to_owned())
            .collect()
    }

    /// The quote as written; without diff signs; and without all else that reviewers add. Each reading
    /// is a list of pieces, between which code may be left out.
    fn readings(&self) -> [Vec<String>; 3] {
        let unsigned: Vec<&str> = self
            .0
            .trim_matches('`')
            .lines()
            .map(|line| line.strip_prefix(['+', '-']).unwrap_or(line))
            .collect();
        let readings = [
            vec![self.0.to_owned()],
            split_at_elisions(&unsigned.concat()),
            self.code_pieces(),
        ];
        readings.map(|pieces| {
            pieces
                .iter()
                .map(|piece| comparable(piece))
                .filter(|piece| !piece.is_empty())
                .collect()
        })
    }

    /// The quote's lines without fences, line numbers, diff signs, escapes and comments.
    fn code_pieces(&self) -> Vec<String> {
        let fence_or_header =
            pattern!(r"^\s*(?:(?:```|~~~)[a-zA-Z0-9+#-]*\s*$|@@ .*@@|(?:\+\+\+|---) [ab]/)");
        let prefix = pattern!(
            r"(?i)^\s*(?:> )?[+-]?\s*(?:(?:[a-z0-9_./-]+:|l|line )?[0-9]+(?:[-:][0-9]+)?(?:\s*[:|│→]|\.?\s))?\s*[+-]?"
        );
        let comment = pattern!(r"(?:^|\s)(?:#\s|#$|//|/\*|--\s|<-+\s|<!--|←|\^\^).*$");
        let unescaped = self
            .0
            .replace("\\n", "\n")
            .replace("\\t", " ")
            .replace("\\\"", "\"");
        let unescaped = unescaped
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&");
        let unescaped = pattern!(r"</?(?:code|pre|b)>|\*\*").replace_all(&unescaped, "");
        let in_marks = pattern!(r#"(?s)^\s*["“](.*)["”]\s*$"#);
        let unescaped = in_marks.replace(&unescaped, "$1");
        let mut pieces = Vec::new();
        for line in unescaped
            .lines()
            .filter(|line| !fence_or_header.is_match(line))
        {
            let code = prefix.replace(line.trim().trim_matches('`'), "");
            pieces.extend(split_at_elisions(&comment.replace(&code, "")));
        }
        pieces.retain(|piece| piece.contains(char::is_alphanumeric) && !stands_for_no_code(piece));
        pieces
    }
}

/// Whether the text is a placeholder, such as `(no quote)`, `see above` or `lines 4-5`.
fn stands_for_no_code(text: &str) -> bool {
    let in_brackets = pattern!(r"^[(<\[][A-Za-z /]+[)>\]]$");
    let points_elsewhere =
        pattern!(r"(?i)^(?:see|lines?|no|not|(?:the )?(?:whole|entire))(?: [\w,-]+)+\.?$");
    in_brackets.is_match(text) || points_elsewhere.is_match(text)
}

/// A scrubbed secret is left out of the quote too.
fn split_at_elisions(text: &str) -> Vec<String> {
    pattern!(r"\.\.\.|…|\[redacted\]")
        .split(text)
        .map(|piece| piece.trim().to_owned())
        .collect()
}

/// The code without whitespace and with one kind of quotation mark, since reviewers change both
/// freely.
fn comparable(code: &str) -> String {
    squeezed(code).replace(['\'', '‘', '’', '“', '”'], "\"")
}

/// Whether the code has at least two words. A lone word, such as `else:` or `return;`, is in any
/// file.
fn is_distinctive(code: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .nth(1)
        .is_some()
}
