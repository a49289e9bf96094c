//! Our bare copy of a repository. Diffs are read from it, and checkouts borrow its objects.
//! It is never garbage-collected, so a head that was once reviewed stays readable.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::command::{Config, Git, clear_stale_locks};
use super::memo::Memo;
use super::{Remote, Repository};
use crate::engine::Sha;
use crate::store;
use crate::store::Lock;
use crate::text::shell_quote;

/// Commits of the coder that have not reached their branch.
pub(super) const KEPT: &str = "refs/kept/";
/// Points to the last kept commit even after its release, so that the next fetch skips that
/// history.
const LAST_KEPT: &str = "refs/last-kept";
const ORIGIN_FILE: &str = "agent-loop-origin";

/// How many refs a remote is thought to have. A wrong guess only costs time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefCount {
    Few,
    Unknown,
}

pub struct Mirror {
    pub(super) git: Git,
    /// Holds the mirror and the checkouts made from it.
    home: PathBuf,
    commits: Memo<Sha, Sha>,
    merge_bases: Memo<(Sha, Sha), Sha>,
    pub(super) change_hashes: Memo<(Sha, Sha), String>,
    pub(super) top_levels: Memo<Sha, Rc<[String]>>,
    /// The user's settings that decide what a working tree's files are like, and which of them git ignores.
    tree_settings: OnceCell<Config>,
    /// What was lost, if the mirror had to be made anew when it was opened.
    pub loss: Option<String>,
    _in_use: Lock,
}

impl Mirror {
    /// A new mirror starts from `seed`'s objects, as hard links where the file system allows.
    pub async fn open(home: &Path, seed: Option<&Repository>) -> Result<Self> {
        let mut in_use = Lock::share(&Self::use_lock(home))?;
        in_use.sign("used")?;
        let dir = Self::path_in(home);
        let mut mirror = Self {
            git: Git::ours(&dir, &dir),
            home: home.to_owned(),
            commits: Memo::default(),
            merge_bases: Memo::default(),
            change_hashes: Memo::default(),
            top_levels: Memo::default(),
            tree_settings: OnceCell::new(),
            loss: None,
            _in_use: in_use,
        };
        mirror.loss = mirror.make_sound(seed).await?;
        Ok(mirror)
    }

    pub fn path_in(home: &Path) -> PathBuf {
        home.join("mirror.git")
    }

    /// The folder that holds a home for the mirror of each submodule.
    pub fn submodules_in(home: &Path) -> PathBuf {
        home.join("submodules")
    }

    /// The lock file that every process with the mirror open shares. Its date is that of the last
    /// use.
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

    pub(super) async fn tree_settings(&self) -> Result<&Config> {
        let keys = r"^core\.(excludesfile|attributesfile|autocrlf|eol|symlinks)$";
        let ask = async || Git::users_defaults().config(&[], keys).await;
        self.tree_settings.get_or_try_init(ask).await
    }

