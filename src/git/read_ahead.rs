//! Reads a change while a run is still waiting for the network, so that the run finds the answers ready.

use super::Mirror;
use crate::engine::Sha;
use crate::engine::commit_message::RECENT;

impl Mirror {
    /// Asks for what a round on `head` needs first. A failure is left for the run to find.
    pub async fn read_ahead(&self, base_tip: &Sha, head: &Sha) {
        let Ok(Some(base)) = self.merge_base(base_tip, head).await else {
            return;
        };
        // One at a time, since git and GitHub's client need the processor too.
        let _ = self.change_hash(&base, head).await;
        let _ = self.diff(&base, head, |_| false).await;
        let _ = self.tree_entries(base_tip).await;
        let _ = self.paths(head).await;
        let _ = self.messages(head, None, RECENT).await;
        let _ = self.messages(head, Some(&base), RECENT).await;
        let _ = self.tree_settings().await;
    }
}
