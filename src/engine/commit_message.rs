//! The message of a fix's commit: the coder's own words, with what the project's rules add.

use std::fmt;

use crate::text::{clip, pattern};

/// A subject up to this long is the coder's to choose. A longer first line is prose, and is cut to `CUT_SUBJECT`.
const LONGEST_SUBJECT: usize = 100;
const CUT_SUBJECT: usize = 72;
const LONGEST_BODY: usize = 8_000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommitMessage {
    subject: String,
    paragraphs: Vec<String>,
    trailers: Vec<String>,
}

impl CommitMessage {
    pub fn read(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let (subject, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        let mut paragraphs: Vec<String> = pattern!(r"\n[ \t]*\n")
            .split(rest)
            .map(|paragraph| paragraph.trim_matches('\n').trim_end().to_owned())
            .filter(|paragraph| !paragraph.is_empty())
            .collect();
        let is_trailer =
            |line: &&str| pattern!(r"^([A-Za-z][A-Za-z0-9-]*|BREAKING CHANGE): \S").is_match(line);
        // git reads no trailer in a block that also has a line such as `Fixes #12`, so those lines stay above.
        let is_footer = |line: &str| {
            is_trailer(&line) || pattern!(r"^[A-Za-z-]+ [A-Za-z0-9_./-]*#[0-9]").is_match(line)
        };
        let footer = paragraphs
            .pop_if(|last| last.lines().all(is_footer))
            .unwrap_or_default();
        let (trailers, references): (Vec<&str>, Vec<&str>) = footer.lines().partition(is_trailer);
        if !references.is_empty() {
            paragraphs.push(references.join("\n"));
        }
        Self {
            subject: subject.trim().to_owned(),
            paragraphs,
            trailers: trailers.into_iter().map(Into::into).collect(),
        }
    }

    /// A message from a reply's summary, whose first line may run on.
    pub fn proposed(summary: &str) -> Self {
        let mut message = Self::read(summary);
        let first_line = message.subject.clone();
        if first_line.chars().count() > LONGEST_SUBJECT {
            message.subject = shortened(&first_line).to_owned();
            message
                .paragraphs
                .insert(0, textwrap::fill(&first_line, CUT_SUBJECT));
        }
        message.subject = message.subject.trim_end_matches('.').to_owned();
        message
    }

    /// The message of several commits that become one: the first subject that is no placeholder, and all else below it.
    pub fn folded(mut messages: Vec<Self>) -> Self {
        let is_placeholder = pattern!(r"(?i-u)^(wip|te?mp|checkpoint|fixup|squash)\b");
        let lead = messages
            .iter()
            .position(|message| !is_placeholder.is_match(&message.subject));
        let mut folded = lead.map(|place| messages.remove(place)).unwrap_or_default();
        for other in messages {
            if folded.subject.is_empty() {
                folded.subject = other.subject;
            } else if other.subject != folded.subject && !is_placeholder.is_match(&other.subject) {
                folded.paragraphs.push(other.subject);
            }
            folded.paragraphs.extend(other.paragraphs);
            folded.add_trailers(other.trailers);
        }
        folded
    }

    pub fn add_paragraph(&mut self, text: String) {
        self.paragraphs.push(text);
    }

    pub fn add_trailers(&mut self, trailers: impl IntoIterator<Item = String>) {
        for trailer in trailers {
            if !self.trailers.contains(&trailer) {
                self.trailers.push(trailer);
            }
        }
    }

    pub fn subject(&self) -> &str {
        &self.subject
    }

    fn is_signed_off(&self) -> bool {
        self.trailers
            .iter()
            .any(|trailer| trailer.starts_with("Signed-off-by: "))
    }
}

impl fmt::Display for CommitMessage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = clip(&self.paragraphs.join("\n\n"), LONGEST_BODY);
        let mut blocks = vec![self.subject.clone(), body, self.trailers.join("\n")];
        blocks.retain(|block| !block.is_empty());
        formatter.write_str(&blocks.join("\n\n"))
    }
}

/// Whether at least half of these commits are signed off.
pub fn are_signed_off(messages: &[CommitMessage]) -> bool {
    let signed = messages
        .iter()
        .filter(|message| message.is_signed_off())
        .count();
    signed > 0 && signed * 2 >= messages.len()
}

/// The first sentence of a long line, or as many of its words as fit.
fn shortened(line: &str) -> &str {
    let sentence = line.split_once(". ").map_or(line, |(first, _)| first);
    if sentence.chars().count() <= LONGEST_SUBJECT {
        return sentence;
    }
    let fits = |place: &usize| sentence[..*place].chars().count() <= CUT_SUBJECT;
    let mut blanks = sentence.match_indices(' ').map(|(place, _)| place);
    let first = blanks.next();
    match blanks.take_while(fits).last().or(first) {
        Some(place) => sentence[..place].trim_end_matches([',', ';', ':']),
        None => sentence,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_coders_subject_body_and_trailers_are_kept() {
        let long = format!("fix(calc): {}", "add ".repeat(20).trim());
        let text =
            format!("{long}\n\n- one\n  two\n\n    code()\n\nRefs: ABC-1\nBREAKING CHANGE: sums");
        let mut message = CommitMessage::proposed(&text);
        assert_eq!(message.to_string(), text);
        message.add_paragraph("More.".into());
        message.add_trailers(["Refs: ABC-1".into(), "Assisted-by: Codex".into()]);
        assert!(
            message
                .to_string()
                .ends_with("More.\n\nRefs: ABC-1\nBREAKING CHANGE: sums\nAssisted-by: Codex")
        );
    }

    #[test]
    fn a_first_line_that_runs_on_is_cut_between_words_and_kept_below() {
        let words = "übermäßig ".repeat(20);
        let message = CommitMessage::proposed(&words);
        assert_eq!(message.subject(), "übermäßig ".repeat(7).trim());
        assert_eq!(message.to_string().matches("übermäßig").count(), 27);
        assert_eq!(
            CommitMessage::proposed(&format!("Add it. {words}")).subject(),
            "Add it"
        );
    }

    #[test]
    fn folded_commits_lose_no_words() {
        let messages = [
            "wip",
            "One\n\nWhy.\n\nRefs: A",
            "Two\n\nRefs: A\nSee #2\nRefs: B",
        ]
        .map(CommitMessage::read);
        let folded = CommitMessage::folded(messages.into());
        assert_eq!(
            folded.to_string(),
            "One\n\nWhy.\n\nTwo\n\nSee #2\n\nRefs: A\nRefs: B"
        );
    }

    #[test]
    fn one_sign_off_among_many_is_no_custom() {
        let signed = CommitMessage::read("One\n\nSigned-off-by: A <a@example.com>");
        let plain = CommitMessage::read("Two");
        assert!(are_signed_off(&[signed.clone(), plain.clone()]));
        assert!(!are_signed_off(&[signed, plain.clone(), plain]));
        assert!(!are_signed_off(&[]));
    }
}
