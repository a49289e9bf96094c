//! Finds the base of a local range, even in the shallow, detached checkouts of CI.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::base_choice::{self, BaseChoice};
use super::location::{Head, RunLocation, unknown_revision};
use super::name::{Base, LocalRange};
use crate::engine::Sha;
use crate::error::failure;
use crate::git::{Mirror, Repository};
use crate::process::environment::variable;
use crate::store::Journal;

/// `range.json`: the base that a run began with. `HEAD~2` must not slide forward as our own fixes move HEAD.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Pinned {
    pub base: Option<String>,
    pub tip: Sha,
    /// The head that the run began with, and our fixes on top of it.
    pub heads: Vec<Sha>,
    #[serde(skip)]
    pub choice: BaseChoice,
}

impl Pinned {
    const FILE: &str = "range";

    pub fn read(journal: &Journal) -> Result<Option<Self>> {
        journal.read(Self::FILE)
    }

    pub fn save(&self, journal: &Journal) -> Result<()> {
        journal.write(Self::FILE, self)
    }
}

pub(super) struct Resolver<'a> {
    pub repository: &'a Repository,
    pub mirror: &'a Mirror,
    pub journal: &'a Journal,
    pub head: &'a Sha,
}

impl Resolver<'_> {
    /// Each run keeps its refs in the mirror under the name of its journal.
    fn own_ref(&self, name: &str) -> String {
        format!("refs/runs/{}/{name}", self.journal.name())
    }

    /// Keeps the base of the earlier run if this run continues it, and otherwise resolves the base anew.
    pub async fn pin(
        &self,
        range: &LocalRange,
        location: &RunLocation,
        keeps_base: bool,
    ) -> Result<Pinned> {
        let earlier = Pinned::read(self.journal)?;
        let base = match &range.base {
            Base::Typed(base) => base.clone(),
            Base::OfLastRun => earlier.as_ref().and_then(|earlier| earlier.base.clone()),
        };
        let moves_with_head = base.as_ref().is_some_and(|base| {
            let start = base.split(['~', '^']).next().unwrap_or(base);
            ["HEAD", "@", &location.label].contains(&start)
        });
        if moves_with_head
            && let Some(earlier) = earlier
            && earlier.base == base
            && (keeps_base || earlier.heads.contains(self.head) || range.base == Base::OfLastRun)
        {
            self.import(&earlier.tip, "base").await?;
            let choice = BaseChoice::new(&base.unwrap_or_default(), "as it was when the run began");
            return Ok(Pinned { choice, ..earlier });
        }
        let last_commit = || {
            (
                self.head.clone(),
                BaseChoice::new("HEAD", "the last commit"),
            )
        };
        let (tip, choice) = match (&base, &range.base) {
            (None, _) if range.uncommitted => last_commit(),
            // `status` must still answer in a repository that has no default branch.
            (None, Base::OfLastRun) => self
                .base(None, location)
                .await
                .unwrap_or_else(|_| last_commit()),
            _ => self.base(base.as_deref(), location).await?,
        };
        Ok(Pinned {
            base,
            tip,
            heads: vec![self.head.clone()],
            choice,
        })
    }

    /// Copies a commit of the user's repository into the mirror.
    pub async fn import(&self, commit: &Sha, name: &str) -> Result<()> {
        // A fetch that was cut short leaves a commit without its files. A partial clone lacks files in any case.
        let is_there = if self.repository.is_partial().await? {
            self.mirror.has(commit).await?
        } else {
            self.mirror.holds_whole(&[commit]).await?
        };
        if is_there {
            return Ok(());
        }
        self.mirror
            .fetch(
                &self.repository.as_remote(),
                &[(commit.as_str(), &self.own_ref(name))],
            )
            .await
    }

    /// The tip of the base. The mirror then holds its history and the head's, down to where they meet.
    async fn base(&self, named: Option<&str>, location: &RunLocation) -> Result<(Sha, BaseChoice)> {
        let (tip, choice) = match named {
            Some(name) => {
                let tip = self.named_base(&with_head_as(name, location)).await?;
                let choice = BaseChoice {
                    warning: base_choice::lag_behind_remote(self.repository, name, &tip).await?,
                    ..BaseChoice::new(name, "as named")
                };
                (tip, choice)
            }
            None => self.unnamed_base(&location.head).await?,
        };
        if self.mirror.merge_base(&tip, self.head).await?.is_none() && self.mirror.is_shallow() {
            self.deepen().await?;
        }
        Ok((tip, choice))
    }

    /// The branch's parent or the default branch, whichever leaves the shorter range.
    async fn unnamed_base(&self, head: &Head) -> Result<(Sha, BaseChoice)> {
        let parent = match head {
            Head::Branch(name) if variable("GITHUB_BASE_REF").is_none() => {
                base_choice::parent_of(self.repository, name, self.head).await?
            }
            _ => None,
        };
        let default = self.default_base().await;
        let Some(parent) = parent else {
            return default;
        };
        if let Ok((tip, choice)) = default
            && parent.yields_to(self.repository, &tip, self.head).await?
        {
            return Ok((tip, choice));
        }
        self.import(&parent.tip, "base").await?;
        Ok((parent.tip, parent.choice))
    }

    async fn named_base(&self, name: &str) -> Result<Sha> {
        for candidate in [name.to_owned(), format!("refs/remotes/origin/{name}")] {
            if let Some(tip) = self.repository.commit(&candidate).await? {
                self.import(&tip, "base").await?;
                return Ok(tip);
            }
        }
        if self.repository.is_shallow()
            && let Some(tip) = self.fetch_base(name).await?
        {
            return Ok(tip);
        }
        Err(unknown_revision(self.repository, name).await)
    }

    /// The tip of the default branch. Of its local and its remote copy, takes the one that leaves the shorter
    /// range.
    async fn default_base(&self) -> Result<(Sha, BaseChoice)> {
        const REASON: &str = "the default branch";
        let stated = match variable("GITHUB_BASE_REF") {
            Some(name) => Some(name),
            None => self.repository.origin_head().await?,
        };
        let mut candidates = Vec::from_iter(stated.as_deref());
        if stated.is_none() || !self.repository.is_shallow() {
            candidates.extend(Repository::USUAL_DEFAULTS);
        }
        for name in candidates {
            let local = self
                .repository
                .commit(&format!("refs/heads/{name}"))
                .await?;
            let remote = self
                .repository
                .commit(&format!("refs/remotes/origin/{name}"))
                .await?;
            let tip = match (local.clone(), remote) {
                (Some(local), Some(remote))
                    if local != *self.head
                        && self.repository.is_ancestor(&remote, &local).await? =>
                {
                    Some(local)
                }
                (local, remote) => remote.or(local),
            };
            // A single-branch clone calls whatever it cloned the default.
            if let Some(tip) = tip.filter(|tip| tip != self.head || !self.repository.is_shallow()) {
                self.import(&tip, "base").await?;
                let remote = if local.as_ref() == Some(&tip) {
                    ""
                } else {
                    "origin/"
                };
                return Ok((tip, BaseChoice::new(&format!("{remote}{name}"), REASON)));
            }
        }
        if let Some(origin) = self.repository.origin().await? {
            let name = match variable("GITHUB_BASE_REF") {
                Some(name) => Some(name),
                None => self
                    .repository
                    .default_branch_of(&origin)
                    .await
                    .context("cannot ask `origin` for its default branch")?,
            };
            let name = name.as_deref().unwrap_or("HEAD");
            if let Some(tip) = self.fetch_base(name).await? {
                return Ok((tip, BaseChoice::new(&format!("origin/{name}"), REASON)));
            }
        }
        Err(failure(
            "this repository has no main or master branch to compare with",
            "name the base: agent-loop review BASE",
        ))
    }

    /// Looks for a base that the checkout lacks in its `origin`: in the head's own past, as a branch
    /// or tag there, or as a commit id.
    async fn fetch_base(&self, name: &str) -> Result<Option<Sha>> {
        let Some(origin) = self.repository.origin().await? else {
            return Ok(None);
        };
        if let Some(steps) = name
            .strip_prefix("HEAD")
            .or(name.strip_prefix('@'))
            .filter(|steps| !steps.is_empty())
        {
            self.deepen().await?;
            return self.mirror.commit(&format!("{}{steps}", self.head)).await;
        }
        let (source, steps) = name.split_at(name.find(['~', '^']).unwrap_or(name.len()));
        let own_ref = self.own_ref("base");
        if self
            .mirror
            .deepen(&origin, &[(source.trim_start_matches("origin/"), &own_ref)])
            .await
            .is_ok()
        {
            return self.mirror.commit(&format!("{own_ref}{steps}")).await;
        }
        self.deepen().await?;
        // An abbreviated id cannot be fetched, but may have come with the history.
        if source.chars().all(|c| c.is_ascii_hexdigit()) {
            self.mirror.commit(name).await
        } else {
            Ok(None)
        }
    }

    async fn deepen(&self) -> Result<()> {
        let source = if self.repository.is_shallow() {
            self.repository.origin().await?
        } else {
            Some(self.repository.as_remote())
        };
        let Some(source) = source else {
            return Ok(());
        };
        if !self.mirror.is_shallow() {
            return Ok(());
        }
        let own_ref = self.own_ref("history");
        self.mirror
            .deepen(&source, &[("HEAD", &own_ref)])
            .await
            .map_err(|error| {
                failure(
                    format!(
                        "this checkout is shallow, and its history could not be fetched: {error:#}"
                    ),
                    "run `git fetch --unshallow`, or check out with full depth",
                )
            })
    }
}

/// With `--branch`, a base such as `HEAD~2` or `@{upstream}` counts from that branch.
fn with_head_as(base: &str, location: &RunLocation) -> String {
    let Some(branch) = &location.stands_for_head else {
        return base.to_owned();
    };
    let (start, steps) = base.split_at(base.find(['~', '^']).unwrap_or(base.len()));
    match start.trim_start_matches("HEAD") {
        "" | "@" => format!("{branch}{steps}"),
        rest if rest.starts_with("@{") => format!("{branch}{rest}{steps}"),
        _ => base.to_owned(),
    }
}
