//! The commands that open no run.

pub mod agent_choice;
pub mod clean;
pub mod containment;
pub mod demo;
pub mod doctor;
pub mod file_change;
mod hook_settings;
pub mod profile;
pub mod run_tests;
pub mod skill;
pub mod trial;
pub mod workflows;
