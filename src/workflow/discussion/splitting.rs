//! After the debaters agree on a split: files its issues, or says that they were not filed.

use anyhow::Result;

use super::{Discussion, reported};
use crate::engine::discussion::DiscussionVerdict;
use crate::engine::phases::PlanStage;
use crate::text::{clip, one_line};
use crate::workflow::issue::split;

/// GitHub's limit is 256 characters, and the parent's number goes before it.
const TITLE_BYTES: usize = 200;

impl Discussion {
    pub(super) async fn file_or_warn_of_split(
        &mut self,
        verdict: &DiscussionVerdict,
    ) -> Result<()> {
        let stages = stages(verdict);
        if stages.is_empty() {
            return Ok(());
        }
        if self.options.files_split_issues {
            let children = split::materialize(&mut self.session, &self.subject, &stages).await?;
            self.split_issues = children.into_iter().map(reported).collect();
        } else if self.written.is_empty() {
            // A final summary that this invocation wrote already holds the warning.
            split::warn_unfiled(&mut self.session, &self.subject, &stages).await?;
        }
        Ok(())
    }

    /// What [`Self::file_or_warn_of_split`] would file.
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

/// A proposal is meant to be a title. If it is too long for one, its whole text goes in the issue's body.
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
