//! One bot's settings: how to ask it for a review, and the patterns that recognise its texts.

use std::collections::BTreeMap;

use regex::Regex;

use super::text::without_comments;
use crate::engine::{SeatName, Severity};
use crate::text::pattern;

#[derive(Debug, Clone, Default)]
pub struct Bot {
    pub seat: SeatName,
    /// The logins as the REST API spells them, so an app's login ends in `[bot]`.
    pub logins: Vec<String>,
    pub trigger: Trigger,
    /// Captures the word for the severity, in a comment's header.
    pub severity: Option<Regex>,
    /// The bot's own words for severities, in lower case. The usual words apply too.
    pub levels: BTreeMap<String, Severity>,
    pub clean: Option<Regex>,
    pub quota: Option<Regex>,
    pub busy: Option<Regex>,
    pub failed: Option<Regex>,
    /// Matches a review that only announces its threads.
    pub summary: Option<Regex>,
    /// Matches a verdict against the change that names no finding.
    pub objection: Option<Regex>,
    /// Matches a whole text that says nothing of the code.
    pub ignore: Option<Regex>,
    /// The titles of sections in which nothing is a finding.
    pub skip_sections: Option<Regex>,
    /// The titles of lists of comments in which only what has a severity is a finding.
    pub remark_sections: Option<Regex>,
    /// A thumbs-up from the bot is a clean pass.
    pub thumbs_up: bool,
}

/// How a bot is asked for a review.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Trigger {
    Comment(String),
    /// This account is requested as a reviewer.
    Reviewer(String),
    /// The bot reviews each push without being asked.
    #[default]
    Push,
}

impl Bot {
    pub fn wrote(&self, author: Option<&str>) -> bool {
        author.is_some_and(|author| {
            self.logins
                .iter()
                .any(|login| login.eq_ignore_ascii_case(author))
        })
    }

    /// Only the header is read, since the prose below it may use the same words.
    pub fn severity_of(&self, body: &str) -> Option<Severity> {
        let body = without_comments(body);
        let header = body
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .take(2)
            .collect::<Vec<_>>()
            .join("\n");
        self.severity_by(self.severity.as_ref()?, &header)
    }

    /// The severity with which a line of a review's text starts a finding: by this bot's mark, or by a
    /// badge or tag that any bot might use.
    pub(super) fn marked_severity(&self, line: &str) -> Option<Severity> {
        let line = pattern!(r"^(?:[-*]|[0-9]+\.) +").replace(line, "");
        let any_bots = pattern!(
            r#"(?i)^(?:\*\*|<sub>)*(?:!?\[(p[0-3]|critical|high|medium|low)(?: badge| severity)?\]|(p[0-3]|critical)(?:\*\*)?:)|^\*\*(p[0-3])\*\*"#
        );
        let own = self
            .severity
            .as_ref()
            .and_then(|own| self.severity_by(own, &line));
        own.or_else(|| self.severity_by(any_bots, &line))
    }

    fn severity_by(&self, pattern: &Regex, text: &str) -> Option<Severity> {
        let word = pattern
            .captures(text)?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str()
            .to_lowercase();
        // A mark whose word we do not know still marks a finding.
        Some(
            self.levels
                .get(&word)
                .copied()
                .unwrap_or_else(|| match word.as_str() {
                    "p0" => Severity::Critical,
                    "p1" | "major" => Severity::High,
                    "p2" | "minor" => Severity::Medium,
                    "p3" | "trivial" | "nitpick" => Severity::Low,
                    word => word.parse().unwrap_or(Severity::High),
                }),
        )
    }

    pub(super) fn says_clean(&self, text: &str) -> bool {
        matches(&self.clean, text)
    }

    pub(super) fn says_quota(&self, text: &str) -> bool {
        matches(&self.quota, text)
    }

    pub(super) fn says_busy(&self, text: &str) -> bool {
        matches(&self.busy, text)
    }

    pub(super) fn says_failed(&self, line: &str) -> bool {
        matches(&self.failed, line)
    }

    pub(super) fn says_summary(&self, text: &str) -> bool {
        matches(&self.summary, text)
    }

    pub(super) fn says_objection(&self, text: &str) -> bool {
        matches(&self.objection, text)
    }

    pub(super) fn says_nothing(&self, text: &str) -> bool {
        matches(&self.ignore, text)
    }

    pub(super) fn skips_section(&self, title: &str) -> bool {
        matches(&self.skip_sections, title)
    }

    pub(super) fn has_remarks_in(&self, title: &str) -> bool {
        matches(&self.remark_sections, title)
    }
}

fn matches(pattern: &Option<Regex>, body: &str) -> bool {
    pattern
        .as_ref()
        .is_some_and(|pattern| pattern.is_match(body))
}
