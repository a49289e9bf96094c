//! Our bare copy of a repository. Diffs are read from it, and checkouts borrow its objects.
//! It is never garbage-collected, so a head that was once reviewed stays readable.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::command::{Git, clear_stale_locks};
use super::memo::Memo;
use super::{Remote, Repository, patch};
use crate::engine::Sha;
use crate::engine::diff::Diff;
use crate::error::failure;
use crate::process::TooMuchOutput;
use crate::store;
use crate::store::Lock;

pub(super) const DIFF_LIMIT: usize = 64 << 20;
const FILE_LIMIT: usize = 8 << 20;
/// Commits of the coder that have not reached their branch.
const KEPT: &str = "refs/kept/";
/// Outlasts the release of a kept commit, so that the next is copied without all that came before it.
const LAST_KEPT: &str = "refs/last-kept";
const ORIGIN_FILE: &str = "agent-loop-origin";

pub struct Mirror {
    pub(super) git: Git,
    /// Holds the mirror and the checkouts made from it.
    home: PathBuf,
    commits: Memo<Sha, Sha>,
    merge_bases: Memo<(Sha, Sha), Sha>,
    top_levels: Memo<Sha, Rc<[String]>>,
    _in_use: Lock,
}

impl Mirror {
    /// A new mirror starts from `seed`'s objects, as hard links where the file system allows.
    pub async fn open(home: &Path, seed: Option<&Repository>) -> Result<Self> {
        let mut in_use = Lock::share(&Self::use_lock(home))?;
        in_use.sign("used")?;
        let dir = Self::path_in(home);
        let mirror = Self {
            git: Git {
                dir: dir.clone(),
                git_dir: Some(dir),
            },
            home: home.to_owned(),
            commits: Memo::default(),
            merge_bases: Memo::default(),
            top_levels: Memo::default(),
            _in_use: in_use,
        };
        if !mirror.path().exists() {
            mirror.create(seed).await?;
        }
        Ok(mirror)
    }

    pub fn path_in(home: &Path) -> PathBuf {
        home.join("mirror.git")
    }

    /// Shared by every process that has the mirror open, and dated by the last.
    pub fn use_lock(home: &Path) -> PathBuf {
        home.join("in-use")
    }

    /// The URL last given to [`Mirror::note_origin`] for the mirror in this folder.
    pub fn noted_origin(home: &Path) -> Option<String> {
        std::fs::read_to_string(Self::path_in(home).join(ORIGIN_FILE)).ok()
    }

    pub fn note_origin(&self, url: &str) -> Result<()> {
        if Self::noted_origin(&self.home).as_deref() == Some(url) {
            return Ok(());
        }
        store::write_atomically(&self.path().join(ORIGIN_FILE), url.as_bytes())
    }

    async fn create(&self, seed: Option<&Repository>) -> Result<()> {
        let _writing = self.write_lock().await?;
        if self.path().exists() {
            return Ok(());
        }
        let unfinished = self.home.join("unfinished.git");
        store::remove_dir(&unfinished)?;
        let git = Git::at(&self.home);
        match seed {
            Some(seed) => {
                let source = seed.as_remote();
                let clone = git
                    .write(["clone", "--quiet", "--bare", "--template="])
                    .config(&source.config)
                    .args(source.fetch_args());
                clone.args([seed.root(), &unfinished]).run().await?;
            }
            None => {
                git.write(["init", "--quiet", "--bare", "--template="])
                    .args([&unfinished])
                    .run()
                    .await?
            }
        }
        // Some versions of git take a bare repository's attributes from HEAD, and a change could
        // then mark its own files as binary.
        store::write(
            &unfinished.join("HEAD"),
            "ref: refs/heads/agent-loop/none\n",
        )?;
        Ok(std::fs::rename(unfinished, self.path())?)
    }

    async fn write_lock(&self) -> Result<Lock> {
        let lock = Lock::take(&self.home.join("writing")).await?;
        clear_stale_locks(self.path())?;
        Ok(lock)
    }

