//! Says what `review` or `pr` is about to review, before anybody is paid.

use anyhow::Result;

use super::Run;
use crate::engine::{Event, Mode};
use crate::report::{CommitView, FileView, OpeningView};
use crate::text::{list, paths_in_short};
use crate::workflow::env::command::Intent;
use crate::workflow::session::scope::base_of;

impl Run {
    pub async fn announce(&mut self) -> Result<()> {
        let session = &self.session;
        let local = session.target().local();
        let subject = session.subject();
        let uncommitted_files = async {
            match local {
                Some(local) => local.uncommitted_files().await,
                None => Ok([].as_slice()),
            }
        };
        let (mut commits, change, uncommitted) = tokio::try_join!(
            session
                .common()
                .mirror
                .commits_between(base_of(subject), &subject.head),
            session.scope().change(subject),
            uncommitted_files,
        )?;
        let is_working_tree = session.target().is_working_tree();
        if is_working_tree {
            commits.retain(|commit| commit.id != subject.head);
        }
        let mut notes = Vec::new();
        let (base, base_reason) = match local {
            Some(local) => {
                let choice = local.base_choice();
                notes.extend(choice.warning.clone());
                (choice.name.clone(), choice.reason)
            }
            None => {
                let branch = session.target().base_branch().await?;
                (branch.unwrap_or_default(), "the pull request's base")
            }
        };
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
            base,
            base_reason,
            commits: commits.collect(),
            uncommitted: is_working_tree,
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
