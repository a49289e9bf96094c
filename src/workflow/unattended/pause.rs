//! Runs that a quota or a kill has stopped, with what it takes to go on with them as they were started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{Layer, Settings};
use crate::engine::Remedy;
use crate::git::Repository;
use crate::process::environment::{GITHUB_TOKENS, LEDGER_KEY, secrets, variable};
use crate::report::StopReason;
use crate::seat::vendor;
use crate::store::{Dirs, Journal, Lock};
use crate::workflow::session::Session;

const FILE: &str = "pause";
/// The variables that say where things are. cron and timers do not set them as a login does.
const PLACES: [&str; 7] = [
    "PATH",
    "GH_HOST",
    "GH_REPO",
    "GH_CONFIG_DIR",
    "GITHUB_API_URL",
    "GITHUB_GRAPHQL_URL",
    "XDG_CONFIG_HOME",
];

/// The variables that log a run in to GitHub, the ledger and the agents. Without the ledger's key, a resumed run
/// would pay again, and post records that count for nobody.
fn credentials() -> impl Iterator<Item = &'static str> {
    GITHUB_TOKENS
        .iter()
        .copied()
        .chain(vendor::key_variables())
        .chain([LEDGER_KEY])
        .chain(vendor::token_variables())
}

/// How a command ended, as far as its pause cares.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ended {
    /// With a verdict, or with something that only a person can change.
    #[default]
    Settled,
    Failed,
    /// Something did not answer, and may later.
    Unavailable,
    OutOfQuota(Option<Timestamp>),
    Interrupted,
}

impl Ended {
    /// No reason means a plain error.
    pub fn of(reason: Option<StopReason>, resume_at: Option<Timestamp>) -> Self {
        match reason.map(StopReason::remedy) {
            Some(Remedy::RerunAfterQuota) => Self::OutOfQuota(resume_at),
            None if resume_at.is_some() => Self::OutOfQuota(resume_at),
            None => Self::Failed,
            Some(Remedy::RerunNow) => Self::Interrupted,
            Some(Remedy::RerunLater) => Self::Unavailable,
            Some(Remedy::NotNeeded | Remedy::MoreRounds | Remedy::Decision | Remedy::Answer) => {
                Self::Settled
            }
        }
    }

    /// Why the run is held, if this ending gives a reason.
    fn hold(self, has_started: bool, lacks_secrets: bool) -> Option<Hold> {
        match self {
            Self::OutOfQuota(_) => Some(Hold::Quota),
            Self::Interrupted => Some(Hold::Interruption),
            Self::Failed | Self::Unavailable if lacks_secrets => Some(Hold::Secrets),
            Self::Unavailable if !has_started => Some(Hold::Outage),
            Self::Settled | Self::Failed | Self::Unavailable => None,
        }
    }
}

/// Why a run that has ended is still paused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Quota,
    Interruption,
    /// The run was resumed without a token or key that it was started with.
    Secrets,
    /// The run was resumed, and could not reach its target or its agents.
    Outage,
}

/// The pauses that a command has had to do with.
pub struct Pauses {
    /// The pause that `resume` started the command from.
    pub resumed: Option<Paused>,
    /// The command's own pause, once it has opened its target.
    pub own: Option<Paused>,
    /// Whether a task began, or the target turned out to be closed. Any failure before that is a failure to start.
    pub has_started: bool,
}

impl Pauses {
    /// The one place that decides whether a run stays paused. Returns the pause that it has written.
    pub fn settle(self, ended: Ended) -> Result<Option<Paused>> {
        let lacks_secrets = self
            .resumed
            .as_ref()
            .is_some_and(|paused| !paused.pause.missing_secrets().is_empty());
        let hold = ended.hold(self.has_started, lacks_secrets);
        let failed_to_start =
            !self.has_started && matches!(ended, Ended::Failed | Ended::Unavailable);
        if failed_to_start && hold.is_none() {
            return Ok(None);
        }
        let paused = match (self.own, self.resumed) {
            // A command that could not start has no run of its own to pause.
            (Some(_), resumed) if failed_to_start => resumed,
            // Only the first pause knows which secrets the run had.
            (Some(_), Some(first)) if hold == Some(Hold::Secrets) => Some(first),
            (Some(own), _) => Some(own),
            // Another process may have taken the run meanwhile.
            (None, resumed) => resumed.and_then(|paused| Paused::idle(paused.journal)),
        };
        let Some(mut paused) = paused else {
            return Ok(None);
        };
        if hold.is_none() {
            paused.remove()?;
            return Ok(None);
        }
        paused.pause.hold = hold;
        paused.pause.resume_at = match ended {
            Ended::OutOfQuota(until) => until,
            _ => None,
        };
        paused.save()?;
        Ok(Some(paused))
    }
}

/// `pause.json`, which is written when a run's first task starts, and removed when the run ends by itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pause {
    pub target: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    /// For a local run, whose command means whichever branch is checked out.
    pub checkout: Option<(PathBuf, Option<String>)>,
    /// `None` for a variable that was not set.
    pub variables: BTreeMap<String, Option<String>>,
    /// The names of the variables that held secrets.
    pub secrets: Vec<String>,
    /// The settings of the user's own file.
    pub settings: Value,
    /// `None` unless the run is out of quota until a known time.
    pub resume_at: Option<Timestamp>,
    /// `None` while the run goes on, and so also after a kill.
    #[serde(default)]
    pub hold: Option<Hold>,
    /// The folder of the `--detach` job that started the run.
    #[serde(default)]
    pub job: Option<PathBuf>,
}

