//! The code around a finding.

use serde::Serialize;

use crate::engine::Finding;
use crate::text::{Secrets, clip};

/// How many lines are shown on either side of a finding.
const AROUND: u32 = 4;
/// How many lines of the finding itself are shown at most.
const WITHIN: u32 = 30;

#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub(super) file: String,
    pub(super) first_line: u32,
    pub(super) lines: Vec<String>,
    pub(super) from: u32,
    pub(super) to: u32,
}

impl Excerpt {
    /// `text` is that of the finding's file. `None` if the finding has no line in it.
    pub fn of(finding: &Finding, text: &str, secrets: &Secrets) -> Option<Self> {
        let (from, last) = finding.lines()?.into_inner();
        let to = last.min(from.saturating_add(WITHIN));
        let first_line = from.saturating_sub(AROUND).max(1);
        let lines: Vec<String> = text
            .lines()
            .take(to.saturating_add(AROUND) as usize)
            .skip(first_line as usize - 1)
            .map(|line| clip(&secrets.scrub(line), 400))
            .collect();
        if lines.len() as u32 <= from.saturating_sub(first_line) {
            return None;
        }
        Some(Self {
            file: finding.file.clone()?,
            first_line,
            lines,
            from,
            to,
        })
    }
}
