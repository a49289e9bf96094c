//! How long a repository's test commands have taken, and which are running now.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Ended;
use super::manifests::{fingerprint, is_lock_file, is_manifest, is_test_configuration};
use crate::engine::CheckStatus;
use crate::engine::timing::advised_timeout;
use crate::store;
use crate::store::Lock;
use crate::text::digest;

const RUNS_KEPT: usize = 20;
const COMMANDS_KEPT: usize = 200;
const MAX_AGE_SECONDS: i64 = 30 * 86_400;

#[derive(Debug, Clone)]
pub struct Runtimes {
    dir: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCommand {
    pub command: String,
    /// Relative to the root of the repository.
    pub folder: PathBuf,
}

/// One command's runs with one set of dependencies, oldest first.
#[derive(Debug, Serialize, Deserialize)]
struct Series {
    #[serde(flatten)]
    test: TestCommand,
    environment: String,
    runs: Vec<Run>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Run {
    at: Timestamp,
    status: CheckStatus,
    millis: u64,
}

/// Held while one command runs in one folder.
pub struct CommandLock {
    file: PathBuf,
    _lock: Lock,
}

impl Drop for CommandLock {
    fn drop(&mut self) {
        let _ = store::remove_file(&self.file);
    }
}

impl Runtimes {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// For a coder whose sandbox lets it write nowhere but in its checkout.
    pub fn within(checkout: &Path) -> Self {
        Self::at(crate::git::Checkout::at(checkout).note_file("tests"))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Locks `command` in `dir`. `None` if the command is already running there.
    pub fn lock_command(&self, command: &str, dir: &Path) -> Result<Option<CommandLock>> {
        let file = self
            .dir
            .join("running")
            .join(digest(&[command, &dir.to_string_lossy()]));
        Ok(Lock::try_take(&file)?.map(|lock| CommandLock { file, _lock: lock }))
    }

    /// Records a run's duration. Only passes and timeouts say how long a command needs.
    pub async fn learn(&self, test: TestCommand, root: &Path, ended: &Ended) -> Result<()> {
        if !matches!(ended.status, CheckStatus::Passed | CheckStatus::TimedOut) {
            return Ok(());
        }
        let _lock = Lock::take(&self.dir.join("test-runtime.lock")).await?;
        let mut all = self.read();
        let environment = environment(root, &test.folder);
        let known = all
            .iter()
            .position(|series| series.test == test && series.environment == environment);
        let mut series = match known {
            Some(place) => all.remove(place),
            None => Series {
                test,
                environment,
                runs: Vec::new(),
            },
        };
        series.runs.push(Run {
            at: Timestamp::now(),
            status: ended.status,
            millis: ended.elapsed.as_millis() as u64,
        });
        series
            .runs
            .drain(..series.runs.len().saturating_sub(RUNS_KEPT));
        all.insert(0, series);
        all.truncate(COMMANDS_KEPT);
        store::write_json(&self.file(), &all)
    }

    /// The limit to give each command that has run with the dependencies of this tree, latest
    /// first.
    pub fn advice(
        &self,
        root: &Path,
        ceiling: Duration,
    ) -> impl Iterator<Item = (TestCommand, Duration)> {
        let mut environments = std::collections::HashMap::new();
        self.read().into_iter().filter_map(move |series| {
            let folder = &series.test.folder;
            let current = environments
                .entry(folder.clone())
                .or_insert_with(|| environment(root, folder));
            if series.environment != *current {
                return None;
            }
            let runs: Vec<_> = series
                .runs
                .iter()
                .map(|run| (run.status, Duration::from_millis(run.millis)))
                .collect();
            Some((series.test, advised_timeout(&runs, ceiling)?))
        })
    }

    /// The times are only advice, so an unreadable file counts as empty.
    fn read(&self) -> Vec<Series> {
        let mut all: Vec<Series> = store::read_json(&self.file())
            .ok()
            .flatten()
            .unwrap_or_default();
        let oldest = Timestamp::now().as_second() - MAX_AGE_SECONDS;
        for series in &mut all {
            series.runs.retain(|run| run.at.as_second() >= oldest);
        }
        all.retain(|series| !series.runs.is_empty());
        all
    }

    fn file(&self) -> PathBuf {
        self.dir.join("test-runtime.json")
    }
}

/// A hash of the dependencies and test settings in this folder and those above it.
fn environment(root: &Path, folder: &Path) -> String {
    let matters =
        |name: &str| is_lock_file(name) || is_manifest(name) || is_test_configuration(name);
    let files = folder.ancestors().flat_map(|folder| {
        let names = store::entries(&root.join(folder))
            .into_iter()
            .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
        names
            .filter(|name| matters(name))
            .map(move |name| folder.join(name))
    });
    fingerprint(root, files)
}
