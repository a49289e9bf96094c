//! Cancels a run's turns from outside.

use crate::engine::{Cause, Fault};

/// Ends a run's turns early. Each agent gets its grace period to exit.
#[derive(Clone, Default)]
pub struct CancelToken(tokio::sync::watch::Sender<bool>);

impl CancelToken {
    pub fn give(&self) {
        self.0.send_replace(true);
    }

    /// Waits until the token is given, and returns the fault with which a turn then ends.
    pub(super) async fn given(&self) -> Fault {
        let _ = self.0.subscribe().wait_for(|is_given| *is_given).await;
        Fault::new(Cause::Other, "it was cancelled")
    }
}
