//! The groups of flags that several commands share.

pub mod agents;
pub mod bots;
pub mod ci;
pub mod containment;
pub mod defaults;
pub mod issue;
pub mod pull;
pub mod run;
pub mod shared;
pub mod target;
pub mod unattended;
