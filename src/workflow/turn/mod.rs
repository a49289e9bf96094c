//! One task each: a coder's, reviewer's or planner's turn, or a run of the gate.

pub mod briefing;
pub mod check;
pub mod coder;
mod coder_tools;
mod coding;
pub mod committing;
pub mod conflict;
pub mod context;
pub mod gate_env;
pub mod guard;
pub mod guidelines;
pub mod judging;
pub mod planner;
pub mod reading;
pub mod reviewer;
pub mod scripts;
pub mod sources;
pub mod terms;
pub mod undone;
pub mod vetting;
mod workspace;
