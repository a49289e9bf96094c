//! The files that `work` keeps for its user: `plan.md`, which they may edit, and each code round's
//! tree and patch.

use std::path::Path;

use anyhow::Result;

use super::Session;
use super::scope::base_of;
use crate::engine::plan::subject_of;
use crate::engine::{Policy, Sha, SubjectKind};
use crate::text::{Secrets, decode_file, pattern};
use crate::workflow::targets::WorkFlags;
use crate::{report, store};

/// The text of a plan's file, if somebody has changed it to something other than the plan `current`.
pub fn edit_of(file: &Path, current: &Sha, secrets: &Secrets) -> Result<Option<String>> {
    let Some(file) = store::read(file)?.map(|bytes| decode_file(&bytes)) else {
        return Ok(None);
    };
    // The line holds the hash of what we wrote above it, which tells an edit from a file that is only behind.
    let line = pattern!(r"(?m)^<!-- agent-loop wrote plan ([0-9a-f]{64})\b")
        .captures_iter(&file)
        .last();
    let text = line
        .as_ref()
        .and_then(|line| line.get(0))
        .map_or(file.as_str(), |line| &file[..line.start()]);
    let hash = subject_of(&secrets.scrub(text));
    let is_edited = hash != *current && line.is_none_or(|line| line[1] != *hash.as_str());
    Ok(is_edited.then(|| text.to_owned()))
}

impl Session {
    pub fn edited_plan(&self) -> Result<Option<String>> {
        let Some(work) = self
            .target
            .work()
            .filter(|work| work.half == SubjectKind::Plan)
        else {
            return Ok(None);
        };
        edit_of(&work.plan_file, &self.subject.head, &self.secrets())
    }

    /// In the plan's half.
    pub fn keep_flags(&self, flags: &WorkFlags) -> Result<()> {
        self.target
            .work()
            .map_or(Ok(()), |work| work.keep_flags(flags.clone()))
    }

    pub fn has_edited_plan(&self) -> Result<bool> {
        Ok(self.edited_plan()?.is_some())
    }

    /// Brings the files in line with the ledger. An edit that is not yet recorded is left alone.
    pub async fn write_artifacts(&self, policy: &Policy) -> Result<()> {
        let Some(work) = self.target.work() else {
            return Ok(());
        };
        if let Some((hash, plan)) = self.state.plan() {
            let record = report::revision_record(&self.head_status(policy));
            let text = format!(
                "{plan}\n\n<!-- agent-loop wrote plan {hash}. Edit only above this line. -->\n\n{record}"
            );
            return if self.has_edited_plan()? {
                Ok(())
            } else {
                store::write_atomically(&work.plan_file, text.as_bytes())
            };
        }
        let (mirror, journal) = (&self.common().mirror, &self.common().journal);
        for round in &self.state.rounds {
            let (dir, subject) = (
                journal.dir().join(format!("rounds/{}", round.number)),
                &round.subject,
            );
            if !dir.join("tree").exists() && mirror.has(&subject.head).await? {
                store::write(
                    &dir.join("change.patch"),
                    mirror.patch(base_of(subject), &subject.head).await?,
                )?;
                let tree = format!(
                    "commit {}\ntree {}\n",
                    subject.head,
                    mirror.tree(&subject.head).await?
                );
                store::write_atomically(&dir.join("tree"), tree.as_bytes())?;
            }
        }
        Ok(())
    }
}
