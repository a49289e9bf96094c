//! What `review` and `pr` say first: what it reviews, against what, and with whom.

use serde::Serialize;

use super::style::{INDENT, row};
use super::wrapping::fit_stdout;
use crate::engine::{SeatName, Sha};
use crate::text::{clip, count, list, one_line};

const MOST_COMMITS: usize = 5;

#[derive(Debug, Clone, Serialize)]
pub struct OpeningView {
    pub base: String,
    pub base_reason: &'static str,
    /// Oldest first.
    pub commits: Vec<CommitView>,
    pub uncommitted: bool,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub reviewers: Vec<SeatName>,
    pub coder: Option<SeatName>,
    pub test_command: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CommitView {
    pub sha: Sha,
    pub author: String,
    pub subject: String,
}

impl OpeningView {
    pub fn rows(&self, target: &str) -> Vec<(&'static str, String)> {
        let mut parts = Vec::new();
        if !self.commits.is_empty() {
            parts.push(count(self.commits.len(), "commit"));
        }
        parts.push(count(self.files, "file"));
        parts.push(format!("+{} -{}", self.added, self.removed));
        let mut rows = vec![
            ("Reviewing", format!("{target}: {}", list(parts))),
            ("Base", format!("{}, {}", self.base, self.base_reason)),
        ];
        let commits = self.commit_lines().into_iter().enumerate();
        rows.extend(commits.map(|(place, line)| (if place == 0 { "Commits" } else { "" }, line)));
        rows.push(("Reviewers", list(&self.reviewers)));
        rows.extend(self.coder.iter().map(|coder| ("Coder", coder.to_string())));
        rows.push(("Tests", self.test_command.clone().unwrap_or("none".into())));
        rows
    }

    /// The rows as a paragraph of a result.
    pub fn text(&self, target: &str) -> String {
        let line =
            |(label, text): (&str, String)| fit_stdout(&row(label, &text), INDENT.len()) + "\n";
        self.rows(target).into_iter().map(line).collect::<String>() + "\n"
    }

    /// The newest first. Authors are named if there are several, since some commits may then be another's.
    fn commit_lines(&self) -> Vec<String> {
        let mut authors: Vec<&str> = self
            .commits
            .iter()
            .map(|commit| commit.author.as_str())
            .collect();
        authors.sort_unstable();
        authors.dedup();
        let mut lines = Vec::new();
        for commit in self.commits.iter().rev().take(MOST_COMMITS) {
            let subject = clip(&one_line(&commit.subject), 60);
            lines.push(format!("{} {subject}", commit.sha.short()));
        }
        if self.commits.len() > MOST_COMMITS {
            lines.push(format!("and {} more", self.commits.len() - MOST_COMMITS));
        }
        if authors.len() > 1 {
            lines.push(format!("by {}", clip(&list(authors), 200)));
        }
        lines
    }
}
