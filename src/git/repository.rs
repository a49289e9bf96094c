//! The user's own repository. We read it and fast-forward its branches; `rewriting` has all else that we do to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use super::Remote;
use super::command::{Git, Owner};
use super::remote::{TRANSPORT_KEYS, allow_paths};
use crate::engine::Sha;
use crate::error::failure;
use crate::process::Supervision;
use crate::store;
use crate::text::shell_quote;

#[derive(Debug, Clone)]
pub struct Repository {
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
    /// The `.git` that linked worktrees share.
    pub(super) common_dir: PathBuf,
    is_partial: OnceLock<bool>,
}

pub struct NamedRemote {
    pub name: String,
    pub remote: Remote,
    /// What `gh repo set-default` has stored with this remote.
    pub gh_default: Option<String>,
}

/// The default branch, with the tips of its two copies. At least one of them exists.
pub struct DefaultBranch {
    pub name: String,
    pub local: Option<Sha>,
    pub remote: Option<Sha>,
}

impl Repository {
    /// What the default branch is called, in a repository whose `origin` does not say.
    pub const USUAL_DEFAULTS: [&str; 3] = ["main", "master", "trunk"];

    /// The repository around this folder, if there is one.
    pub async fn discover(dir: &Path) -> Result<Option<Self>> {
        if !dir.is_dir() {
            return Err(failure(
                format!("{} is not a folder", dir.display()),
                "name a folder inside a git checkout",
            ));
        }
        let ask = Git::at(dir).read([
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ]);
        let output = ask.output().await?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let lines: Vec<&str> = stdout.lines().collect();
        match lines[..] {
            [root, git_dir, common_dir] => Ok(Some(Self {
                git: Git::at(Path::new(root)),
                git_dir: git_dir.into(),
                common_dir: common_dir.into(),
                is_partial: OnceLock::new(),
            })),
            _ if output.stderr.contains("not a git repository")
                || output.stderr.contains("work tree") =>
            {
                Ok(None)
            }
            _ => Err(failure(
                format!(
                    "git cannot open {}: {}",
                    dir.display(),
                    output.stderr.trim()
                ),
                "`git status` there shows the same problem; git 2.33 or newer is needed",
            )),
        }
    }

    /// Makes a repository for the demo, whatever the user's git settings are.
    pub async fn scratch(dir: &Path, branch: &str) -> Result<Self> {
        store::create_dir(dir)?;
        let git = Git {
            owner: Owner::Us,
            ..Git::at(dir)
        };
        git.write(["init", "--quiet", "--template=", "--initial-branch", branch])
            .run()
            .await?;
        for (key, value) in [
            ("user.name", "agent-loop demo"),
            ("user.email", "demo@example.invalid"),
            ("commit.gpgsign", "false"),
        ] {
            git.write(["config", key, value]).run().await?;
        }
        Ok(Self {
            git,
            git_dir: dir.join(".git"),
            common_dir: dir.join(".git"),
            is_partial: false.into(),
        })
    }

    /// Commits everything to a branch of a [`Repository::scratch`] repository.
    pub async fn commit_scratch(&self, branch: &str, message: &str) -> Result<()> {
        self.git
            .write(["checkout", "--quiet", "-B", branch])
            .run()
            .await?;
        self.git.write(["add", "--all", "--force"]).run().await?;
        self.git
            .write(["commit", "--quiet", "--message", message])
            .run()
            .await
    }

    pub fn root(&self) -> &Path {
        &self.git.dir
    }

    /// The same for all worktrees of one repository.
    pub fn identity(&self) -> String {
        self.common_dir.to_string_lossy().into_owned()
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Whether this is a partial clone, which fetches file contents when they are first needed.
    pub async fn is_partial(&self) -> Result<bool> {
        if let Some(known) = self.is_partial.get() {
            return Ok(*known);
        }
        let partial_settings = self
            .git
            .config(
                &["--local"],
                r"^remote\..*\.promisor$|^extensions\.partialclone$",
            )
            .await?;
        Ok(*self.is_partial.get_or_init(|| !partial_settings.is_empty()))
    }

    /// Whether the clone has all of its history, with the files.
    pub async fn is_whole(&self) -> Result<bool> {
        Ok(!self.is_shallow() && !self.is_partial().await?)
    }

    /// The oldest commit behind the head, which all clones of a project share.
    pub async fn first_commit(&self) -> Result<Option<Sha>> {
        let roots = self
            .git
            .read(["rev-list", "--max-parents=0", "--first-parent", "HEAD"]);
        Ok(roots.answer().await?.map(Sha::new))
    }

    /// `None` on a detached head.
    pub async fn branch(&self) -> Result<Option<String>> {
        let name = self
            .git
            .read(["symbolic-ref", "--quiet", "HEAD"])
            .answer()
            .await?;
        Ok(name.map(|name| name.trim_start_matches("refs/heads/").to_owned()))
    }

    pub async fn commit(&self, revision: &str) -> Result<Option<Sha>> {
        self.git.commit(revision).await
    }

    pub async fn is_ancestor(&self, ancestor: &Sha, of: &Sha) -> Result<bool> {
        self.git.is_ancestor(ancestor, of).await
    }

    /// Local and remote branches and tags, by their short names.
    pub async fn ref_names(&self) -> Result<Vec<String>> {
        let list = self.git.read(["for-each-ref", "--format=%(refname:short)"]);
        Ok(list.text().await?.lines().map(Into::into).collect())
    }

    pub async fn branch_tips(&self) -> Result<HashMap<String, Sha>> {
        let list = self.git.read([
            "for-each-ref",
            "--format=%(objectname) %(refname:lstrip=2)",
            "refs/heads",
        ]);
        let listing = list.text().await?;
        let tips = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(tips
            .map(|(tip, name)| (name.to_owned(), Sha::new(tip)))
            .collect())
    }

    /// The branch that `origin` calls its default, as of the clone.
    pub async fn origin_head(&self) -> Result<Option<String>> {
        let name = self
            .git
            .read(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])
            .answer()
            .await?;
        Ok(name.map(|name| name.trim_start_matches("refs/remotes/origin/").to_owned()))
    }

