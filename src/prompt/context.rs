//! The background that all requests of a run share.

use std::path::Path;

use serde::Serialize;

use crate::engine::Requirement;
use crate::engine::plan::Plan;

/// What every request says of the repository and of the work.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Context {
    pub guidelines: Vec<Guideline>,
    /// Those of the folders that hold changed files.
    pub package_guidelines: Vec<Guideline>,
    pub memory: Option<String>,
    pub task: Option<String>,
    /// The task as it would be with no pull request: the issues that it closes.
    #[serde(skip)]
    pub task_without_title: String,
    /// What people with write access said about the task.
    pub discussion: Option<String>,
    pub instructions: Option<String>,
    pub requirements: Vec<Requirement>,
    pub plan: Option<Plan>,
    /// Questions that were asked, each with its answer.
    pub answers: Vec<(String, String)>,
}

impl Context {
    /// Without the guidelines of packages that hold none of these files.
    pub fn for_files(&self, files: &[String]) -> Self {
        let mut context = self.clone();
        context.package_guidelines.retain(|guideline| {
            let package = Path::new(&guideline.name).parent().unwrap_or(Path::new(""));
            files
                .iter()
                .any(|file| Path::new(file).starts_with(package))
        });
        context
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Guideline {
    /// Its path in the repository.
    pub name: String,
    pub text: String,
}
