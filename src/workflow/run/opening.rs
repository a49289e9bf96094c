//! Says what a local run is about to review, before anybody is paid.

use anyhow::Result;

use super::Run;
use crate::engine::{Event, Mode};
use crate::report::{CommitView, FileView, OpeningView};
use crate::text::{list, paths_in_short};
use crate::workflow::env::command::Intent;
use crate::workflow::session::scope::base_of;

impl Run {
    pub async fn open(&mut self) -> Result<()> {
        let session = &self.session;
        let Some(local) = session.target().local() else {
            return Ok(());
        };
        let subject = session.subject();
        let (mut commits, change, uncommitted) = tokio::try_join!(
            session
                .common()
                .mirror
                .commits_between(base_of(subject), &subject.head),
            session.scope().change(subject),
            local.uncommitted_files(),
        )?;
        if local.is_working_tree() {
            commits.retain(|commit| commit.id != subject.head);
        }
        let choice = local.base_choice();
        let mut notes = Vec::from_iter(choice.warning.clone());
        if !uncommitted.is_empty() {
            let files = list(paths_in_short(uncommitted));
            notes.push(format!("uncommitted edits are not reviewed: {files}"));
        }
        let files: Vec<FileView> = change.files.iter().map(FileView::from).collect();
        let secrets = session.secrets();
        let commits = commits.iter().map(|commit| CommitView {
            sha: commit.id.clone(),
            author: commit.author.clone(),
            subject: secrets.scrub(commit.subject()),
        });
        let opening = OpeningView {
            base: choice.name.clone(),
            base_reason: choice.reason,
            commits: commits.collect(),
            uncommitted: local.is_working_tree(),
            files: files.len(),
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
            reviewers: self.policy.reviewers.clone(),
            coder: self
                .policy
                .coder
                .clone()
                .filter(|_| self.policy.mode != Mode::Review),
            test_command: self.policy.test_command.clone(),
        };
        // A dry run prints the rows in its result.
        if session.intent() == Intent::Write {
            (session.env().emit)(Event::Opening(opening.rows(&session.common().name)));
        }
        self.opening = Some(opening);
        for note in notes {
            self.session.note(note);
        }
        Ok(())
    }
}
