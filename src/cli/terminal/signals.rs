//! SIGINT and SIGTERM.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::workflow::drive::attendant::Interruption;

/// How long a command may take to wind down after a signal, as in giving a lease back.
const WIND_DOWN: Duration = Duration::from_secs(10);

/// A command has taken a signal, and will end by itself. Like the signal, this holds for the whole process.
static IS_WINDING_DOWN: AtomicBool = AtomicBool::new(false);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// Waits for a signal, on behalf of a command that then ends in its own way.
    pub async fn answer(&mut self) -> Interruption {
        let interruption = self.next().await;
        IS_WINDING_DOWN.store(true, Ordering::Relaxed);
        interruption
    }

    /// Waits for a signal that no command answers in time. A second signal ends the wait at once.
    pub async fn unanswered(&mut self) -> Interruption {
        let first = self.next().await;
        if !IS_WINDING_DOWN.load(Ordering::Relaxed) {
            return first;
        }
        let second = tokio::time::timeout(WIND_DOWN, self.next()).await;
        second.unwrap_or(first)
    }

    async fn next(&mut self) -> Interruption {
        tokio::select! {
            _ = self.interrupt.recv() => Interruption::CtrlC,
            _ = self.terminate.recv() => Interruption::Terminate,
        }
    }
}
