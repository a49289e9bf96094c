//! Where in the user's repository a local run takes place, and which journal is its own.

use std::path::Path;

use anyhow::Result;

use super::name::LocalRange;
use crate::engine::Sha;
use crate::error::{failure, usage};
use crate::git::Repository;
use crate::store;
use crate::store::Journal;
use crate::text::{closest, shell_quote};
use crate::workflow::env::command::CommandEnv;

/// Where a local range ends.
pub(super) enum Head {
    Branch(String),
    Detached,
    /// A commit that no branch follows: the user named it, or it is a flow's snapshot.
    Fixed(Sha),
    WorkingTree,
}

impl Head {
    /// The `B` of `A..B`.
    async fn named(repository: &Repository, name: &str, checked_out: Option<&str>) -> Result<Self> {
        let Some(commit) = repository.commit(name).await? else {
            return Err(unknown_revision(repository, name).await);
        };
        let branch_tip = repository.commit(&format!("refs/heads/{name}")).await?;
        if branch_tip.as_ref() == Some(&commit)
            && !name.contains(['~', '^'])
            && !name.contains("@{")
        {
            return Ok(Self::Branch(name.to_owned()));
        }
        if repository.commit("HEAD").await?.as_ref() == Some(&commit) {
            return Ok(Self::checked_out(checked_out));
        }
        Ok(Self::Fixed(commit))
    }

    fn checked_out(branch: Option<&str>) -> Self {
        match branch {
            Some(name) => Self::Branch(name.to_owned()),
            None => Self::Detached,
        }
    }

    /// The commit that this head is at now. For the working tree, that is the commit under the edits.
    pub async fn commit(&self, repository: &Repository) -> Result<Sha> {
        let revision = match self {
            Self::Fixed(commit) => return Ok(commit.clone()),
            Self::Branch(name) => format!("refs/heads/{name}"),
            Self::Detached | Self::WorkingTree => "HEAD".into(),
        };
        repository.commit(&revision).await?.ok_or_else(|| {
            failure(
                "this branch has no commits",
                "make a first commit, so that there is something to compare with",
            )
        })
    }
}

pub(super) struct RunLocation {
    pub repository: Repository,
    pub head: Head,
    /// What `HEAD` means in the base, if `--branch` has named something that is not checked out.
    pub stands_for_head: Option<String>,
    /// The value of `--branch` that means this head later. A detached head has none.
    pub lasting_head: Option<String>,
    /// The head, in words.
    pub label: String,
    /// The head and its folder, in words.
    pub name: String,
    /// The repository or the worktree that the head belongs to.
    owner: String,
}

impl RunLocation {
    pub async fn find(env: &CommandEnv, range: &LocalRange) -> Result<Self> {
        let repository = Repository::discover(&env.dir).await?.ok_or_else(|| {
            failure(
                format!("{} is not in a git repository", env.dir.display()),
                "run it inside a checkout, or name a pull request",
            )
        })?;
        let repository = worktree_meant(repository, env).await?;
        let branch = repository.branch().await?;
        let absent_branch = env
            .branch
            .as_ref()
            .filter(|name| branch.as_ref() != Some(name));
        let head = match &range.head {
            Some(_) if range.uncommitted => {
                return Err(usage(
                    "--uncommitted ends at the working tree, not at a commit",
                    "give it a base alone",
                ));
            }
            Some(name) => Head::named(&repository, name, branch.as_deref()).await?,
            None => match absent_branch {
                Some(name) if range.uncommitted => {
                    return Err(failure(
                        format!("{name} is not checked out, so it has no uncommitted work"),
                        format!("go back to it with `git switch {}`", shell_quote(name)),
                    ));
                }
                Some(name) => Head::named(&repository, name, branch.as_deref()).await?,
                None if range.uncommitted => Head::WorkingTree,
                None => Head::checked_out(branch.as_deref()),
            },
        };
        let stands_for_head = absent_branch.filter(|_| range.head.is_none()).cloned();
        let lasting_head = match &head {
            Head::Branch(name) => Some(name.clone()),
            Head::Fixed(commit) => Some(commit.to_string()),
            Head::Detached | Head::WorkingTree => branch.clone(),
        };
        let label = match &head {
            Head::Branch(name) => name.clone(),
            Head::Detached => "the detached head".into(),
            Head::Fixed(commit) => commit.short().into(),
            Head::WorkingTree => format!(
                "the working tree of {}",
                branch.as_deref().unwrap_or("the detached head")
            ),
        };
        // A branch belongs to the repository. A detached head or a working tree belongs to one worktree.
        let owner = if matches!(head, Head::Branch(_)) {
            repository.identity()
        } else {
            repository.root().to_string_lossy().into_owned()
        };
        Ok(Self {
            name: format!("{label} in {}", last_component(repository.root())),
            repository,
            head,
            stands_for_head,
            lasting_head,
            label,
            owner,
        })
    }

