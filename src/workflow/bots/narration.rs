//! The lines that say where a run with bots is in its cycle.

use crate::engine::{Facts, Policy};
use crate::report::threads::phase;
use crate::workflow::session::Session;

/// Says nothing in a run without bots.
pub fn narrate(session: &Session, policy: &Policy, facts: &Facts, text: &str) {
    if let Some(phase) = phase(facts, policy) {
        (session.env().emit)(phase.say(text));
    }
}
