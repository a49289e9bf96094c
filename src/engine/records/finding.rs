//! One problem as one reviewer reported it, with the judgements made about it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::engine::ItemId;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

impl Severity {
    /// The lists in which a version 1 reply names its findings, and what each counts as.
    pub const OF_LISTS: [(&str, Self); 5] = [
        ("blocking_items", Self::High),
        ("blocking_plan_issues", Self::High),
        ("same_pr_followups", Self::Medium),
        ("same_plan_followups", Self::Medium),
        ("future_followups", Self::Low),
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Low, Self::Medium, Self::High, Self::Critical]
            .into_iter()
            .find(|severity| text.eq_ignore_ascii_case(severity.as_str()))
            .ok_or_else(|| format!("`{text}` is not a severity; use critical, high, medium or low"))
    }
}

/// Whether the finding's quote is in the reviewed commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    /// There is no quote, or only a part of it is there.
    #[default]
    Unquoted,
    Found,
    /// The quote is code that the change removed.
    Removed,
    /// No part of the quote is in the commit or the change.
    Unfounded,
}

/// Who wrote the code that a finding is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    OlderCode,
    #[default]
    Change,
    /// The coder's answer to the review of this round.
    FixRound(u32),
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OlderCode => formatter.write_str("older code"),
            Self::Change => formatter.write_str("the change"),
            Self::FixRound(round) => write!(formatter, "fix round {round}"),
        }
    }
}

/// How a finding about code relates to the plan that the code follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// A defect that can be fixed within the plan.
    Code,
    /// A defect in one of the plan's decisions.
    Plan,
    /// A wish that the plan had chosen otherwise.
    Scope,
}

/// Why a finding is a follow-up rather than a blocker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FollowUpReason {
    BelowThreshold,
    Unfounded,
    PassedBefore,
    Deferred,
    OtherScope,
}

impl fmt::Display for FollowUpReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::BelowThreshold => "below the blocking severity",
            Self::Unfounded => "unfounded: its quote is not in the commit",
            Self::PassedBefore => "on code that its reviewer had already passed",
            Self::OtherScope => "a wish for another scope than the plan's",
            Self::Deferred => "deferred by the reviewers",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: ItemId,
    pub severity: Severity,
    pub title: String,
    #[serde(default)]
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub quote: Option<String>,
    /// A shell command that fails while the problem is there.
    pub repro: Option<String>,
    #[serde(default)]
    pub anchor: Anchor,
    #[serde(default)]
    pub origin: Origin,
    /// The finding's reviewer read this same code in an earlier round.
    #[serde(default)]
    pub passed_before: bool,
    /// Set when the reviewer was shown a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concern: Option<Concern>,
    /// Set when the finding was written on the pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub posting: Option<Posting>,
    /// Set on a carried finding if something had happened to it in its first ledger that the finding does not show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Upheld,
    Deferred,
    /// It blocks, and the user has taken back a fix of it.
    FixUndone,
}

/// The thread or review that a finding was taken from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posting {
    pub url: String,
    /// A hash that stays the same when the finding is posted again.
    pub key: String,
    /// The finding blocks whatever its severity.
    pub insists: bool,
    /// The finding stands for a text that we could not read as a pass or as a finding, so a person
    /// or the judge must read it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unclear: bool,
}

impl Finding {
    /// A finding that is only prose. Its first line becomes the title.
    pub fn from_text(severity: Severity, text: &str) -> Self {
        let (title, detail) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        Self {
            id: ItemId::unnumbered(),
            severity,
            title: title.trim().to_owned(),
            detail: detail.trim().to_owned(),
            ..Self::default()
        }
    }

    pub fn text(&self) -> String {
        if self.detail.is_empty() {
            self.title.clone()
        } else {
            format!("{}\n\n{}", self.title, self.detail)
        }
    }

    /// A hash that a finding shares with its copies in other ledgers.
    pub fn key(&self) -> String {
        let [file, quote] = [&self.file, &self.quote].map(|text| text.as_deref().unwrap_or(""));
        let line = self.line.unwrap_or_default().to_string();
        crate::text::digest(&[
            self.severity.as_str(),
            &self.title,
            &self.detail,
            file,
            &line,
            quote,
        ])
    }

    /// `file:line`, as far as it is known.
    pub fn location(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(
            self.line
                .map_or_else(|| file.clone(), |line| format!("{file}:{line}")),
        )
    }

    /// The lines that the finding is about.
    pub fn lines(&self) -> Option<std::ops::RangeInclusive<u32>> {
        let quoted = self
            .quote
            .as_deref()
            .map_or(1, |quote| quote.trim().lines().count().max(1));
        self.line
            .map(|first| first..=first.saturating_add(quoted as u32 - 1))
    }

    /// `None` if the finding blocks.
    pub fn follow_up_reason(&self, block_on: Severity) -> Option<FollowUpReason> {
        let insists = self.posting.as_ref().is_some_and(|posting| posting.insists);
        if insists || matches!(self.standing, Some(Standing::Upheld | Standing::FixUndone)) {
            None
        } else if self.standing == Some(Standing::Deferred) {
            Some(FollowUpReason::Deferred)
        } else if self.severity < block_on {
            Some(FollowUpReason::BelowThreshold)
        } else if self.severity >= Severity::High {
            None
        } else if self.concern == Some(Concern::Scope) {
            Some(FollowUpReason::OtherScope)
        } else if self.anchor == Anchor::Unfounded {
            Some(FollowUpReason::Unfounded)
        } else {
            self.passed_before.then_some(FollowUpReason::PassedBefore)
        }
    }
}
