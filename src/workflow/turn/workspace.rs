//! The checkout in which a coder works. It survives a kill, and a file that goes missing from it is never taken for the
//! coder's deletion.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::coder_tools;
use super::committing::committer::Committer;
use super::context::{RunResources, TaskContext};
use crate::engine::judge::leftovers::is_unexplained_loss;
use crate::engine::{Event, Sha};
use crate::git::{Checkout, Leftovers};
use crate::seat::Seat;
use crate::store;
use crate::text::{clip, list};
use crate::workflow::targets::coder_checkout::{CoderCheckout, FilesLeft};

pub struct Workspace<'a> {
    task_context: &'a TaskContext,
    coder: &'a Seat,
    /// The commit that the turn starts from.
    start: &'a Sha,
    pub checkout: Checkout,
    /// The checkout holds the work of an earlier attempt.
    pub is_resumed: bool,
}

impl<'a> Workspace<'a> {
    /// The checkout at `start`, with the work of an interrupted turn if there is any. The replies that are saved under
    /// `turns` are forgotten unless the checkout is as they left it.
    pub async fn take(
        task_context: &'a TaskContext,
        coder: &'a Seat,
        start: &'a Sha,
        turns: &[String],
    ) -> Result<Self> {
        let RunResources {
            mirror,
            turn_runner,
            ..
        } = &*task_context.resources;
        let journal = &turn_runner.journal;
        let mut workspace = Self {
            task_context,
            coder,
            start,
            checkout: Checkout::at(&CoderCheckout::folder(journal, mirror, &coder.settings)),
            is_resumed: false,
        };
        let underway = CoderCheckout::read(journal)?.filter(|underway| underway.checkout.is_dir());
        match underway {
            Some(underway) if underway.from == *start => {
                workspace.checkout = Checkout::at(&underway.checkout);
                workspace.resume(&underway, turns).await?;
                return Ok(workspace);
            }
            Some(underway) if mirror.holds_whole(&[&underway.from]).await? => {
                let earlier = Workspace {
                    start: &underway.from,
                    checkout: Checkout::at(&underway.checkout),
                    ..workspace
                };
                earlier.keep_aside(&underway, start).await?;
            }
            _ => {}
        }
        workspace.begin(turns).await?;
        Ok(workspace)
    }

