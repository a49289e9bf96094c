//! What follows an agreed split: its issues are filed, or are said not to be.

use anyhow::Result;

use super::{Discussion, reported};
use crate::engine::discussion::DiscussionVerdict;
use crate::engine::phases::PlanStage;
use crate::text::{clip, one_line};
use crate::workflow::issue::split;

/// GitHub's limit is 256 characters, and the parent's number goes before it.
const TITLE_BYTES: usize = 200;

impl Discussion {
    pub(super) async fn follow_through(&mut self, verdict: &DiscussionVerdict) -> Result<()> {
        let stages = stages(verdict);
        if stages.is_empty() {
            return Ok(());
        }
        if self.options.files_split_issues {
            let children = split::materialize(&mut self.session, &self.subject, &stages).await?;
            self.split_issues = children.into_iter().map(reported).collect();
        } else if self.written.is_empty() {
            // A final summary that was written just now says so itself.
            split::warn_unfiled(&mut self.session, &self.subject, &stages).await?;
        }
        Ok(())
    }

    /// What [`Self::follow_through`] would file.
    pub(super) fn filing_steps(&self, verdict: &DiscussionVerdict) -> Result<Vec<String>> {
        if !self.options.files_split_issues || !self.split_issues.is_empty() {
            return Ok(Vec::new());
        }
        let stages = stages(verdict);
        Ok(split::distinct(&self.session, &stages)?
            .iter()
            .map(|stage| format!("file \"{}\"", stage.title))
            .collect())
    }
}

/// A proposal is meant to be a title. One that is more keeps its whole text in the issue's body.
fn stages(verdict: &DiscussionVerdict) -> Vec<PlanStage> {
    let stage = |proposal: &String| {
        let title = clip(&one_line(proposal), TITLE_BYTES);
        PlanStage {
            summary: if title == *proposal {
                String::new()
            } else {
                proposal.clone()
            },
            title,
        }
    };
    verdict.split_proposals().iter().map(stage).collect()
}
