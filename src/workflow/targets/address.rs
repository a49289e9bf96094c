//! How to open a run again, from any folder and any process.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::name::TargetName;
use crate::config::Layer;
use crate::engine::Event;
use crate::store::Dirs;
use crate::workflow::env::command::CommandEnv;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunAddress {
    pub target: TargetName,
    pub dir: PathBuf,
    /// The branch that the run is on, whichever is checked out later.
    #[serde(default)]
    branch: Option<String>,
    gh_command: String,
    github_args: String,
    /// The settings that came from variables and from flags.
    settings: Vec<Value>,
}

impl RunAddress {
    pub fn new(target: TargetName, env: &CommandEnv, branch: Option<String>) -> Self {
        Self {
            branch,
            target,
            dir: env.dir.clone(),
            gh_command: env.gh_command.clone(),
            github_args: env.github_args.clone(),
            settings: env.stronger.iter().map(Layer::tree).collect(),
        }
    }

    /// The environment in which the run was started.
    pub fn env(
        &self,
        dirs: Dirs,
        command_line: String,
        emit: Rc<dyn Fn(Event)>,
    ) -> Result<CommandEnv> {
        Ok(CommandEnv {
            dirs,
            branch: self.branch.clone(),
            gh_command: self.gh_command.clone(),
            github_args: self.github_args.clone(),
            stronger: self
                .settings
                .iter()
                .cloned()
                .map(Layer::from_flags)
                .collect(),
            ..CommandEnv::new(self.dir.clone(), Layer::default(), command_line, emit)?
        })
    }
}
