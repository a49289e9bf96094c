//! Prunes old checkouts and logs. It never touches a ledger, an outbox, work that is not yet on
//! its branch, or anything that a running process holds.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::git::{Checkout, Mirror, Pool};
use crate::store;
use crate::store::{Dirs, Journal, Lock};
use crate::workflow::targets::coder_checkout::CoderCheckout;

#[derive(Debug, Default, Serialize)]
pub struct Cleaning {
    pub removed: Vec<PathBuf>,
    pub kept: Vec<Kept>,
    pub bytes: u64,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct Kept {
    pub path: PathBuf,
    pub reason: &'static str,
}

pub async fn clean(dirs: &Dirs, older_than: Duration, dry_run: bool) -> Result<Cleaning> {
    let mut cleaning = Cleaning {
        dry_run,
        ..Cleaning::default()
    };
    let mut borrowed_mirrors = Vec::new();
    for journal in Journal::all(dirs) {
        if let Some(mirror) = cleaning.clean_run(&journal, older_than).await? {
            borrowed_mirrors.push(mirror);
        }
    }
    for job in store::entries(&dirs.jobs()) {
        if is_old(&job, older_than) && Lock::try_take(&job.join("lock"))?.is_some() {
            cleaning.remove(&job)?;
        }
    }
    cleaning.remove_old_entries(&dirs.panes(), older_than)?;
    for home in store::entries(&dirs.repositories()) {
        if is_old(&Mirror::use_lock(&home), older_than) {
            cleaning
                .clean_repository(&home, borrowed_mirrors.contains(&home))
                .await?;
        }
    }
    Ok(cleaning)
}

fn is_old(path: &Path, older_than: Duration) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().unwrap_or_default() >= older_than)
}

impl Cleaning {
    /// If the coder's checkout is kept for its unfinished work, returns the mirror whose objects it borrows.
    async fn clean_run(
        &mut self,
        journal: &Journal,
        older_than: Duration,
    ) -> Result<Option<PathBuf>> {
        // Taking the lock may touch its file, so the file's age is read first.
        let was_idle = is_old(&journal.lock_file(), older_than);
        let Some(_lock) = journal.try_lock()? else {
            self.keep(journal.dir(), "a run is using it");
            return Ok(None);
        };
        self.remove_old_entries(&journal.logs(), older_than)?;
        if was_idle {
            self.remove(&journal.host_checkouts())?;
        }
        if let Some(underway) = CoderCheckout::read(journal)?
            && underway.checkout.exists()
            && Checkout::at(&underway.checkout)
                .differs_from(&underway.from)
                .await
        {
            self.keep(&underway.checkout, "it holds a coder's unfinished work");
            return Ok(Some(underway.mirror));
        }
        if was_idle {
            self.remove(&journal.coder_checkout())?;
        }
        Ok(None)
    }

    async fn clean_repository(&mut self, home: &Path, is_borrowed: bool) -> Result<()> {
        let Some(_lock) = Lock::try_take(&Mirror::use_lock(home))? else {
            self.keep(home, "a run is using it");
            return Ok(());
        };
        for pool in Pool::all(home) {
            self.remove(pool.dir())?;
        }
        let mirror = Mirror::path_in(home);
        if Mirror::keeps_commits(home).await || is_borrowed {
            self.keep(&mirror, "it holds commits that are not on their branch");
            return Ok(());
        }
        self.remove(&Mirror::submodules_in(home))?;
        self.remove(&mirror)
    }

    fn remove_old_entries(&mut self, dir: &Path, older_than: Duration) -> Result<()> {
        for entry in store::entries(dir) {
            if is_old(&entry, older_than) {
                self.remove(&entry)?;
            }
        }
        Ok(())
    }

    fn keep(&mut self, path: &Path, reason: &'static str) {
        self.kept.push(Kept {
            path: path.to_owned(),
            reason,
        });
    }

    fn remove(&mut self, dir: &Path) -> Result<()> {
        if dir.is_dir() {
            self.bytes += size(dir);
            self.removed.push(dir.to_owned());
        }
        if self.dry_run {
            Ok(())
        } else {
            store::discard_dir(dir)
        }
    }
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            store::entries(path).iter().map(|entry| size(entry)).sum()
        }
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    }
}
