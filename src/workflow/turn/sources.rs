//! The files of the head, in which quotes are looked for.

use std::collections::HashMap;

use anyhow::Result;

use super::context::TaskContext;
use crate::engine::diff::Diff;
use crate::engine::judge::anchor::{self, Source};
use crate::engine::judge::quote::Quote;
use crate::engine::{Anchor, Finding};
use crate::text::{Secrets, decode_file};

/// The most searches of the whole commit for one review. A quote that was not searched for does not count as
/// unfounded.
const MOST_SEARCHES: usize = 50;
const MOST_FRAGMENTS: usize = 100;

/// Reads the head's files on demand, each at most once.
pub struct Sources<'a> {
    task_context: &'a TaskContext,
    files: HashMap<String, Option<Source>>,
    paths: Option<Vec<String>>,
    searches: usize,
}

impl<'a> Sources<'a> {
    pub fn of(task_context: &'a TaskContext) -> Self {
        Self {
            task_context,
            files: HashMap::new(),
            paths: None,
            searches: 0,
        }
    }

    pub async fn get(&mut self, path: Option<&str>) -> Result<Option<&Source>> {
        let Some(path) = path else { return Ok(None) };
        if !self.files.contains_key(path) {
            let resources = &self.task_context.resources;
            let bytes = resources
                .mirror
                .file(&self.task_context.subject.head, path)
                .await?;
            // Quotes were scrubbed, so the text that they are looked for in must be too.
            self.files.insert(
                path.to_owned(),
                bytes.map(|bytes| {
                    Source::new(resources.turn_runner.secrets.scrub(&decode_file(&bytes)))
                }),
            );
        }
        Ok(self.files[path].as_ref())
    }

    /// Corrects the finding's file and line, and says whether its quote is in the commit.
    pub async fn anchor(&mut self, finding: &mut Finding, change: &Diff) -> Result<()> {
        if let Some(written) = finding.file.take() {
            finding.file = Some(self.repository_path(written, change).await?);
        }
        let source = if finding.quote.is_some() {
            self.get(finding.file.as_deref()).await?
        } else {
            None
        };
        anchor::anchor(finding, source, change);
        if finding.anchor == Anchor::Unfounded {
            self.search_commit(finding).await?;
        }
        // The diff and the search are not scrubbed, so a scrubbed quote that they lack may still be true.
        let quote = finding.quote.as_deref();
        if finding.anchor == Anchor::Unfounded && quote.is_some_and(Secrets::may_have_changed) {
            finding.anchor = Anchor::Unquoted;
        }
        Ok(())
    }

    async fn repository_path(&mut self, written: String, change: &Diff) -> Result<String> {
        if change.file(&written).is_some() {
            return Ok(written);
        }
        if self.paths.is_none() {
            let mut paths = self
                .task_context
                .resources
                .mirror
                .paths(&self.task_context.subject.head)
                .await?;
            paths.extend(
                change
                    .files
                    .iter()
                    .filter(|file| file.new_blob.is_none())
                    .map(|file| file.path.clone()),
            );
            self.paths = Some(paths);
        }
        let meant = anchor::meant_path(&written, self.paths.iter().flatten().map(String::as_str));
        Ok(meant.map_or(written, str::to_owned))
    }

    /// Searches the whole commit for a quote that is neither in its file nor in the change.
    async fn search_commit(&mut self, finding: &mut Finding) -> Result<()> {
        let quote = finding.quote.clone().unwrap_or_default();
        let fragments = Quote(&quote).fragments();
        self.searches += 1;
        if self.searches > MOST_SEARCHES || fragments.len() > MOST_FRAGMENTS {
            finding.anchor = Anchor::Unquoted;
            return Ok(());
        }
        let files = self
            .task_context
            .resources
            .mirror
            .files_with(&self.task_context.subject.head, &fragments)
            .await?;
        if !files.is_empty() {
            finding.anchor = Anchor::Unquoted;
        }
        if let [only] = &files[..]
            && let Some(source) = self.get(Some(only)).await?
            && let Some(line) = anchor::find(&quote, source, finding.line)
        {
            anchor::place(finding, Anchor::Found, only.clone(), line);
        }
        Ok(())
    }
}
