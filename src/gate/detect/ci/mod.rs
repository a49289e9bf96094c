//! What the project's own CI runs on a change.

mod github;
mod job;
mod others;
mod portable;
mod steps;

pub use self::steps::Ci;
