//! What has become of a run's branch or pull request since the run last saw it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::last_result::{Kind, LastResult};
use super::server_env::server_env;
use crate::engine::Sha;
use crate::git::{Repository, is_commit_id};
use crate::store::Dirs;
use crate::workflow::env::remotes::{default_repo, hosted_remotes};
use crate::workflow::session::about::Hosted;
use crate::workflow::targets::Connection;
use crate::workflow::targets::address::RunAddress;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outside {
    /// The full name of a local run's repository on GitHub.
    pub repository: Option<String>,
    /// The head that the run last saw, if its branch or pull request has moved on from that.
    pub outdated_head: Option<Sha>,
    pub is_gone: bool,
    /// The branch that the run's checkout is on.
    pub checked_out: Option<String>,
}

/// The checkout, pull request or issue that can change while a run is idle.
#[derive(Clone)]
pub enum Watched {
    Checkout {
        root: PathBuf,
        branch: Option<String>,
    },
    Pull(Hosted, Box<RunAddress>),
    Issue(Hosted, Box<RunAddress>),
}

/// A checkout's repository and branches, read once for all the runs in that checkout.
pub struct Checkout {
    repository: Option<String>,
    checked_out: Option<String>,
    tips: HashMap<String, Sha>,
}

impl Outside {
    pub fn has_moved_from(&self, last: &LastResult) -> bool {
        self.outdated_head
            .as_ref()
            .is_some_and(|head| last.result["head_sha"] == head.as_str())
    }

    pub fn of_branch(
        checkout: Option<&Checkout>,
        branch: Option<&String>,
        seen: Option<&Sha>,
    ) -> Self {
        let Some(checkout) = checkout else {
            return Self {
                is_gone: true,
                ..Self::default()
            };
        };
        let tip = branch.and_then(|name| checkout.tips.get(name));
        Self {
            repository: checkout.repository.clone(),
            checked_out: checkout.checked_out.clone(),
            is_gone: branch.is_some() && tip.is_none(),
            outdated_head: seen
                .filter(|seen| tip.is_some_and(|tip| tip != *seen))
                .cloned(),
        }
    }

    pub async fn of_pull(
        dirs: &Dirs,
        pull: &Hosted,
        address: &RunAddress,
        seen: Option<&Sha>,
    ) -> Result<Self> {
        let connection = connect(dirs, pull, address).await?;
        let found = connection.client.pull(&pull.repo, pull.number).await?;
        Ok(Self {
            is_gone: found.closed,
            outdated_head: seen
                .filter(|seen| is_commit_id(&found.head) && found.head != **seen)
                .cloned(),
            ..Self::default()
        })
    }

    pub async fn of_issue(dirs: &Dirs, issue: &Hosted, address: &RunAddress) -> Result<Self> {
        let connection = connect(dirs, issue, address).await?;
        let found = connection.client.issue(&issue.repo, issue.number).await?;
        Ok(Self {
            is_gone: found.closed,
            ..Self::default()
        })
    }
}

async fn connect(dirs: &Dirs, thread: &Hosted, address: &RunAddress) -> Result<Connection> {
    let env = server_env(dirs, address)?;
    Connection::open(&env, Some(&thread.repo)).await
}

impl Watched {
    pub fn of(last: &LastResult) -> Option<Self> {
        match (&last.about.thread, last.kind) {
            (Some(pull), Kind::Pull) if !pull.is_closed => {
                Some(Self::Pull(pull.clone(), Box::new(last.address.clone()?)))
            }
            (Some(issue), Kind::Issue | Kind::Discussion)
                if !issue.is_closed && !last.about.is_handed_on =>
            {
                Some(Self::Issue(issue.clone(), Box::new(last.address.clone()?)))
            }
            (Some(_), _) => None,
            (None, Kind::Review | Kind::Plan | Kind::Code | Kind::Flow) => {
                // A range that ends at a commit has that commit in the place of a branch.
                let branch = last
                    .about
                    .branch
                    .clone()
                    .filter(|name| !is_commit_id(&Sha::new(name)));
                let root = last.about.checkout.as_ref().unwrap_or(&last.dir).clone();
                Some(Self::Checkout { root, branch })
            }
            (None, Kind::Pull | Kind::Issue | Kind::Discussion) => None,
        }
    }
}

impl Checkout {
    /// `None` if the checkout has been deleted.
    pub async fn read(root: &Path) -> Result<Option<Self>> {
        if !root.is_dir() {
            return Ok(None);
        }
        let Some(repository) = Repository::discover(root).await? else {
            return Ok(None);
        };
        let (tips, checked_out, remotes) = tokio::try_join!(
            repository.branch_tips(),
            repository.branch(),
            hosted_remotes(Some(&repository))
        )?;
        let name = default_repo(&remotes)?;
        Ok(Some(Self {
            repository: name.map(|name| name.to_string()),
            checked_out,
            tips,
        }))
    }
}
