//! The terminal, as the workflows see it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::questions;
use super::signals::Signals;
use crate::engine::ItemId;
use crate::report::{Outcome, Progress};
use crate::workflow::drive::attendant::{
    Attendant, Confirmation, Decision, Interruption, Picked, Reason,
};

pub struct Terminal {
    progress: Rc<Progress>,
}

impl Terminal {
    pub fn new(progress: Rc<Progress>) -> Self {
        Self { progress }
    }
}

impl Attendant for Terminal {
    async fn ruling(&self, outcome: &Outcome, item: &ItemId, reason: Reason) -> Option<Decision> {
        questions::ruling(outcome, item, reason).await
    }

    async fn pick(&self, outcome: &Outcome, item: &ItemId) -> Option<Picked> {
        questions::pick(outcome, item).await
    }

    async fn answer(&self, outcome: &Outcome) -> Option<Decision> {
        questions::answer(outcome).await
    }

    async fn confirmation(&self, outcome: &Outcome) -> Option<Confirmation> {
        questions::confirmation(outcome).await
    }

    async fn show<T>(&self, heartbeat: Duration, work: impl Future<Output = T>) -> T {
        tokio::select! {
            result = work => result,
            never = self.progress.animate(heartbeat) => match never {},
        }
    }

    async fn show_until_signal<T>(
        &self,
        heartbeat: Duration,
        work: impl Future<Output = T>,
    ) -> Result<Result<T, Interruption>> {
        let mut signals = Signals::listen()?;
        Ok(tokio::select! {
            result = work => Ok(result),
            interruption = signals.answer() => Err(interruption),
            never = self.progress.animate(heartbeat) => match never {},
        })
    }

    fn finish(&self, outcome: &Outcome) {
        self.progress.finish(outcome);
    }
}
