//! Where state, caches and the user's settings are, and how folders in them are named.

use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;

use crate::error::failure;
use crate::text::{digest, head, with_home};

#[derive(Debug, Clone)]
pub struct Dirs {
    /// What must survive: ledgers, journals, the coder's checkout, logs.
    pub state: PathBuf,
    /// What can be made again.
    pub cache: PathBuf,
    pub user_settings: Option<PathBuf>,
}

impl Dirs {
    pub fn from_environment() -> Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().ok();
        let user_settings = xdg
            .as_ref()
            .map(|xdg| xdg.config_dir().join("agent-loop/config.toml"));
        if let Some(root) = std::env::var_os("AGENT_LOOP_STATE_DIR").filter(|root| !root.is_empty())
        {
            return Ok(Self {
                user_settings,
                ..Self::under(&std::path::absolute(with_home(Path::new(&root)))?)
            });
        }
        let state = xdg.as_ref().and_then(BaseStrategy::state_dir);
        let (Some(xdg), Some(state)) = (xdg, state) else {
            return Err(failure(
                "there is no home folder to keep state in",
                "set HOME or AGENT_LOOP_STATE_DIR",
            ));
        };
        Ok(Self {
            state: state.join("agent-loop"),
            cache: xdg.cache_dir().join("agent-loop"),
            user_settings,
        })
    }

    pub fn under(root: &Path) -> Self {
        Self {
            state: root.to_owned(),
            cache: root.join("cache"),
            user_settings: None,
        }
    }

    pub fn runs(&self) -> PathBuf {
        self.state.join("runs")
    }

    /// A folder for each detached run.
    pub fn jobs(&self) -> PathBuf {
        self.state.join("jobs")
    }

    /// A file for each agent that was spawned in tmux, and a folder for what it was given.
    pub fn panes(&self) -> PathBuf {
        self.state.join("panes")
    }

    /// A file for each repository whose gate was set up here.
    pub fn pending_gates(&self) -> PathBuf {
        self.state.join("pending-gates")
    }

    pub fn repositories(&self) -> PathBuf {
        self.cache.join("repositories")
    }
}

/// A folder name that a person can recognise, made unique by a hash of `identity`.
pub fn folder_name(label: &str, identity: &[&str]) -> String {
    format!("{}-{}", slug(label), &digest(identity)[..10])
}

/// Lower-case words joined by dashes.
pub fn slug(label: &str) -> String {
    let words: Vec<&str> = label
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    head(&words.join("-"), 60).to_lowercase()
}