    pub async fn default_branch(&self) -> Result<Option<DefaultBranch>> {
        let stated = self.origin_head().await?;
        for name in stated.as_deref().into_iter().chain(Self::USUAL_DEFAULTS) {
            let local = self.commit(&format!("refs/heads/{name}")).await?;
            let remote = self.commit(&format!("refs/remotes/origin/{name}")).await?;
            if local.is_some() || remote.is_some() {
                let name = name.to_owned();
                return Ok(Some(DefaultBranch {
                    name,
                    local,
                    remote,
                }));
            }
        }
        Ok(None)
    }

    /// `None` if the commit has no such file.
    pub async fn file(&self, commit: &Sha, path: &str) -> Result<Option<Vec<u8>>> {
        let read = self
            .git
            .read(["cat-file", "blob", &format!("{commit}:{path}")]);
        let output = read.output().await?;
        Ok(output.exit.success().then_some(output.stdout))
    }

    /// Whether any branch has, or once had, this file.
    pub async fn has_committed(&self, path: &str) -> Result<bool> {
        let search = self.git.read([
            "rev-list",
            "--max-count=1",
            "--all",
            "--full-history",
            "--",
            path,
        ]);
        Ok(!search.bytes().await?.is_empty())
    }

    /// The branch that a remote calls its default now.
    pub async fn default_branch_of(&self, remote: &Remote) -> Result<Option<String>> {
        let listed = remote
            .call(|| Git::outside().write(["ls-remote", "--symref", "--", &remote.url, "HEAD"]))
            .await?;
        let target = listed
            .lines()
            .find_map(|line| line.strip_prefix("ref: refs/heads/"));
        let branch = target.and_then(|target| target.split('\t').next());
        Ok(branch.map(Into::into))
    }

    /// The tracked files that have uncommitted changes.
    pub async fn modified_files(&self) -> Result<Vec<String>> {
        let status = self
            .git
            .read([
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=no",
                "--ignore-submodules=dirty",
            ])
            .fields()
            .await?;
        Ok(status
            .iter()
            .filter_map(|entry| entry.get(3..))
            .map(Into::into)
            .collect())
    }

    /// The untracked files that git does not ignore.
    pub async fn untracked_files(&self) -> Result<Vec<String>> {
        self.git
            .read(["ls-files", "-z", "--others", "--exclude-standard"])
            .fields()
            .await
    }

    /// The untracked folders that are repositories themselves.
    pub async fn nested_repositories(&self) -> Result<Vec<String>> {
        self.git.nested_repositories(&Vec::new()).await
    }

    /// Every file that git does not ignore, committed or not.
    pub async fn paths(&self) -> Result<Vec<String>> {
        self.git
            .read([
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ])
            .fields()
            .await
    }

    pub async fn tracks(&self, path: &str) -> Result<bool> {
        let list = self
            .git
            .read(["ls-files", "-z", "--", &format!(":(literal){path}")]);
        Ok(!list.bytes().await?.is_empty())
    }

