//! One bot's habits, and how to read what it writes.

use std::collections::BTreeMap;

use regex::Regex;

use crate::engine::{SeatName, Severity};
use crate::text::{clip, digest, one_line, pattern};

const IDENTITY_CHARS: usize = 1_000;
const DETAIL_BYTES: usize = 4_000;

#[derive(Debug, Clone)]
pub struct Bot {
    pub seat: SeatName,
    /// As REST spells them, so an app's ends in `[bot]`.
    pub logins: Vec<String>,
    pub trigger: Trigger,
    /// Captures the word for the severity, in a comment's header.
    pub severity: Option<Regex>,
    /// Its own words for severities, in lower case, beside the usual ones.
    pub levels: BTreeMap<String, Severity>,
    pub clean: Option<Regex>,
    pub quota: Option<Regex>,
    pub busy: Option<Regex>,
    /// A thumbs-up from it is a clean pass.
    pub thumbs_up: bool,
}

/// How a bot is asked for a review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trigger {
    Comment(String),
    /// This account is requested as a reviewer.
    Reviewer(String),
    /// It reviews each push unasked.
    Push,
}

impl Bot {
    pub fn wrote(&self, author: Option<&str>) -> bool {
        author.is_some_and(|author| self.logins.iter().any(|login| login.eq_ignore_ascii_case(author)))
    }

    /// Only the header is read, since the prose below it may use the same words.
    pub fn severity_of(&self, body: &str) -> Option<Severity> {
        let body = without_comments(body);
        let header = body.lines().map(str::trim).filter(|line| !line.is_empty()).take(2).collect::<Vec<_>>().join("\n");
        let word = self.severity.as_ref()?.captures(&header)?.iter().skip(1).flatten().next()?.as_str().to_lowercase();
        self.levels.get(&word).copied().or(match word.as_str() {
            "p0" => Some(Severity::Critical),
            "p1" | "major" => Some(Severity::High),
            "p2" | "minor" => Some(Severity::Medium),
            "p3" | "trivial" | "nitpick" => Some(Severity::Low),
            word => word.parse().ok(),
        })
    }

    pub(super) fn says_clean(&self, body: &str) -> bool {
        matches(&self.clean, body) && !self.says_quota(body) && !self.says_busy(body)
    }

    pub(super) fn says_quota(&self, body: &str) -> bool {
        matches(&self.quota, body)
    }

    /// Only its first line is read, since a review may use the same words about the code.
    pub(super) fn says_failed(&self, body: &str) -> bool {
        let failure = pattern!(
            r"\A[^\n]*(?i-u:\b(?:(?:unable|not able|wasn't able|failed) to (?:review|generate)|encountered an error)\b)"
        );
        failure.is_match(&plain(body)) && !self.says_quota(body)
    }

    pub(super) fn says_busy(&self, body: &str) -> bool {
        matches(&self.busy, body)
    }
}

fn matches(pattern: &Option<Regex>, body: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(body))
}

fn without_comments(body: &str) -> String {
    pattern!(r"(?s)<!--.*?-->").replace_all(body, "").into_owned()
}

/// Without badges and the markup around them. Other tags may be code.
pub(super) fn plain(body: &str) -> String {
    let markup = pattern!(r"!\[[^\]]*\]\([^)]*\)|</?(?:a|img|picture|source|sub|sup|details|summary)(?: [^>]*)?/?>");
    markup.replace_all(&without_comments(body), "").trim().to_owned()
}

/// What stays the same when a bot posts a finding again, in a new thread.
pub(super) fn identity(file: &str, body: &str) -> String {
    let words: String = one_line(&plain(body)).to_lowercase().chars().take(IDENTITY_CHARS).collect();
    digest(&[file, &words])
}

/// The first line that is more than labels, and what the title leaves out.
pub(super) fn title_and_detail(body: &str) -> (String, String) {
    let text = plain(body);
    let bare = |line: &str| line.trim_matches(['#', '*', ' ']).to_owned();
    let is_labels = |line: &str| (line.starts_with('_') && line.ends_with('_')) || line.contains("** · **");
    let mut lines = text.lines().skip_while(|line| bare(line).is_empty() || is_labels(line.trim()));
    let first = lines.next().map_or_else(|| "A comment with no text".into(), bare);
    let title = clip(&first, 160);
    let rest = (title != first).then_some(first.as_str()).into_iter().chain(lines).collect::<Vec<_>>().join("\n");
    (title, clip(rest.trim(), DETAIL_BYTES))
}
