//! Waits for changes in folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// How often to look where the kernel does not tell.
const TICK: Duration = Duration::from_millis(250);

pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    /// The folders that could not be watched so far: they are missing, or the user's watches are used up.
    unwatched: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    heard: Arc<Heard>,
}

#[derive(Default)]
struct Heard {
    changes: Mutex<Option<Changes>>,
    bell: Notify,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Changes {
    Of(BTreeSet<PathBuf>),
    Unknown,
}

impl Watch {
    /// Sees to the entries of these folders, and not deeper.
    pub fn of(folders: &[&Path]) -> Self {
        let heard = Arc::new(Heard::default());
        let ear = heard.clone();
        let watcher = notify::recommended_watcher(move |event| ear.note(event)).ok();
        let folders: Vec<PathBuf> = folders.iter().map(Into::into).collect();
        let mut watch = Self {
            watcher,
            unwatched: folders.clone(),
            folders,
            heard,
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

    /// All that has changed since the last call. Safe to cancel.
    pub async fn changes(&mut self) -> Changes {
        loop {
            if let Some(changes) = self
                .heard
                .changes
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take()
            {
                // A watch ends with its folder, and another of that name may come.
                let is_touched = |folder: &&PathBuf| matches!(&changes, Changes::Of(paths) if paths.contains(*folder));
                let touched: Vec<_> = self
                    .folders
                    .iter()
                    .filter(is_touched)
                    .filter(|it| !self.unwatched.contains(it))
                    .cloned()
                    .collect();
                self.unwatched.extend(touched);
                return changes;
            }
            // macOS tells nothing of a file for as long as its writer keeps it open.
            let must_look = !self.unwatched.is_empty() || !cfg!(target_os = "linux");
            tokio::select! {
                () = self.heard.bell.notified() => {}
                () = tokio::time::sleep(TICK), if must_look => {
                    self.attach();
                    return Changes::Unknown;
                }
            }
        }
    }
}

impl Heard {
    fn note(&self, event: notify::Result<notify::Event>) {
        let mut changes = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &mut *changes) {
            // Our own reading would wake us for ever.
            (Ok(event), _) if event.kind.is_access() => return,
            (Ok(event), Some(Changes::Of(paths))) if !event.need_rescan() => {
                paths.extend(event.paths)
            }
            (Ok(event), None) if !event.need_rescan() => {
                *changes = Some(Changes::Of(event.paths.into_iter().collect()))
            }
            _ => *changes = Some(Changes::Unknown),
        }
        self.bell.notify_one();
    }
}