    /// Each remote, with its URL as written and the checkout's transport settings.
    pub async fn remotes(&self) -> Result<Vec<NamedRemote>> {
        let keys = format!(r"^remote\..*\.(url|gh-resolved)$|{TRANSPORT_KEYS}");
        let all = self.git.config(&[], &keys).await?;
        let (of_remotes, transport): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|(key, _)| key.starts_with("remote."));
        let remote = |(key, url): &(String, String)| {
            let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            let url = if url.starts_with('.') {
                self.root().join(url).to_string_lossy().into_owned()
            } else {
                url.clone()
            };
            let choice_key = format!("remote.{name}.gh-resolved");
            let choice = of_remotes.iter().rfind(|(key, _)| *key == choice_key);
            Some(NamedRemote {
                name: name.to_owned(),
                remote: Remote {
                    url,
                    config: Some(transport.clone()),
                    ..Remote::default()
                },
                gh_default: choice.map(|(_, value)| value.clone()),
            })
        };
        Ok(of_remotes.iter().filter_map(remote).collect())
    }

    /// This repository, as a source to fetch from.
    pub fn as_remote(&self) -> Remote {
        Remote::local(self.root())
    }

    /// The remote called `origin`, else the first one.
    pub async fn origin(&self) -> Result<Option<Remote>> {
        let mut remotes = self.remotes().await?;
        remotes.sort_by_key(|named| named.name != "origin");
        Ok(remotes.into_iter().next().map(|named| named.remote))
    }

    /// The top folder of each of the repository's working trees, this one first.
    pub async fn worktrees(&self) -> Result<Vec<PathBuf>> {
        let mut roots = vec![self.root().to_owned()];
        if self.common_dir.join("worktrees").exists() {
            let listing = self
                .git
                .read(["worktree", "list", "--porcelain"])
                .text()
                .await?;
            let listed = listing
                .lines()
                .filter_map(|line| line.strip_prefix("worktree "));
            let is_another = |root: &PathBuf| root != self.root() && root.join(".git").exists();
            roots.extend(listed.map(PathBuf::from).filter(is_another));
        }
        Ok(roots)
    }

    /// The working tree that has this branch checked out. With no branch, this working tree.
    pub async fn worktree_of(&self, branch: Option<&str>) -> Result<Option<PathBuf>> {
        let Some(branch) = branch else {
            return Ok(Some(self.root().into()));
        };
        let path = self
            .git
            .read([
                "for-each-ref",
                "--format=%(worktreepath)",
                &format!("refs/heads/{branch}"),
            ])
            .text()
            .await?;
        Ok(Some(PathBuf::from(path)).filter(|dir| dir.is_dir()))
    }

    /// Fast-forwards a branch, or the detached head if `branch` is `None`. git changes nothing
    /// if that would overwrite any file of the user's.
    pub async fn fast_forward(&self, branch: Option<&str>, commit: &Sha) -> Result<()> {
        let call = match self.worktree_of(branch).await? {
            Some(dir) => Git::at(&dir).write([
                "merge",
                "--quiet",
                "--ff-only",
                "--no-autostash",
                "--no-overwrite-ignore",
                "--no-verify-signatures",
                commit.as_str(),
            ]),
            None => {
                let branch = branch.unwrap_or_default();
                self.require_not_in_use(branch)?;
                self.git.write([
                    "fetch",
                    "--quiet",
                    "--no-write-fetch-head",
                    "--no-recurse-submodules",
                    "--no-tags",
                    ".",
                    &format!("{commit}:refs/heads/{branch}"),
                ])
            }
        };
        // A branch's own options, such as `--squash`, would keep the merge from moving it.
        let no_options = branch.map(|name| (format!("branch.{name}.mergeoptions"), String::new()));
        call.config(no_options.as_slice())
            .config(&[allow_paths()])
            .env("GIT_LFS_SKIP_SMUDGE", "0")
            .env("GIT_REFLOG_ACTION", "agent-loop")
            .supervision(Supervision::Uninterruptible)
            .run()
            .await
    }

    /// Refuses a branch that any worktree is rebasing or bisecting. A recent git refuses to move such a branch by
    /// itself, and 2.33 does not.
    pub(super) fn require_not_in_use(&self, branch: &str) -> Result<()> {
        const FILES_NAMING_A_BRANCH: [&str; 3] = [
            "rebase-merge/head-name",
            "rebase-apply/head-name",
            "BISECT_START",
        ];
        let mut git_dirs = store::entries(&self.common_dir.join("worktrees"));
        git_dirs.push(self.common_dir.clone());
        for git_dir in git_dirs {
            for file in FILES_NAMING_A_BRANCH {
                let name = std::fs::read_to_string(git_dir.join(file)).unwrap_or_default();
                if !name.is_empty() && name.trim_end().trim_start_matches("refs/heads/") == branch {
                    anyhow::bail!("{branch} is being rebased or bisected");
                }
            }
        }
        Ok(())
    }

    /// What the user types, in the current folder, to run git with these arguments on that branch, wherever it is.
    pub async fn command_on(&self, branch: Option<&str>, arguments: &str) -> Result<String> {
        let here = Self::discover(&std::env::current_dir()?).await?;
        let git = |dir: &Path| match &here {
            Some(here) if here.root() == dir => "git".to_owned(),
            _ => format!("git -C {}", shell_quote(&dir.to_string_lossy())),
        };
        Ok(match self.worktree_of(branch).await? {
            Some(dir) => format!("{} {arguments}", git(&dir)),
            None => {
                let git = git(self.root());
                let branch = shell_quote(branch.unwrap_or_default());
                format!("{git} worktree prune && {git} switch {branch} && {git} {arguments}")
            }
        })
    }
}
