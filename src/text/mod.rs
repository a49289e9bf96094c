//! Pure helpers for text that comes from outside: agents, users and repositories.

mod decode;
mod inert;
mod paths;
mod secrets;
mod shell;

pub use decode::{decode_file, try_decode_file};
pub use inert::{inert_block, inert_document, inert_line, inert_message, printable};
pub use paths::{is_for_secrets, paths_in_short};
pub use secrets::{HomePath, Secrets};
use sha2::{Digest, Sha256};
pub use shell::{shell_join, shell_quote, with_home};

/// A regular expression compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// JSON whose objects have their keys in order. Whatever is hashed, signed or compared as text must be made so, since
/// serde_json keeps keys as they were inserted.
pub fn sorted_json(value: &impl serde::Serialize) -> serde_json::Value {
    let mut json = serde_json::json!(value);
    json.sort_all_objects();
    json
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// Sixteen hex digits that identify these fields.
pub fn digest(fields: &[&str]) -> String {
    let mut hash = sha256(fields.join("\u{1f}"));
    hash.truncate(16);
    hash
}

/// At most `bytes` bytes from the start, cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len()))
        .rev()
        .find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// At most `bytes` bytes from the end, cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    let start =
        (text.len().saturating_sub(bytes)..text.len()).find(|&start| text.is_char_boundary(start));
    &text[start.unwrap_or(text.len())..]
}

/// The text, or its first `bytes` bytes and an ellipsis.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", head(text, bytes).trim_end())
    }
}

/// Trims as Python's `strip` does, by which the wire format's hashes are defined.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c))
}

/// Collapses all whitespace, line breaks included, to single blanks.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "1 round", "2 rounds".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// A file's path as part of a URL.
pub fn url_path(path: &str) -> String {
    let escaped = |part: &str| {
        let form: String = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
        form.replace('+', "%20")
    };
    path.split('/').map(escaped).collect::<Vec<_>>().join("/")
}

/// "a, b and c", with this conjunction before the last item.
pub fn list_with(conjunction: &str, items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        format!("{} {conjunction} {last}", items.join(", "))
    }
}

/// Wraps text in a Markdown fence that nothing inside it can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}

/// The candidate that a mistyped word most likely meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The note for flags, given by their long names, that do nothing in this run.
pub fn no_effect(flags: &[&str], reason: &str) -> String {
    let typed = list_with("and", flags.iter().map(|flag| format!("--{flag}")));
    let verb = if flags.len() == 1 { "has" } else { "have" };
    format!("{typed} {verb} no effect, since {reason}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("aé", 2), "a");
        assert_eq!(tail("éa", 2), "a");
        assert_eq!(tail("é", 1), "");
        assert_eq!(clip("one two", 4), "one…");
    }

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(
            fenced("a\n````\nb\n", "text"),
            "`````text\na\n````\nb\n`````"
        );
    }
}
