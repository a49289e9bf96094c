//! The stops that only a run with bots comes to.

use crate::engine::ItemId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Halt {
    /// This many heads have been sent back for review, and no more may be.
    Capped(usize),
    /// A fix was pushed, and left every thread as it was.
    Stuck,
    /// The coder's fix failed the gate, and was not pushed.
    Rejected,
    /// Only these items are open, and neither a fix nor a bot can close them.
    ForPeople(Vec<ItemId>),
}