impl Pause {
    pub fn command(&self) -> &str {
        self.args.first().map_or("", String::as_str)
    }

    /// Gives a process the folder and the variables that the run was started with.
    pub fn restore_in(&self, command: &mut tokio::process::Command) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.current_dir(&self.dir);
    }

    pub fn missing_secrets(&self) -> Vec<&str> {
        self.secrets
            .iter()
            .map(String::as_str)
            .filter(|name| variable(name).is_none())
            .collect()
    }

    /// The quota's reset time, if that is still to come.
    pub fn waits_until(&self) -> Option<Timestamp> {
        self.resume_at.filter(|time| *time > Timestamp::now())
    }
}

/// A pause in its journal.
#[derive(Clone)]
pub struct Paused {
    pub journal: Journal,
    pub pause: Pause,
}

/// `None` if an earlier command on this target is still at a later stage. The lock marks the run as taken.
pub async fn pausable(session: &Session, args: Vec<String>) -> Result<Option<(Paused, Lock)>> {
    let common = session.common();
    let secrets = secrets();
    let Some(mut lock) = Lock::try_take(&lock_file(&common.journal))? else {
        return Ok(None);
    };
    lock.sign(&std::process::id().to_string())?;
    let keys = json!(Settings::default());
    let of_settings = keys
        .as_object()
        .into_iter()
        .flat_map(|keys| keys.keys())
        .map(|key| format!("AGENT_LOOP_{}", key.to_uppercase()));
    let names = of_settings.chain(
        PLACES
            .into_iter()
            .chain(vendor::home_variables())
            .map(String::from),
    );
    let variables = names
        .map(|name| (name.clone(), variable(&name)))
        .filter(|(_, value)| {
            value
                .as_ref()
                .is_none_or(|text| secrets.scrub(text) == *text)
        });
    let is_local = session.target().conversation().is_none();
    let checkout = match &common.repository {
        Some(repository) if is_local => {
            Some((repository.root().to_owned(), repository.branch().await?))
        }
        _ => None,
    };
    let pause = Pause {
        target: common.name.clone(),
        args,
        dir: std::env::current_dir()?,
        checkout,
        variables: variables.collect(),
        secrets: credentials()
            .filter(|name| variable(name).is_some())
            .map(Into::into)
            .collect(),
        settings: session
            .env()
            .users_own
            .as_ref()
            .map_or(json!({}), Layer::tree),
        resume_at: None,
        hold: None,
        job: None,
    };
    Ok(Some((
        Paused {
            journal: common.journal.clone(),
            pause,
        },
        lock,
    )))
}

/// Held by the process that works on the run, and signed with its id.
pub(super) fn lock_file(journal: &Journal) -> PathBuf {
    journal.dir().join("pause.lock")
}

impl Paused {
    pub fn at(journal: Journal) -> Option<Self> {
        Some(Self {
            pause: journal.read(FILE).ok()??,
            journal,
        })
    }

    /// The pauses that no process is working on. With a `root`, only those of runs started within it.
    pub fn find(dirs: &Dirs, root: Option<&Path>) -> Vec<Self> {
        let is_wanted = |paused: &Self| root.is_none_or(|root| paused.pause.dir.starts_with(root));
        Journal::all(dirs)
            .into_iter()
            .filter_map(Self::idle)
            .filter(is_wanted)
            .collect()
    }

    /// Reads the pause afresh. `None` if a process is working on the run.
    pub fn idle(journal: Journal) -> Option<Self> {
        Self::at(journal)
            .filter(|paused| matches!(Lock::try_take(&lock_file(&paused.journal)), Ok(Some(_))))
    }

    /// Keeps two `resume`s from starting the same run.
    pub fn claim(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.journal.dir().join("resume.lock"))
    }

    /// A branch has one task at a time, and to resume an earlier one would make it the one that `decide` confirms.
    pub fn drop_earlier_tasks(&self) -> Result<()> {
        let is_work = |paused: &Self| {
            paused.pause.command() == "work" && paused.pause.checkout == self.pause.checkout
        };
        if !is_work(self) {
            return Ok(());
        }
        for paused in Self::find(&Dirs::from_environment()?, None) {
            if is_work(&paused) {
                paused.remove()?;
            }
        }
        Ok(())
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
        if self.pause.missing_secrets().contains(&LEDGER_KEY) {
            return Some(format!(
                "it was started with {LEDGER_KEY}, which is not set here"
            ));
        }
        let (root, branch) = self.pause.checkout.as_ref()?;
        let now = Repository::discover(root)
            .await
            .ok()??
            .branch()
            .await
            .ok()?;
        (now != *branch).then(|| {
            format!(
                "{} is no longer on {}",
                root.display(),
                branch.as_deref().unwrap_or("a detached head")
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_stays_paused_only_if_trying_again_can_help() {
        for (ended, has_started, lacks_secrets, hold) in [
            (Ended::OutOfQuota(None), true, true, Some(Hold::Quota)),
            (Ended::Interrupted, true, false, Some(Hold::Interruption)),
            (Ended::Failed, false, true, Some(Hold::Secrets)),
            (Ended::Unavailable, true, true, Some(Hold::Secrets)),
            (Ended::Unavailable, false, false, Some(Hold::Outage)),
            (Ended::Unavailable, true, false, None),
            (Ended::Failed, false, false, None),
            (Ended::Settled, true, true, None),
        ] {
            assert_eq!(ended.hold(has_started, lacks_secrets), hold, "{ended:?}");
        }
    }
}
