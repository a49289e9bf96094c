//! The background that all requests of a run share.

use serde::Serialize;

use crate::engine::Requirement;
use crate::engine::plan::Plan;

/// What every request says of the repository and of the work.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Context {
    pub guidelines: Vec<Guideline>,
    pub memory: Option<String>,
    pub task: Option<String>,
    /// What people with write access said about the task.
    pub discussion: Option<String>,
    pub instructions: Option<String>,
    pub requirements: Vec<Requirement>,
    pub plan: Option<Plan>,
    /// Questions that were asked, each with its answer.
    pub answers: Vec<(String, String)>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Guideline {
    pub name: &'static str,
    pub text: String,
}
