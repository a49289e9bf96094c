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
    let is_old = |path: &Path| {
        path.metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|time| time.elapsed().unwrap_or_default() >= older_than)
    };
    let mut borrowed_mirrors = Vec::new();
    for journal in Journal::all(dirs) {
        let was_idle = is_old(&journal.lock_file());
        let Some(_lock) = journal.try_lock()? else {
            cleaning.keep(journal.dir(), "a run is using it");
            continue;
        };
        store::entries(&journal.logs())
            .iter()
            .filter(|logs| is_old(logs))
            .try_for_each(|logs| cleaning.remove(logs))?;
        if was_idle {
            cleaning.remove(&journal.host_checkouts())?;
        }
        match CoderCheckout::read(&journal)? {
            Some(underway)
                if underway.checkout.exists()
                    && Checkout::at(&underway.checkout)
                        .differs_from(&underway.from)
                        .await =>
            {
                cleaning.keep(&underway.checkout, "it holds a coder's unfinished work");
                borrowed_mirrors.push(underway.mirror);
            }
            _ if was_idle => cleaning.remove(&journal.coder_checkout())?,
            _ => {}
        }
    }
    for job in store::entries(&dirs.jobs())
        .iter()
        .filter(|job| is_old(job))
    {
        if Lock::try_take(&job.join("lock"))?.is_some() {
            cleaning.remove(job)?;
        }
    }
    store::entries(&dirs.panes())
        .iter()
        .filter(|input| is_old(input))
        .try_for_each(|input| cleaning.remove(input))?;
    for home in store::entries(&dirs.repositories())
        .iter()
        .filter(|home| is_old(&Mirror::use_lock(home)))
    {
        let Some(_lock) = Lock::try_take(&Mirror::use_lock(home))? else {
            cleaning.keep(home, "a run is using it");
            continue;
        };
        Pool::all(home)
            .iter()
            .try_for_each(|pool| cleaning.remove(pool.dir()))?;
        if Mirror::keeps_commits(home) || borrowed_mirrors.contains(home) {
            cleaning.keep(
                &Mirror::path_in(home),
                "it holds commits that are not on their branch",
            );
        } else {
            cleaning.remove(&Mirror::path_in(home))?;
        }
    }
    Ok(cleaning)
}

impl Cleaning {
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
            store::remove_dir(dir)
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
