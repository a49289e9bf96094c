//! A fix that the user has taken back is not made again until they have ruled.

use crate::engine::{Commits, HeadStatus, Item, ItemId, Standing};

/// A fix that is no longer in the subject.
#[derive(Debug, Clone)]
pub struct UndoneFix {
    /// The index of the round that the fix opened.
    pub position: usize,
    pub commits: Commits,
    pub items: Vec<ItemId>,
    /// The files in which it is gone.
    pub files: Vec<String>,
}

/// The items whose fix would repeat one that was undone.
pub(super) fn contested(head_status: &HeadStatus<'_>, undone: &[UndoneFix]) -> Vec<ItemId> {
    let mut items = head_status.items_to_fix();
    items.retain(|item| {
        let mut undone = undone.iter();
        was_undone_elsewhere(item) || undone.any(|fix| fix.needs_ruling_on(item, head_status))
    });
    items.into_iter().map(|item| item.id.clone()).collect()
}

fn was_undone_elsewhere(item: &Item) -> bool {
    item.finding().standing == Some(Standing::FixUndone) && item.decision.is_none()
}

impl UndoneFix {
    fn needs_ruling_on(&self, item: &Item, head_status: &HeadStatus<'_>) -> bool {
        if !self.concerns(item) || self.ruled_in(item).is_some() {
            return false;
        }
        // A finding that comes after the user's ruling is another matter.
        let related = head_status
            .state
            .items
            .iter()
            .filter(|other| self.concerns(other));
        let first_ruling = related.filter_map(|other| self.ruled_in(other)).min();
        first_ruling.is_none_or(|round| item.raised_in() <= round)
    }

    /// A reviewer may raise the problem anew, and in other words.
    fn concerns(&self, item: &Item) -> bool {
        let file = item.finding().file.as_ref();
        let is_in_its_files = file.is_some_and(|file| self.files.contains(file));
        self.items.contains(&item.id) || (is_in_its_files && item.raised_in() > self.position)
    }

    /// The round of a decision on the item that was made after the fix.
    fn ruled_in(&self, item: &Item) -> Option<usize> {
        let (round, _) = item.decision.as_ref()?;
        (*round >= self.position).then_some(*round)
    }
}
