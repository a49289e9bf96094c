//! What the engine can ask the driver to do. The kinds differ in how the driver carries them out.

use crate::engine::bots::Request;
use crate::engine::{Check, Clearance, Entry, ItemId, SeatName, Stop};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Task(Task),
    Bots(BotAction),
    Landing(LandingAction),
    Stop(Stop),
}

/// Work that runs concurrently with other tasks, and ends in a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Task {
    /// Run the earlier tests if the fix edits them, and record the test guard's hits for this round's reviewers.
    RecordGuardHits,
    /// Record the items that another ledger has left open, so that this round's reviewers rule on them.
    RecordLeftOpen,
    Review(SeatName),
    /// Record this reviewer's earlier review of the same change, in place of asking it again.
    Carry(SeatName),
    Check(Check),
    /// Run a failed gate once more, before a coder is paid to fix what may be flaky.
    RerunGate,
    Arbitrate(ItemId),
    Triage,
    /// Record what a bot or a maintainer said on the pull request.
    Transcribe(Box<Entry>),
    Fix,
}

/// A step in dealing with review bots. The driver takes it directly, and it leaves no record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BotAction {
    RequestReview(Request),
    Await,
    AskJudge,
}

/// A step from an approval to a merge. The driver takes it directly, with no task running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LandingAction {
    DispatchCi,
    /// Dismiss the item of a check that is now ignored.
    Waive(ItemId),
    /// Wait until the checks change, or their time is up.
    AwaitCi,
    Merge(Clearance),
}

/// What the driver does next, of all the actions that are due.
pub enum Due {
    Stop(Stop),
    Work(DueWork),
}

pub enum DueWork {
    /// May be empty, when everything that is due is running or must wait.
    Tasks(Vec<Task>),
    Bots(BotAction),
    Landing(LandingAction),
}

impl Action {
    /// Whether the action may start only once every running task has ended.
    pub fn comes_alone(&self) -> bool {
        match self {
            Self::Task(task) => *task == Task::Fix,
            Self::Bots(action) => !matches!(action, BotAction::RequestReview(_)),
            Self::Landing(_) | Self::Stop(_) => true,
        }
    }
}

impl Due {
    /// An action that is no task goes first, so that a bot reads the change while our own reviewers do.
    pub fn among(actions: Vec<Action>, running: &[Task]) -> Self {
        let mut tasks = Vec::new();
        for action in actions {
            if action.comes_alone() && !running.is_empty() {
                continue;
            }
            match action {
                Action::Stop(stop) => return Self::Stop(stop),
                Action::Landing(action) => return Self::Work(DueWork::Landing(action)),
                Action::Bots(action) => return Self::Work(DueWork::Bots(action)),
                Action::Task(task) if running.contains(&task) => {}
                Action::Task(task) => tasks.push(task),
            }
        }
        Self::Work(DueWork::Tasks(tasks))
    }
}
