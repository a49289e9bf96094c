//! Lists the conversations that could be a flow's implementer.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Flows;
use super::panes::{Spawned, find, src_among};
use crate::seat::pane::locate::{PaneLocation, RunningAgents};
use crate::seat::pane::{Conversation, Engine};

const MOST_LISTED: usize = 40;
const MOST_EXAMINED: usize = 400;

impl Flows {
    /// Newest first.
    pub async fn conversations(&self) -> Vec<Value> {
        let homes = &self.env.homes;
        let all_spawned = self.env.panes.all(homes).await;
        let running = RunningAgents::take(homes).await;
        let mut recent: Vec<_> = Engine::all()
            .flat_map(|engine| homes.recent(engine))
            .collect();
        // An agent that we started may not have written its transcript yet.
        for spawned in &all_spawned {
            if let Some(transcript) = &spawned.transcript
                && let Some(conversation) = homes.conversation(transcript)
                && !conversation.path.exists()
                && let PaneLocation::In(_) = find(&running, &all_spawned, &conversation)
            {
                recent.push((spawned.started_at, conversation));
            }
        }
        recent.sort_by_key(|(changed, _)| std::cmp::Reverse(*changed));
        recent
            .iter()
            .take(MOST_EXAMINED)
            .filter_map(|(changed, conversation)| {
                self.describe(conversation, *changed, &all_spawned, &running)
            })
            .take(MOST_LISTED)
            .collect()
    }

    /// `None` for a conversation that cannot be an implementer.
    fn describe(
        &self,
        conversation: &Conversation,
        changed: Timestamp,
        all_spawned: &[Spawned],
        running: &RunningAgents,
    ) -> Option<Value> {
        let cwd = conversation.dir().or_else(|| {
            let spawned = all_spawned
                .iter()
                .find(|spawned| spawned.holds(conversation))?;
            Some(spawned.cwd.clone())
        })?;
        // Our own reviewers and coders leave transcripts too.
        if cwd.starts_with(&self.env.dirs.cache) || cwd.starts_with(&self.env.dirs.state) {
            return None;
        }
        let pane = match find(running, all_spawned, conversation) {
            PaneLocation::In(pane) | PaneLocation::Behind(pane) => Some(pane.name),
            PaneLocation::OutsideTmux(_) | PaneLocation::Nowhere => None,
        };
        Some(json!({
            "engine": conversation.engine,
            "path": conversation.path,
            "cwd": cwd,
            "title": conversation.title(),
            "updatedAt": changed,
            "pane": pane,
            "src": src_among(all_spawned, conversation),
            "flow": self.open_flow_of(&conversation.path),
        }))
    }
}