    /// The flags with which a later command means this head from any branch and any folder.
    pub fn place_flags(&self) -> Vec<(&'static str, String)> {
        let root = self.repository.root().to_string_lossy().into_owned();
        let branch = self.lasting_head.clone().map(|name| ("branch", name));
        branch.into_iter().chain([("workdir", root)]).collect()
    }

    /// The arguments that name this head to `status` and `decide`, with a leading blank.
    pub fn steer_args(&self) -> String {
        let mut args = String::new();
        if matches!(self.head, Head::WorkingTree) {
            args += " --uncommitted";
        }
        for (flag, value) in self.place_flags() {
            args += &format!(" --{flag} {}", shell_quote(&value));
        }
        args
    }

    /// `distinction` tells apart the runs that share a head. Its first word shows in the folder's name.
    pub fn journal(&self, env: &CommandEnv, distinction: &[&str]) -> Journal {
        journal_of_head(env, &self.owner, &self.label, distinction)
    }
}

pub(super) fn journal_of_head(
    env: &CommandEnv,
    owner: &str,
    label: &str,
    distinction: &[&str],
) -> Journal {
    let project = last_component(Path::new(owner.trim_end_matches("/.git")));
    let first_word = distinction.first().unwrap_or(&"");
    let shown = format!("{project} {label} {first_word}");
    let identity = [&[owner, label], distinction].concat();
    Journal::of(&env.dirs, &store::folder_name(&shown, &identity))
}

/// The working tree that has the branch of `--branch` checked out, if one has.
async fn worktree_meant(repository: Repository, env: &CommandEnv) -> Result<Repository> {
    let mut found = None;
    if let Some(branch) = &env.branch
        && let Some(dir) = repository.worktree_of(Some(branch)).await?
        && dir != repository.root()
    {
        found = Repository::discover(&dir).await?;
    }
    Ok(found.unwrap_or(repository))
}

/// The branch's run or the working tree's, whichever last wrote this file of its journal.
pub async fn latest_local_run(env: &CommandEnv, file: &str) -> Result<LocalRange> {
    let of_branch = LocalRange::last_run();
    let of_tree = LocalRange {
        uncommitted: true,
        ..LocalRange::last_run()
    };
    let location = RunLocation::find(env, &of_branch).await?;
    let branch_time = location.journal(env, &[]).changed_at(file);
    let tree = RunLocation::find(env, &of_tree).await?;
    let tree_time = tree.journal(env, &[]).changed_at(file);
    Ok(if tree_time > branch_time {
        of_tree
    } else {
        of_branch
    })
}

fn last_component(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

pub(super) async fn unknown_revision(repository: &Repository, name: &str) -> anyhow::Error {
    let names = repository.ref_names().await.unwrap_or_default();
    let hint = match closest(name, names.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "name a branch, a tag or a commit, as in `main` or `HEAD~3`".into(),
    };
    failure(format!("`{name}` is not a commit in this repository"), hint)
}
