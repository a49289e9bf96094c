//! Keeps other people's commits out of a local range, and says why its base is what it is.

use anyhow::Result;

use crate::engine::Sha;
use crate::git::{Repository, Upstream};
use crate::text::count;

/// Which base a range has, and why.
#[derive(Debug, Clone, Default)]
pub struct BaseChoice {
    pub name: String,
    pub reason: &'static str,
    pub warning: Option<String>,
}

/// A branch that the head was started from.
pub(super) struct Parent {
    pub tip: Sha,
    pub choice: BaseChoice,
    /// Where the head leaves it.
    fork: Sha,
    is_tracked: bool,
}

impl BaseChoice {
    pub(super) fn new(name: &str, reason: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            reason,
            warning: None,
        }
    }
}

impl Parent {
    /// Whether the default branch leaves a shorter range. Where the range is the same, a tracked branch wins.
    pub async fn yields_to(
        &self,
        repository: &Repository,
        default: &Sha,
        head: &Sha,
    ) -> Result<bool> {
        match repository.merge_base(default, head).await? {
            Some(fork) if fork == self.fork => Ok(!self.is_tracked),
            Some(fork) if fork != *head => repository.is_ancestor(&self.fork, &fork).await,
            _ => Ok(false),
        }
    }
}

/// The other branch that this one tracks. Without one, in a fork's clone, the trunk of the remote `upstream`.
pub(super) async fn parent_of(
    repository: &Repository,
    branch: &str,
    head: &Sha,
) -> Result<Option<Parent>> {
    let mut candidate = None;
    if let Some(upstream) = repository.upstream(branch).await?
        && !is_own_copy(repository, branch, &upstream).await?
    {
        candidate = Some(
            match repository.rewritten_fork_point(&upstream, head).await? {
                Some(fork) => (
                    fork,
                    BaseChoice::new(&upstream.name, "as it was before it was rewritten"),
                ),
                None => (
                    upstream.tip,
                    BaseChoice::new(&upstream.name, "which this branch tracks"),
                ),
            },
        );
    }
    let is_tracked = candidate.is_some();
    if !is_tracked {
        candidate = repository.upstream_trunk().await?.map(|(name, tip)| {
            (
                tip,
                BaseChoice::new(&name, "the default branch of upstream"),
            )
        });
    }
    let Some((tip, choice)) = candidate else {
        return Ok(None);
    };
    let fork = repository.merge_base(&tip, head).await?;
    Ok(fork.filter(|fork| fork != head).map(|fork| Parent {
        tip,
        choice,
        fork,
        is_tracked,
    }))
}

/// A branch that was renamed, or pushed under another name, tracks its own copy too.
async fn is_own_copy(repository: &Repository, branch: &str, upstream: &Upstream) -> Result<bool> {
    if upstream.is_local || Repository::USUAL_DEFAULTS.contains(&upstream.branch.as_str()) {
        return Ok(false);
    }
    if upstream.branch == branch {
        return Ok(true);
    }
    let namesake = repository
        .commit(&format!("refs/heads/{}", upstream.branch))
        .await?;
    Ok(namesake.is_none() && repository.has_pushed_to(upstream).await?)
}

/// A warning, if the base is a local branch whose remote copy has commits that it lacks.
pub(super) async fn lag_behind_remote(
    repository: &Repository,
    name: &str,
    tip: &Sha,
) -> Result<Option<String>> {
    if repository
        .commit(&format!("refs/heads/{name}"))
        .await?
        .as_ref()
        != Some(tip)
    {
        return Ok(None);
    }
    let remote = match repository.upstream(name).await? {
        Some(upstream) if !upstream.is_local && upstream.branch == name => upstream.name,
        _ => format!("origin/{name}"),
    };
    let Some(remote_tip) = repository.commit(&format!("refs/remotes/{remote}")).await? else {
        return Ok(None);
    };
    let behind = repository.count_between(tip, &remote_tip).await?;
    Ok((behind > 0).then(|| {
            format!(
                "{name} is {} behind {remote}, so other people's commits may be reviewed and fixed; name {remote} as the base to leave them out",
                count(behind, "commit")
            )
        }))
}
