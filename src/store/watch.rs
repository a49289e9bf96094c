//! Waits for changes in folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::platform::Platform;

/// How often to poll folders whose changes the kernel does not report.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    /// The folders that could not be watched so far: they are missing, or the user's watches are
    /// used up.
    unwatched: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    pending: Arc<Pending>,
}

#[derive(Default)]
struct Pending {
    changes: Mutex<Option<Changes>>,
    wake: Notify,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Changes {
    Of(BTreeSet<PathBuf>),
    Unknown,
}

impl Watch {
    /// Watches the entries of these folders, but not their subfolders.
    pub fn of(folders: &[&Path]) -> Self {
        let pending = Arc::new(Pending::default());
        let for_watcher = pending.clone();
        let watcher = notify::recommended_watcher(move |event| for_watcher.note(event)).ok();
        let folders: Vec<PathBuf> = folders.iter().map(Into::into).collect();
        let mut watch = Self {
            watcher,
            unwatched: folders.clone(),
            folders,
            pending,
        };
        watch.attach();
        watch
    }

    fn attach(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            self.unwatched
                .retain(|folder| watcher.watch(folder, RecursiveMode::NonRecursive).is_err());
        }
    }

    /// A watch ends when its folder is removed, so a folder that itself changed is attached again.
    fn mark_unwatched(&mut self, changes: &Changes) {
        let Changes::Of(paths) = changes else {
            return;
        };
        for folder in &self.folders {
            if paths.contains(folder) && !self.unwatched.contains(folder) {
                self.unwatched.push(folder.clone());
            }
        }
    }

    /// All that has changed since the last call. Safe to cancel.
    pub async fn changes(&mut self) -> Changes {
        loop {
            if let Some(changes) = self.pending.take() {
                self.mark_unwatched(&changes);
                return changes;
            }
            // macOS reports no change to a file for as long as its writer keeps it open.
            let must_poll = !self.unwatched.is_empty() || Platform::current() == Platform::Portable;
            tokio::select! {
                () = self.pending.wake.notified() => {}
                () = tokio::time::sleep(POLL_INTERVAL), if must_poll => {
                    self.attach();
                    return Changes::Unknown;
                }
            }
        }
    }
}

impl Pending {
    fn take(&self) -> Option<Changes> {
        let mut changes = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        changes.take()
    }

    fn note(&self, event: notify::Result<notify::Event>) {
        let mut changes = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &mut *changes) {
            // Reads are ignored, or our own reading would wake us for ever.
            (Ok(event), _) if event.kind.is_access() => return,
            (Ok(event), Some(Changes::Of(paths))) if !event.need_rescan() => {
                paths.extend(event.paths)
            }
            (Ok(event), None) if !event.need_rescan() => {
                *changes = Some(Changes::Of(event.paths.into_iter().collect()))
            }
            _ => *changes = Some(Changes::Unknown),
        }
        self.wake.notify_one();
    }
}
