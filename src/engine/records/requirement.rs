//! Signed human requirements: what a person demands, and what each seat says of it.

use std::fmt;

use pulldown_cmark::{Event, Parser, Tag};
use serde::{Deserialize, Serialize};

use crate::engine::RequirementId;
use crate::text::{one_line, pattern, sha256};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    IssueBody,
    IssueComment,
    PullComment,
    PullReview,
}

impl Source {
    /// These words are part of a requirement's id.
    fn label(self) -> &'static str {
        match self {
            Self::IssueBody => "issue body",
            Self::IssueComment => "issue comment",
            Self::PullComment => "pr comment",
            Self::PullReview => "pr review",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Requirement {
    pub id: RequirementId,
    pub author: String,
    pub url: String,
    pub created_at: String,
    pub text: String,
}

impl Requirement {
    /// What `body` says above its signature, if it has one. The caller checks the author.
    pub fn signed(
        source: Source,
        url: &str,
        author: &str,
        created_at: &str,
        body: &str,
    ) -> Option<Self> {
        let body = body.replace("\r\n", "\n");
        let mut signatures =
            pattern!(r"(?im-u:^[ \t]*--[ \t]*Human Reviewer[ \t]*$)").find_iter(&body);
        let signature = signatures.find(|line| !is_in_code(&body, line.end() - 1))?;
        let lines = body[..signature.start()]
            .lines()
            .map(|line| pattern!(r"[ \t]+").replace_all(line, " ").trim().to_owned());
        let normal = lines.collect::<Vec<_>>().join("\n");
        let fields = [source.label(), url, &author.to_lowercase(), created_at]
            .map(one_line)
            .join("\u{1f}");
        (!normal.trim().is_empty()).then(|| Self {
            id: RequirementId::new(format!(
                "hr-{}",
                sha256(format!("{fields}\u{1f}{}", normal.trim()))
            )),
            author: author.into(),
            url: url.into(),
            created_at: created_at.into(),
            text: body[..signature.start()].trim().to_owned(),
        })
    }
}

fn is_in_code(body: &str, offset: usize) -> bool {
    Parser::new(body).into_offset_iter().any(|(event, range)| {
        matches!(event, Event::Start(Tag::CodeBlock(_))) && range.contains(&offset)
    })
}

/// Ordered so that the greater wins when a reply speaks of a requirement twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compliance {
    Addressed,
    NotApplicable,
    Blocked,
}

impl fmt::Display for Compliance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Addressed => "met",
            Self::NotApplicable => "does not apply",
            Self::Blocked => "not met",
        })
    }
}

/// What one reply says of one requirement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequirementAnswer {
    pub id: RequirementId,
    pub compliance: Compliance,
    #[serde(default)]
    pub evidence: String,
}

impl RequirementId {
    /// Enough of the id to tell this requirement from the others on a thread.
    pub fn short(&self) -> &str {
        crate::text::head(self.as_str(), 11)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signed(body: &str) -> Option<Requirement> {
        Requirement::signed(
            Source::IssueComment,
            "https://x/1",
            "Alice",
            "2026-01-01T00:00:00Z",
            body,
        )
    }

    #[test]
    fn an_id_survives_respacing_and_not_rewording() {
        let plain = signed("Keep the flag.\n\n-- Human Reviewer\nThanks").unwrap();
        let fields = "issue comment\u{1f}https://x/1\u{1f}alice\u{1f}2026-01-01T00:00:00Z\u{1f}Keep the flag.";
        assert_eq!(
            (plain.id.as_str(), plain.text.as_str()),
            (format!("hr-{}", sha256(fields)).as_str(), "Keep the flag.")
        );
        assert_eq!(
            signed(" Keep\tthe  flag. \r\n  -- human reviewer \r\n")
                .unwrap()
                .id,
            plain.id
        );
        assert_ne!(
            signed("Drop the flag.\n-- Human Reviewer").unwrap().id,
            plain.id
        );
    }

    #[test]
    fn a_signature_that_is_only_shown_signs_nothing() {
        for body in [
            "-- Human Reviewer",
            "a\n> -- Human Reviewer",
            "a\n```\n-- Human Reviewer\n```",
            "a -- Human Reviewer",
        ] {
            assert_eq!(signed(body), None, "{body}");
        }
    }
}
