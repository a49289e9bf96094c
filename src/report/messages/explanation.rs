//! The parts of an explanation that loops and discussions share.

use crate::engine::StopReason;

pub struct Explanation {
    pub reason: Option<StopReason>,
    pub message: String,
    pub next_command: Option<String>,
}

/// What to tell the user about a stop.
pub(super) struct Advice {
    pub message: String,
    pub next_command: Option<String>,
}

impl Advice {
    pub fn new(message: impl Into<String>, next_command: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            next_command: Some(next_command.into()),
        }
    }
}

pub const INTERRUPTED: &str = "Interrupted. Nothing that was finished is lost.";

pub fn out_of_quota(resume_at: Option<jiff::Timestamp>) -> String {
    let when = resume_at.map_or("when it has reset".into(), |time| {
        // Rounded up, since a run in the same minute could still be refused.
        let minute = jiff::TimestampRound::new().smallest(jiff::Unit::Minute);
        let time = time
            .round(minute.mode(jiff::RoundMode::Ceil))
            .unwrap_or(time);
        let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
        format!("after {}", local.strftime("%Y-%m-%d %H:%M %Z"))
    });
    format!("Out of quota. Run again {when}; no round was spent.")
}
