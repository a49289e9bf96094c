//! Where in the user's repository a local run takes place, and which journal is its own.

use std::path::Path;

use anyhow::Result;

use super::name::LocalRange;
use super::range::unknown_revision;
use crate::engine::Sha;
use crate::error::{failure, usage};
use crate::git::Repository;
use crate::store;
use crate::store::Journal;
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
    /// The name of the head for a command line, if the head is not checked out.
    pub other_head: Option<String>,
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
        let branch = repository.branch().await?;
        let head = match &range.head {
            Some(_) if range.uncommitted => {
                return Err(usage(
                    "--uncommitted ends at the working tree, not at a commit",
                    "give it a base alone",
                ));
            }
            Some(name) => Head::named(&repository, name, branch.as_deref()).await?,
            None if range.uncommitted => Head::WorkingTree,
            None => Head::checked_out(branch.as_deref()),
        };
        let other_head = match &head {
            Head::Branch(name) if branch.as_ref() != Some(name) => Some(name.clone()),
            Head::Fixed(commit) => Some(commit.to_string()),
            Head::Branch(_) | Head::Detached | Head::WorkingTree => None,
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
            other_head,
            label,
            owner,
        })
    }

    /// `distinction` tells apart the runs that share a head. Its first word shows in the folder's name.
    pub fn journal(&self, env: &CommandEnv, distinction: &[&str]) -> Journal {
        let project = last_component(Path::new(self.owner.trim_end_matches("/.git")));
        let first_word = distinction.first().unwrap_or(&"");
        let shown = format!("{project} {} {first_word}", self.label);
        let identity = [&[self.owner.as_str(), &self.label], distinction].concat();
        Journal::of(&env.dirs, &store::folder_name(&shown, &identity))
    }
}

fn last_component(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
