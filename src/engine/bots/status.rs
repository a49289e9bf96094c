//! What the driver saw of the bots, and the rules that they are held to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::{BotAnswer, BotThread, Filter, Opinions, ThreadState};
use crate::engine::{Item, SeatName, Sha};

#[derive(Debug, Clone, Default)]
pub struct BotRules {
    /// The most heads that are sent back for another review.
    pub cap: usize,
    pub timeout: Duration,
    /// A bot posts its answer in pieces. The answer is complete once nothing has been added for
    /// this long.
    pub quiet_period: Duration,
    pub filter: Filter,
    /// Every finding blocks, however slight.
    pub insists: bool,
    /// The judge is asked about each finding before the coder is.
    pub consults: bool,
    /// A judge is seated, and may read unclear texts.
    pub has_judge: bool,
}

#[derive(Debug, Clone, Default)]
pub struct BotStatus {
    /// GitHub has caught up with the head, so that what it says is about that commit.
    pub is_current: bool,
    pub bot_threads: Vec<BotThread>,
    /// Each thread's index in `bot_threads`, by its URL.
    pub places: HashMap<String, usize>,
    pub answers: BTreeMap<SeatName, BotAnswer>,
    /// The heads that count toward the cap.
    pub counted_heads: BTreeSet<Sha>,
    /// For each earlier head, the files that have changed since.
    pub changed_since: BTreeMap<Sha, BTreeSet<String>>,
    pub waited: Duration,
    /// The time since a bot last wrote. `None` if no bot has written during this wait.
    pub still_for: Option<Duration>,
    /// How long to wait for a bot's first review before asking for it.
    pub patience: Duration,
    pub opinions: Opinions,
    /// The seat that gave the `opinions`.
    pub judge: SeatName,
}

impl BotStatus {
    /// The threads in which an item was reported.
    pub fn threads_of<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = &'a BotThread> {
        item.postings()
            .filter_map(|posting| self.bot_threads.get(*self.places.get(&posting.url)?))
    }

    pub(super) fn is_unresolved(&self, item: &Item) -> bool {
        self.threads_of(item)
            .any(|bot_thread| bot_thread.state == ThreadState::Unresolved)
    }

    pub(super) fn has_changed(&self, file: &str, since: &Sha) -> bool {
        self.changed_since
            .get(since)
            .is_some_and(|files| files.contains(file))
    }
}
