//! What a run needs from the terminal: a display, signals, and a person's answers.

use std::time::Duration;

use anyhow::Result;

use crate::engine::{Choice, ItemId, Pick};
use crate::report::Outcome;

/// The signal that ended a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    CtrlC,
    Terminate,
}

/// A person's choice, and the reason for it.
pub type Decision = (Choice, String);

/// A person's answer to a plan or a result of `work`.
pub enum Confirmation {
    Confirm,
    Other(Decision),
}

/// A person's answer to an open item, before the coder is paid.
pub enum Picked {
    Keep(Pick),
    Dismiss(Decision),
}

/// Whether a dismissal must say why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Required,
    Optional,
}

/// Each question returns `None` if the person leaves it for `decide`.
pub trait Attendant {
    async fn ruling(&self, outcome: &Outcome, item: &ItemId, reason: Reason) -> Option<Decision>;

    async fn pick(&self, outcome: &Outcome, item: &ItemId) -> Option<Picked>;

    async fn answer(&self, outcome: &Outcome) -> Option<Decision>;

    async fn confirmation(&self, outcome: &Outcome) -> Option<Confirmation>;

    /// Shows progress while the work goes on.
    async fn show<T>(&self, heartbeat: Duration, work: impl Future<Output = T>) -> T;

    /// The same as [`Attendant::show`], but a signal ends the work.
    async fn show_until_signal<T>(
        &self,
        heartbeat: Duration,
        work: impl Future<Output = T>,
    ) -> Result<Result<T, Interruption>>;

    /// Ends the display.
    fn finish(&self, outcome: &Outcome);
}