    pub fn committer(&self) -> Result<Committer<'_>> {
        let underway = CoderCheckout::read(&self.resources().turn_runner.journal)?;
        let left = underway.and_then(|underway| underway.left);
        Ok(Committer {
            deleted: left.unwrap_or_default().deleted,
            task_context: self.task_context,
            coder: self.coder,
            checkout: &self.checkout,
            start: self.start,
        })
    }

    /// Throws the checkout away, with the replies that describe it.
    pub async fn begin_again(&mut self, turns: &[String]) -> Result<()> {
        CoderCheckout::end(&self.resources().turn_runner.journal)?;
        store::discard_dir(self.checkout.path())?;
        self.begin(turns).await
    }

    /// What a coder has just left. `None` if the checkout has been damaged, so that this cannot be told.
    pub async fn files_left(&self) -> Option<FilesLeft> {
        if !self.checkout.is_still_whole() {
            return None;
        }
        // The coder may have changed git's settings here, and those can name programs.
        self.restore().await.ok()?;
        Some(FilesLeft {
            deleted: names(&self.checkout.missing_files(self.start).await.ok()?),
            added: names(&self.checkout.new_files(self.start).await.ok()?),
        })
    }

    /// Whether so many files are gone that the coder's `summary` would have said so.
    pub async fn is_suspect(&self, left: &FilesLeft, summary: &str) -> Result<bool> {
        if left.deleted.is_empty() {
            return Ok(false);
        }
        let tracked = self.resources().mirror.paths(self.start).await?.len();
        Ok(is_unexplained_loss(
            &left.deleted,
            left.added.len(),
            tracked,
            summary,
        ))
    }

    /// Notes that a turn is under way, and how the coder's last call left the files.
    pub fn note(&self, left: Option<FilesLeft>) -> Result<()> {
        let record = CoderCheckout {
            from: self.start.clone(),
            checkout: self.checkout.path().to_owned(),
            mirror: self.resources().mirror.home().into(),
            left,
        };
        record.begin(&self.resources().turn_runner.journal)
    }

    fn resources(&self) -> &RunResources {
        &self.task_context.resources
    }

    async fn restore(&self) -> Result<()> {
        let RunResources {
            mirror, identity, ..
        } = self.resources();
        self.checkout
            .restore(mirror, self.start, &self.coder.hidden_files())
            .await?;
        self.checkout.adopt(identity)
    }

    fn forget(&self, turns: &[String]) -> Result<()> {
        let journal = &self.resources().turn_runner.journal;
        turns.iter().try_for_each(|turn| journal.forget_turn(turn))
    }

    async fn begin(&mut self, turns: &[String]) -> Result<()> {
        let RunResources {
            mirror, identity, ..
        } = self.resources();
        self.forget(turns)?;
        CoderCheckout::end(&self.resources().turn_runner.journal)?;
        let hidden = self.coder.hidden_files();
        self.checkout
            .reset(mirror, self.start, &hidden, Leftovers::KeepIgnored)
            .await?;
        self.checkout.adopt(identity)?;
        self.checkout.forget_hidden_edits()?;
        // Before the turn is noted as begun, or a submodule at its earlier commit would be taken for the coder's edit.
        coder_tools::fill(self.task_context, &self.checkout, self.start).await;
        self.checkout.mark_whole()?;
        self.is_resumed = false;
        self.note(None)
    }

    async fn resume(&mut self, underway: &CoderCheckout, turns: &[String]) -> Result<()> {
        if !self.make_whole(underway).await? {
            self.forget(turns)?;
        }
        self.is_resumed = self.checkout.differs_from(self.start).await;
        Ok(())
    }

    /// Puts back the missing files, unless all is as the coder left it. Returns whether it was.
    async fn make_whole(&self, underway: &CoderCheckout) -> Result<bool> {
        let Self {
            checkout, start, ..
        } = self;
        let mirror = &self.resources().mirror;
        checkout
            .rebuild_git_dir(mirror, start, &self.coder.hidden_files())
            .await?;
        self.restore().await?;
        let left = underway.left.clone().unwrap_or_default();
        let missing = checkout.missing_files(start).await?;
        let is_as_left = names(&missing).is_subset(&left.deleted)
            && left
                .added
                .is_subset(&names(&checkout.new_files(start).await?));
        // The coder's own deletions are undone too, since one may be half of a move whose other half is gone.
        if !is_as_left && !missing.is_empty() {
            checkout.put_back(start, &missing).await?;
            let text = format!(
                "put back in the coder's checkout, since files went missing from it: {}",
                clip(&list(names(&missing)), 200)
            );
            (self.resources().turn_runner.emit)(Event::Note(text));
        }
        coder_tools::fill(self.task_context, checkout, start).await;
        checkout.mark_whole()?;
        Ok(is_as_left)
    }

    /// Commits the edits of an interrupted turn, and tells the user how to get them, unless `head` has them.
    async fn keep_aside(&self, underway: &CoderCheckout, head: &Sha) -> Result<()> {
        let RunResources {
            mirror,
            turn_runner,
            ..
        } = self.resources();
        self.make_whole(underway).await?;
        if let Some(own) = self.checkout.unedited_head().await?
            && mirror.is_ancestor(&own, head).await?
        {
            return Ok(());
        }
        let work = self
            .committer()?
            .draft("Unfinished work of an interrupted fix")
            .await?;
        if let Some(kept) = work.commit {
            let text = format!(
                "the head moved under an interrupted fix, whose work is kept aside. To take it: {}",
                mirror.how_to_take(&kept)
            );
            (turn_runner.emit)(Event::Note(text));
        }
        Ok(())
    }
}

fn names(paths: &[PathBuf]) -> BTreeSet<String> {
    let names = paths.iter().map(|path| path.to_string_lossy());
    names.map(Into::into).collect()
}
