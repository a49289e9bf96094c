//! Remembers the panes that we started, and which conversation each holds.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::Sha;
use crate::process::tmux;
use crate::seat::pane::locate::{PaneLocation, RunningAgents};
use crate::seat::pane::{Conversation, Homes, locate};
use crate::store;
use crate::store::Dirs;

/// How long a CLI may take to show its input box.
pub(super) const STARTUP: Duration = Duration::from_secs(60);

/// `panes/WINDOW.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Spawned {
    pub window_name: String,
    pub pane_id: String,
    pub pid: u32,
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    pub src: Option<PathBuf>,
    pub started_at: Timestamp,
    /// The commit that was checked out in `cwd` when the agent was started.
    #[serde(default)]
    pub head: Option<Sha>,
}

impl Spawned {
    pub fn holds(&self, conversation: &Conversation) -> bool {
        self.transcript.as_ref() == Some(&conversation.path)
    }
}

pub(super) struct Panes {
    dir: PathBuf,
}

impl Panes {
    pub fn under(dirs: &Dirs) -> Self {
        Self { dir: dirs.panes() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn save(&self, spawned: &Spawned) -> Result<()> {
        store::write_json(
            &self.dir.join(format!("{}.json", spawned.window_name)),
            spawned,
        )
    }

    pub fn stored(&self) -> Vec<Spawned> {
        store::entries(&self.dir)
            .iter()
            .filter_map(|file| store::read_json(file).ok()?)
            .collect()
    }

    /// Every stored pane, after looking for the transcripts that have appeared since the panes were started.
    pub async fn all(&self, homes: &Homes) -> Vec<Spawned> {
        let mut all = self.stored();
        let mut taken: Vec<PathBuf> = all
            .iter()
            .filter_map(|spawned| spawned.transcript.clone())
            .collect();
        let live = if taken.len() < all.len() {
            tmux::panes().await
        } else {
            Vec::new()
        };
        for spawned in all
            .iter_mut()
            .filter(|spawned| spawned.transcript.is_none())
        {
            if live
                .iter()
                .any(|pane| pane.pid == spawned.pid && !pane.is_dead)
                && let Some(found) = locate::new_transcript(
                    homes,
                    spawned.pid,
                    &spawned.cwd,
                    spawned.started_at,
                    &taken,
                )
                .await
            {
                taken.push(found.path.clone());
                spawned.transcript = Some(found.path);
                let _ = self.save(spawned);
            }
        }
        all
    }
}

pub(super) fn src_among(all: &[Spawned], conversation: &Conversation) -> Option<PathBuf> {
    all.iter()
        .filter(|spawned| spawned.holds(conversation))
        .find_map(|spawned| spawned.src.clone())
}

pub(super) fn find(
    running: &RunningAgents,
    all: &[Spawned],
    conversation: &Conversation,
) -> PaneLocation {
    let ours: Vec<_> = all
        .iter()
        .filter(|spawned| spawned.holds(conversation))
        .map(|spawned| (spawned.pane_id.clone(), spawned.pid))
        .collect();
    running.find(conversation, &ours)
}