    /// The caller holds the write lock.
    pub(super) async fn create(&self, seed: Option<&Repository>) -> Result<()> {
        let unfinished = self.home.join("unfinished.git");
        store::remove_dir(&unfinished)?;
        let git = Git::outside();
        match seed {
            Some(seed) => {
                let source = seed.as_remote();
                let clone = git
                    .write(["clone", "--quiet", "--bare", "--template="])
                    .config(source.config.as_deref().unwrap_or_default())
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

    pub(super) async fn write_lock(&self) -> Result<Lock> {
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

    /// Each pair in `refs` is a source on the remote and the ref to fetch it into.
    pub async fn fetch(&self, remote: &Remote, refs: &[(&str, &str)]) -> Result<()> {
        self.fetch_with(&["--update-shallow"], remote, refs).await
    }

    /// Makes the mirror's tags those of the remote.
    pub(super) async fn fetch_tags(&self, remote: &Remote) -> Result<()> {
        let tags = [("refs/tags/*", "refs/tags/*")];
        self.fetch_with(&["--update-shallow", "--prune"], remote, &tags)
            .await
    }

    /// Fetches as [`Mirror::fetch`] does, and with it the history that a shallow clone left out.
    pub async fn deepen(&self, remote: &Remote, refs: &[(&str, &str)]) -> Result<()> {
        let depth = if self.is_shallow() {
            "--unshallow"
        } else {
            "--update-shallow"
        };
        self.fetch_with(&[depth], remote, refs).await
    }

    async fn fetch_with(
        &self,
        options: &[&str],
        remote: &Remote,
        refs: &[(&str, &str)],
    ) -> Result<()> {
        let _writing = self.write_lock().await?;
        self.fetch_locked(options, remote, refs).await?;
        self.list_files()
    }

    pub(super) async fn fetch_locked(
        &self,
        options: &[&str],
        remote: &Remote,
        refs: &[(&str, &str)],
    ) -> Result<()> {
        let fetch = || {
            let call = self.git.write([
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
            ]);
            call.args(options)
                .args(remote.fetch_args())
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
        let mut branches = self.branches_of(remote, RefCount::Unknown).await?;
        Ok(branches.remove(&format!("refs/heads/{branch}")))
    }

    /// The remote's branches, by full ref name.
    pub async fn branches_of(
        &self,
        remote: &Remote,
        refs: RefCount,
    ) -> Result<HashMap<String, Sha>> {
        // git's first protocol sends every ref, those of pull requests too, in one round trip. The current one takes
        // two, and sends only what is asked for.
        let protocol = match refs {
            RefCount::Few => vec![("protocol.version".into(), "0".into())],
            RefCount::Unknown => Vec::new(),
        };
        let list = || {
            let call = self.git.write(["ls-remote", "--heads", "--", &remote.url]);
            call.config(&protocol)
        };
        let listed = remote.call(list).await?;
        let branches = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(branches
            .map(|(commit, name)| (name.to_owned(), Sha::new(commit)))
            .collect())
    }

    /// Pushes without force.
    pub async fn push(&self, remote: &Remote, commit: &Sha, branch: &str) -> Result<()> {
        let change = format!("{commit}:refs/heads/{branch}");
        let push = || {
            self.git
                .write(["push", "--quiet", "--", &remote.url, &change])
        };
        remote.call(push).await.map(drop)
    }

    /// Checks that a push would be allowed, and sends nothing.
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
        let kept = format!("{KEPT}{commit}");
        let refs = [
            (commit.as_str(), kept.as_str()),
            (commit.as_str(), LAST_KEPT),
        ];
        self.fetch(&Remote::local(checkout), &refs).await
    }

    /// Copies a commit from a checkout. `clean` may remove it.
    pub async fn copy_from(&self, checkout: &Path, commit: &Sha) -> Result<()> {
        self.fetch(&Remote::local(checkout), &[(commit.as_str(), LAST_KEPT)])
            .await
    }

    /// Whether the mirror has this fix, or gets it again from the checkout in which it was made.
    pub async fn recover(&self, commit: &Sha, checkout: &Path) -> Result<bool> {
        Ok(self.holds_whole(&[commit]).await? || self.keep(checkout, commit).await.is_ok())
    }

    /// The commands that bring a kept commit into another checkout.
    pub fn how_to_take(&self, commit: &Sha) -> String {
        format!(
            "git fetch {} {KEPT}{commit} && git merge FETCH_HEAD",
            shell_quote(&self.path().to_string_lossy())
        )
    }

    pub async fn release(&self, commit: &Sha) -> Result<()> {
        let _writing = self.write_lock().await?;
        self.git
            .write(["update-ref", "-d", &format!("{KEPT}{commit}")])
            .run()
            .await?;
        self.list_files()
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<Sha>> {
        self.git.commit(revision).await
    }

    pub async fn has(&self, commit: &Sha) -> Result<bool> {
        let lookup = self.commit(commit.as_str());
        Ok(self.commits.get_or(commit.clone(), lookup).await?.is_some())
    }

    /// Whether the mirror has these commits with their files and history. A killed fetch can leave
    /// a commit without them.
    pub async fn holds_whole(&self, commits: &[&Sha]) -> Result<bool> {
        let walk = self
            .git
            .read(["rev-list", "--quiet", "--objects"])
            .args(commits.iter().map(|commit| commit.as_str()));
        Ok(walk.args(["--not", "--all"]).answer().await?.is_some())
    }

    pub async fn merge_base(&self, a: &Sha, b: &Sha) -> Result<Option<Sha>> {
        let ask = async {
            let command = self.git.read(["merge-base", a.as_str(), b.as_str()]);
            Ok(command.answer().await?.map(Sha::new))
        };
        // A shallow mirror's answer is not remembered, since more history can change it.
        if self.is_shallow() {
            ask.await
        } else {
            self.merge_bases.get_or((a.clone(), b.clone()), ask).await
        }
    }

    pub async fn is_ancestor(&self, ancestor: &Sha, of: &Sha) -> Result<bool> {
        self.git.is_ancestor(ancestor, of).await
    }
}
