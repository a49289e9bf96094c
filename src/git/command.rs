//! Runs git.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::engine::Sha;
use crate::error::failure;
use crate::process::environment::variable;
use crate::process::{Environment, Exit, Launch, Output, Supervision};
use crate::store;

/// Enough for the first fetch of a very large repository.
const DEADLINE: Duration = Duration::from_secs(3600);
const OUTPUT_LIMIT: usize = 256 << 20;

/// The folder for files of ours in a checkout's `.git`.
pub(super) const NOTES: &str = "agent-loop";

/// Settings for one command.
pub type Config = Vec<(String, String)>;

/// Where git runs.
#[derive(Debug, Clone)]
pub(super) struct Git {
    pub dir: PathBuf,
    /// Set explicitly, so that git never finds a repository in a parent folder instead.
    pub git_dir: Option<PathBuf>,
    pub owner: Owner,
}

/// Whose repository a command works on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// The user's settings apply.
    User,
    /// None of the user's settings or default formats apply. A command is given those that it needs.
    Us,
}

pub(super) struct GitCommand {
    launch: Launch,
    config: Config,
    owner: Owner,
    supervision: Supervision,
    limit: usize,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            git_dir: None,
            owner: Owner::User,
        }
    }

    pub fn ours(dir: &Path, git_dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            git_dir: Some(git_dir.to_owned()),
            owner: Owner::Us,
        }
    }

    /// For a command that needs no repository, or makes one of ours.
    pub fn outside() -> Self {
        Self {
            owner: Owner::Us,
            ..Self::at(Path::new("/"))
        }
    }

    /// For asking about the settings that the user has for all repositories.
    pub fn users_defaults() -> Self {
        Self::at(Path::new("/"))
    }

    /// A command that only reads.
    pub fn read<const N: usize>(&self, args: [&str; N]) -> GitCommand {
        let mut launch = Launch::new("git", args);
        launch.dir = Some(self.dir.clone());
        launch.environment = Environment::for_git();
        launch
            .environment
            .set("LC_ALL", "C")
            .set("GIT_TERMINAL_PROMPT", "0")
            .set("GIT_OPTIONAL_LOCKS", "0")
            .set("GIT_LFS_SKIP_SMUDGE", "1");
        if let Some(git_dir) = &self.git_dir {
            launch.environment.set("GIT_DIR", git_dir);
        }
        if self.owner == Owner::Us {
            launch
                .environment
                .set("GIT_CONFIG_GLOBAL", "/dev/null")
                .set("GIT_CONFIG_NOSYSTEM", "1")
                .remove(&[
                    "GIT_CONFIG_PARAMETERS",
                    "GIT_DEFAULT_HASH",
                    "GIT_DEFAULT_REF_FORMAT",
                ]);
        }
        // Hooks and monitors are programs that the repository under review could choose.
        let config = [
            ("core.hooksPath", "/dev/null"),
            ("core.fsmonitor", "false"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
        ];
        let config = config
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .to_vec();
        GitCommand {
            launch,
            config,
            owner: self.owner,
            supervision: Supervision::Direct,
            limit: OUTPUT_LIMIT,
        }
    }

    /// A command that changes one of our repositories or uses the network, and so must die with us.
    pub fn write<const N: usize>(&self, args: [&str; N]) -> GitCommand {
        self.read(args).supervision(Supervision::Shim)
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<Sha>> {
        let found = self
            .read([
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{revision}^{{commit}}"),
            ])
            .answer()
            .await?;
        Ok(found.map(Sha::new))
    }

    pub async fn is_ancestor(&self, ancestor: &Sha, of: &Sha) -> Result<bool> {
        let ask = self.read([
            "merge-base",
            "--is-ancestor",
            ancestor.as_str(),
            of.as_str(),
        ]);
        Ok(ask.answer().await?.is_some())
    }

    /// The untracked folders that are repositories themselves. git would add each as a broken
    /// submodule.
    pub async fn nested_repositories(&self, config: &Config) -> Result<Vec<String>> {
        let untracked = self
            .read(["ls-files", "-z", "--others", "--exclude-standard"])
            .config(config)
            .fields()
            .await?;
        Ok(untracked
            .into_iter()
            .filter(|path| path.ends_with('/'))
            .collect())
    }

    /// Stages everything but these paths.
    pub fn add_all_but(&self, paths: &[String]) -> GitCommand {
        self.write(["add", "--all", "--"])
            .args(paths.iter().map(|path| format!(":(exclude,literal){path}")))
    }

    /// The settings whose keys match, in the order in which git applies them.
    pub async fn config(&self, scope: &[&str], keys: &str) -> Result<Config> {
        let listed = self
            .read(["config"])
            .args(scope)
            .args(["-z", "--get-regexp", keys])
            .answer()
            .await?
            .unwrap_or_default();
        // A key with no value is a boolean that is on.
        let entry = |entry: &str| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(listed.split_terminator('\0').map(entry).collect())
    }
}

impl GitCommand {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.launch
            .args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.launch.environment.set(name, value);
        self
    }

    pub fn config(mut self, config: &[(String, String)]) -> Self {
        self.config.extend_from_slice(config);
        self
    }

    /// With a fixed author and date, so that the same content makes the same commit.
    pub fn with_fixed_identity(mut self) -> Self {
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [
                ("NAME", "agent-loop"),
                ("EMAIL", "agent-loop@localhost"),
                ("DATE", "2000-01-01T00:00:00Z"),
            ] {
                self = self.env(&format!("GIT_{role}_{field}"), value);
            }
        }
        self
    }

    /// Without the attributes that the user or the machine has for every repository.
    pub fn without_own_attributes(self) -> Self {
        self.config(&[("core.attributesFile".into(), "/dev/null".into())])
            .env("GIT_ATTR_NOSYSTEM", "1")
    }

    /// Runs with this text on its stdin, and returns its output.
    pub async fn bytes_for(self, input: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(file.path(), input)?;
        self.stdin(file.path()).bytes().await
    }

    pub fn stdin(mut self, file: &Path) -> Self {
        self.launch.stdin = Some(file.to_owned());
        self
    }

    pub fn supervision(self, supervision: Supervision) -> Self {
        Self {
            supervision,
            ..self
        }
    }

    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    fn name(&self) -> String {
        let verb = self.launch.args.first().map(|verb| verb.to_string_lossy());
        format!("git {}", verb.unwrap_or_default())
    }

    pub async fn output(mut self) -> Result<Output> {
        // Settings go in the environment, since they may hold a credential and arguments are
        // public.
        let inherited: usize = variable("GIT_CONFIG_COUNT")
            .filter(|_| self.owner == Owner::User)
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        self.launch.environment.set(
            "GIT_CONFIG_COUNT",
            (inherited + self.config.len()).to_string(),
        );
        for (index, (key, value)) in (inherited..).zip(&self.config) {
            self.launch
                .environment
                .set(format!("GIT_CONFIG_KEY_{index}"), key)
                .set(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let output = self
            .launch
            .output(self.supervision, DEADLINE, self.limit)
            .await
            .with_context(|| self.name())?;
        if let Exit::NotStarted(why) = &output.exit {
            return Err(failure(
                format!("cannot run git: {why}"),
                "install git 2.33 or newer, and put it on PATH",
            ));
        }
        Ok(output)
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        let name = self.name();
        let output = self.output().await?;
        if !output.exit.success() {
            bail!("{name} {}: {}", output.exit, output.stderr.trim());
        }
        Ok(output.stdout)
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    pub async fn text(self) -> Result<String> {
        Ok(trimmed(&self.bytes().await?))
    }

    /// The fields of `-z` output.
    pub async fn fields(self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.bytes().await?)
            .split_terminator('\0')
            .map(Into::into)
            .collect())
    }

    /// The fields of `-z` output, with the very bytes that name the files.
    pub async fn paths(self) -> Result<Vec<PathBuf>> {
        let output = self.bytes().await?;
        let fields = output
            .split(|byte| *byte == 0)
            .filter(|field| !field.is_empty());
        Ok(fields
            .map(|field| OsStr::from_bytes(field).into())
            .collect())
    }

    /// Runs on these files, however many there are and whatever their names hold.
    pub async fn run_on(self, files: &[PathBuf]) -> Result<()> {
        let names: Vec<&[u8]> = files
            .iter()
            .map(|file| file.as_os_str().as_bytes())
            .collect();
        self.args(["--pathspec-from-file=-", "--pathspec-file-nul"])
            .env("GIT_LITERAL_PATHSPECS", "1")
            .bytes_for(names.join(&0))
            .await
            .map(drop)
    }

    /// The output, or `None` if git exits with a failure. For questions answered by exit status.
    pub async fn answer(self) -> Result<Option<String>> {
        let output = self.output().await?;
        Ok(output.exit.success().then(|| trimmed(&output.stdout)))
    }
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .trim_end_matches('\n')
        .to_owned()
}

/// An id from a ledger may be any text, and must pass this test before it goes on a command line.
pub fn is_commit_id(id: &Sha) -> bool {
    id.as_str().len() >= 40 && id.as_str().bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub async fn version() -> Result<String> {
    Git::at(Path::new("/")).read(["--version"]).text().await
}

/// Removes the locks that a killed git left in one of our repositories. The caller holds our own
/// lock on the repository, so no live git can own them.
pub(super) fn clear_stale_locks(git_dir: &Path) -> Result<()> {
    for path in store::entries(git_dir) {
        let is_ours_or_large = path.ends_with(NOTES) || path.ends_with("objects");
        if path.extension().is_some_and(|ending| ending == "lock") {
            store::remove_file(&path)?;
        } else if path.is_dir() && !path.is_symlink() && !is_ours_or_large {
            clear_stale_locks(&path)?;
        }
    }
    Ok(())
}