    pub fn path(&self) -> &Path {
        &self.git.dir
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn is_shallow(&self) -> bool {
        self.path().join("shallow").exists()
    }

    /// Fetches each source into the ref beside it.
    pub async fn fetch(&self, remote: &Remote, refs: &[(&str, &str)]) -> Result<()> {
        self.fetch_with("--update-shallow", remote, refs).await
    }

    /// Fetches as [`Mirror::fetch`] does, and with it the history that a shallow clone left out.
    pub async fn deepen(&self, remote: &Remote, refs: &[(&str, &str)]) -> Result<()> {
        self.fetch_with(
            if self.is_shallow() {
                "--unshallow"
            } else {
                "--update-shallow"
            },
            remote,
            refs,
        )
        .await
    }

    async fn fetch_with(&self, depth: &str, remote: &Remote, refs: &[(&str, &str)]) -> Result<()> {
        let _writing = self.write_lock().await?;
        let fetch = || {
            let call = self.git.write([
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                depth,
            ]);
            call.args(remote.fetch_args())
                .args(["--", &remote.url])
                .args(
                    refs.iter()
                        .map(|(source, name)| format!("+{source}:{name}")),
                )
        };
        remote.call(fetch).await.map(drop)
    }

    /// Where a branch of the remote is, if it has one of that name.
    pub async fn look_up(&self, remote: &Remote, branch: &str) -> Result<Option<Sha>> {
        Ok(self
            .branches_of(remote)
            .await?
            .remove(&format!("refs/heads/{branch}")))
    }

    /// By their full names. Without `--heads`, GitHub would send the refs of every pull request too.
    pub async fn branches_of(&self, remote: &Remote) -> Result<HashMap<String, Sha>> {
        let listed = remote
            .call(|| self.git.write(["ls-remote", "--heads", "--", &remote.url]))
            .await?;
        let branches = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(branches
            .map(|(commit, name)| (name.to_owned(), Sha::new(commit)))
            .collect())
    }

    /// Never with force.
    pub async fn push(&self, remote: &Remote, commit: &Sha, branch: &str) -> Result<()> {
        remote
            .call(|| {
                self.git.write([
                    "push",
                    "--quiet",
                    "--",
                    &remote.url,
                    &format!("{commit}:refs/heads/{branch}"),
                ])
            })
            .await
            .map(drop)
    }

    /// Asks to be let in for a push, and sends nothing.
    pub async fn dry_run_push(&self, remote: &Remote, commit: &Sha, branch: &str) -> Result<()> {
        let push = || {
            self.git.write([
                "push",
                "--quiet",
                "--dry-run",
                "--",
                &remote.url,
                &format!("{commit}:refs/heads/{branch}"),
            ])
        };
        remote.call(push).await.map(drop)
    }

    /// Copies a commit from a checkout, and holds on to it until it is released.
    pub async fn keep(&self, checkout: &Path, commit: &Sha) -> Result<()> {
        let source = Remote {
            url: checkout.to_string_lossy().into_owned(),
            ..Remote::default()
        };
        self.fetch(
            &source,
            &[
                (commit.as_str(), &format!("{KEPT}{commit}")),
                (commit.as_str(), LAST_KEPT),
            ],
        )
        .await
    }

    /// The commands that bring a kept commit into another checkout.
    pub fn how_to_take(&self, commit: &Sha) -> String {
        format!(
            "git fetch {} {KEPT}{commit} && git merge FETCH_HEAD",
            shell_words::quote(&self.path().to_string_lossy())
        )
    }

    pub async fn release(&self, commit: &Sha) -> Result<()> {
        let _writing = self.write_lock().await?;
        self.git
            .write(["update-ref", "-d", &format!("{KEPT}{commit}")])
            .run()
            .await
    }

    /// Whether the mirror in this folder holds a commit that exists nowhere else.
    pub fn keeps_commits(home: &Path) -> bool {
        !store::entries(&Self::path_in(home).join(KEPT)).is_empty()
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<Sha>> {
        self.git.commit(revision).await
    }

    pub async fn has(&self, commit: &Sha) -> Result<bool> {
        Ok(self
            .commits
            .get_or(commit.clone(), self.commit(commit.as_str()))
            .await?
            .is_some())
    }

    /// Whether it has these commits with their files and history. A killed fetch can leave a commit alone.
    pub async fn holds_whole(&self, commits: &[&Sha]) -> Result<bool> {
        let walk = self
            .git
            .read(["rev-list", "--quiet", "--objects"])
            .args(commits.iter().map(|it| it.as_str()));
        Ok(walk.args(["--not", "--all"]).answer().await?.is_some())
    }

    pub async fn merge_base(&self, a: &Sha, b: &Sha) -> Result<Option<Sha>> {
        let ask = async {
            Ok(self
                .git
                .read(["merge-base", a.as_str(), b.as_str()])
                .answer()
                .await?
                .map(Sha::new))
        };
        // More history can bring a better answer.
        if self.is_shallow() {
            ask.await
        } else {
            self.merge_bases.get_or((a.clone(), b.clone()), ask).await
        }
    }

    pub async fn is_ancestor(&self, ancestor: &Sha, of: &Sha) -> Result<bool> {
        self.git.is_ancestor(ancestor, of).await
    }

    /// Plumbing, so that none of the user's diff settings can change what reviewers see.
    pub async fn diff(&self, from: &Sha, to: &Sha) -> Result<Diff> {
        let call = self.git.read([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "--patch",
            "--find-renames",
            "--ignore-submodules=none",
            from.as_str(),
            to.as_str(),
        ]);
        let plain = [
            ("core.quotePath", "false"),
            ("core.bigFileThreshold", "512m"),
            ("diff.suppressBlankEmpty", "false"),
        ];
        let call = call
            .config(&plain.map(|(key, value)| (key.into(), value.into())))
            .without_own_attributes();
        match call.limit(DIFF_LIMIT).bytes().await {
            Ok(output) => self.with_text_revealed(patch::parse(&output)).await,
            Err(error) if error.is::<TooMuchOutput>() => Err(failure(
                format!(
                    "the diff from {} to {} is over {} MB",
                    from.short(),
                    to.short(),
                    DIFF_LIMIT >> 20
                ),
                "check the base, or review the change in smaller ranges",
            )),
            Err(error) => Err(error),
        }
    }

    /// For `git apply`.
    pub async fn patch(&self, from: &Sha, to: &Sha) -> Result<Vec<u8>> {
        self.git
            .read([
                "diff-tree",
                "-r",
                "--patch",
                "--binary",
                from.as_str(),
                to.as_str(),
            ])
            .limit(DIFF_LIMIT)
            .bytes()
            .await
    }

    pub async fn tree(&self, commit: &Sha) -> Result<String> {
        self.git
            .read(["rev-parse", &format!("{commit}^{{tree}}")])
            .text()
            .await
    }

    /// Each changed path, with `A`, `D`, `M` or `T`.
    pub async fn changed_paths(&self, from: &Sha, to: &Sha) -> Result<Vec<(String, String)>> {
        let fields = self
            .git
            .read([
                "diff-tree",
                "-r",
                "-z",
                "--name-status",
                "--ignore-submodules=none",
                from.as_str(),
                to.as_str(),
            ])
            .fields()
            .await?;
        Ok(fields
            .chunks_exact(2)
            .map(|pair| (pair[1].clone(), pair[0].clone()))
            .collect())
    }

    pub async fn paths(&self, commit: &Sha) -> Result<Vec<String>> {
        self.git
            .read(["ls-tree", "-r", "-z", "--name-only", commit.as_str()])
            .fields()
            .await
    }

    /// The files that have any of these pieces of code, whatever their whitespace and quotation marks.
    pub async fn files_with(&self, commit: &Sha, pieces: &[String]) -> Result<Vec<String>> {
        let loosely = |piece: &String| {
            let characters = piece
                .chars()
                .filter(|c| !c.is_whitespace() && !c.is_control())
                .take(200);
            let atoms = characters.map(|c| match c {
                '"' | '\'' => "[\"']".to_owned(),
                c if r"\.[()*+?{|^$".contains(c) => format!("\\{c}"),
                c => c.to_string(),
            });
            format!("-e{}", atoms.collect::<Vec<_>>().join("[[:space:]]*"))
        };
        let grep = self
            .git
            .read(["grep", "-z", "-l", "-a", "-E", "--no-color"])
            .args(pieces.iter().map(loosely));
        let output = grep.args([commit.as_str(), "--"]).output().await?;
        // It exits with 1 where nothing matches.
        anyhow::ensure!(
            matches!(output.exit.code(), Some(0 | 1)),
            "git grep {}: {}",
            output.exit,
            output.stderr.trim()
        );
        let listed = String::from_utf8_lossy(&output.stdout);
        Ok(listed
            .split_terminator('\0')
            .filter_map(|entry| Some(entry.split_once(':')?.1.to_owned()))
            .collect())
    }

    /// The names at the top of the commit's tree.
    pub async fn top_level(&self, commit: &Sha) -> Result<Rc<[String]>> {
        let ask = async {
            Ok(Some(
                self.git
                    .read(["ls-tree", "-z", "--name-only", commit.as_str()])
                    .fields()
                    .await?
                    .into(),
            ))
        };
        Ok(self
            .top_levels
            .get_or(commit.clone(), ask)
            .await?
            .unwrap_or_default())
    }

    /// False only if the commit surely lacks the path. What is behind a link, it may have.
    pub async fn may_have(&self, commit: &Sha, path: &Path) -> Result<bool> {
        let mut prefix = PathBuf::new();
        for part in path
            .components()
            .filter(|part| *part != std::path::Component::CurDir)
        {
            prefix.push(part);
            match self
                .git
                .read(["cat-file", "-t", &format!("{commit}:{}", prefix.display())])
                .answer()
                .await?
                .as_deref()
            {
                Some("tree") => {}
                kind => return Ok(kind.is_some()),
            }
        }
        Ok(true)
    }

    /// `None` if the commit has no such file, or one too large to be source.
    pub async fn file(&self, commit: &Sha, path: &str) -> Result<Option<Vec<u8>>> {
        if path.contains('\0') || path.len() > 4096 {
            return Ok(None);
        }
        // Most of the settings and guidelines that a run looks for are not there, and one listing tells.
        if !path.contains('/')
            && self
                .top_level(commit)
                .await
                .is_ok_and(|names| names.iter().all(|name| name != path))
        {
            return Ok(None);
        }
        match self
            .git
            .read(["cat-file", "blob", &format!("{commit}:{path}")])
            .limit(FILE_LIMIT)
            .output()
            .await
        {
            Ok(output) => Ok(output.exit.success().then_some(output.stdout)),
            Err(error) if error.is::<TooMuchOutput>() => Ok(None),
            Err(error) => Err(error),
        }
    }
}
