//! Runs that a quota or a kill has stopped, with what it takes to go on with them as they were started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Session;
use crate::config::{Layer, Settings};
use crate::git::Repository;
use crate::process::environment::{secrets, variable};
use crate::store::{Dirs, Journal, Lock};

const FILE: &str = "pause";
/// They say where things are. cron and timers set none of them as a login does.
const PLACES: [&str; 9] = [
    "PATH",
    "GH_HOST",
    "GH_REPO",
    "GH_CONFIG_DIR",
    "GITHUB_API_URL",
    "GITHUB_GRAPHQL_URL",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "XDG_CONFIG_HOME",
];

/// `pause.json`. It is written when a run's first task starts, and removed when the run ends by itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pause {
    pub target: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    /// For a local run, whose command means whichever branch is checked out.
    pub checkout: Option<(PathBuf, Option<String>)>,
    /// `None` for one that was not set.
    pub variables: BTreeMap<String, Option<String>>,
    /// The user's own file.
    pub settings: Value,
    /// `None` if it was interrupted.
    pub resume_at: Option<Timestamp>,
}

/// A pause in its journal.
pub struct Paused {
    pub journal: Journal,
    pub pause: Pause,
}

impl Session {
    /// `None` if an earlier command on this target is still at a later stage. The lock says that this one lives.
    pub async fn pausable(&self, command: &str) -> Result<Option<(Paused, Lock)>> {
        let (site, secrets) = (self.site(), secrets());
        let Some(lock) = Lock::try_take(&lock_file(&site.journal))? else { return Ok(None) };
        let keys = json!(Settings::default());
        let of_settings = keys
            .as_object()
            .into_iter()
            .flat_map(|keys| keys.keys())
            .map(|key| format!("AGENT_LOOP_{}", key.to_uppercase()));
        let names = of_settings.chain(PLACES.map(String::from));
        let variables = names
            .map(|name| (name.clone(), variable(&name)))
            .filter(|(_, value)| value.as_ref().is_none_or(|it| secrets.scrub(it) == *it));
        let checkout = match site.repository.as_ref().filter(|_| self.target.conversation().is_none()) {
            Some(repository) => Some((repository.root().to_owned(), repository.branch().await?)),
            None => None,
        };
        let pause = Pause {
            target: site.name.clone(),
            args: shell_words::split(command)?
                .into_iter()
                .skip(1)
                .filter(|word| !["--detach", "--interactive"].contains(&word.as_str()))
                .collect(),
            dir: std::env::current_dir()?,
            checkout,
            variables: variables.collect(),
            settings: self.setup.users_own.as_ref().map_or(json!({}), Layer::tree),
            resume_at: None,
        };
        Ok(Some((Paused { journal: site.journal.clone(), pause }, lock)))
    }
}

fn lock_file(journal: &Journal) -> PathBuf {
    journal.dir().join("pause.lock")
}

impl Paused {
    pub fn at(journal: Journal) -> Option<Self> {
        Some(Self { pause: journal.read(FILE).ok()??, journal })
    }

    /// Those that no process is working on: all, or those that were started within `root`.
    pub fn find(dirs: &Dirs, root: Option<&Path>) -> Vec<Self> {
        let is_wanted = |it: &Self| {
            root.is_none_or(|root| it.pause.dir.starts_with(root))
                && matches!(Lock::try_take(&lock_file(&it.journal)), Ok(Some(_)))
        };
        Journal::all(dirs).into_iter().filter_map(Self::at).filter(is_wanted).collect()
    }

    pub fn name(&self) -> String {
        self.journal.name()
    }

    pub fn save(&self) -> Result<()> {
        self.journal.write(FILE, &self.pause)
    }

    pub fn remove(&self) -> Result<()> {
        self.journal.remove(FILE)
    }

    /// Why the same command would now mean another run.
    pub async fn obstacle(&self) -> Option<String> {
        let (root, branch) = self.pause.checkout.as_ref()?;
        let now = Repository::discover(root).await.ok()??.branch().await.ok()?;
        (now != *branch)
            .then(|| format!("{} is no longer on {}", root.display(), branch.as_deref().unwrap_or("a detached head")))
    }
}
