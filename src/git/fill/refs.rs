//! Copies of the refs that checks name: the base's branch, the default branch, and the tags.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::OnceCell;

use crate::engine::Sha;
use crate::git::repository::DefaultBranch;
use crate::git::{Checkout, Mirror, Remote, Repository};
use crate::store;

/// The name that the base gets if neither it nor any default branch has one.
const USUAL_BRANCH: &str = "main";

/// Where a run's refs are copied from.
pub struct RefSource {
    repository: Option<Repository>,
    /// Set if the target is on GitHub.
    origin: Option<Remote>,
    /// The branch that the base is the tip of, if that is known.
    base_branch: Option<String>,
    /// The tags are fetched once in a run.
    tags: OnceCell<String>,
}

pub struct RefCopies {
    /// The text of a `packed-refs` file.
    packed: String,
    /// The branch that `origin/HEAD` names.
    default_branch: Option<String>,
}

impl RefSource {
    pub fn new(
        repository: Option<Repository>,
        origin: Option<Remote>,
        base_branch: Option<String>,
    ) -> Self {
        Self {
            repository,
            origin,
            base_branch,
            tags: OnceCell::new(),
        }
    }

    pub async fn copies(
        &self,
        mirror: &Mirror,
        head: &Sha,
        base_tip: &Sha,
        note: &dyn Fn(String),
    ) -> Result<RefCopies> {
        let mut branches = BTreeMap::new();
        let default = self.default_branch(mirror, head, base_tip).await?;
        branches.extend(default.clone());
        match &self.base_branch {
            Some(name) => branches.insert(name.clone(), base_tip.clone()),
            None if branches.is_empty() => branches.insert(USUAL_BRANCH.into(), base_tip.clone()),
            None => None,
        };
        let default_branch = default
            .map(|(name, _)| name)
            .or(branches.keys().next().cloned());
        let mut text = String::new();
        for (name, tip) in branches {
            text += &format!("{tip} refs/heads/{name}\n{tip} refs/remotes/origin/{name}\n");
        }
        let tags = self
            .tags
            .get_or_try_init(|| self.tags(mirror, note))
            .await?;
        Ok(RefCopies {
            packed: text + tags,
            default_branch,
        })
    }

    /// The default branch where the user has it. If it holds the head, a comparison with it would be empty, so it
    /// is put at the base instead.
    async fn default_branch(
        &self,
        mirror: &Mirror,
        head: &Sha,
        base_tip: &Sha,
    ) -> Result<Option<(String, Sha)>> {
        let Some(repository) = &self.repository else {
            return Ok(None);
        };
        let Some(DefaultBranch {
            name,
            local,
            remote,
        }) = repository.default_branch().await?
        else {
            return Ok(None);
        };
        let own = local.as_ref().or(remote.as_ref()).unwrap_or(base_tip);
        let is_the_base = own == base_tip || remote.as_ref() == Some(base_tip);
        if is_the_base || repository.is_ancestor(head, own).await? {
            return Ok(Some((name, base_tip.clone())));
        }
        if !repository.is_whole().await? {
            return Ok(mirror.has(own).await?.then(|| (name, own.clone())));
        }
        if !mirror.holds_whole(&[own]).await? {
            let refs = [(own.as_str(), "refs/default-branch")];
            mirror.fetch(&repository.as_remote(), &refs).await?;
        }
        Ok(Some((name, own.clone())))
    }

    async fn tags(&self, mirror: &Mirror, note: &dyn Fn(String)) -> Result<String> {
        // A shallow clone would make the mirror of a target on GitHub shallow too.
        let source = match &self.repository {
            Some(repository) if self.origin.is_none() || repository.is_whole().await? => {
                Some(repository.as_remote())
            }
            _ => self.origin.clone(),
        };
        if let Some(source) = source
            && let Err(error) = mirror.fetch_tags(&source).await
        {
            note(format!("the checks may lack some tags: {error:#}"));
        }
        Ok(RefCopies::tags_of(mirror).await?.packed)
    }
}

impl RefCopies {
    pub(super) async fn tags_of(mirror: &Mirror) -> Result<Self> {
        let format = "--format=%(objectname) %(refname)";
        let listing = mirror.git.read(["for-each-ref", format, "refs/tags"]);
        Ok(Self {
            packed: String::from_utf8_lossy(&listing.bytes().await?).into_owned(),
            default_branch: None,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.packed
    }
}

impl Checkout {
    /// Makes these the only refs, in a checkout whose head is detached.
    pub fn set_refs(&self, copies: &RefCopies) -> Result<()> {
        let loose = self.git_dir().join("refs");
        store::remove_dir(&loose)?;
        store::create_dir(&loose)?;
        if let Some(name) = &copies.default_branch {
            let target = format!("ref: refs/remotes/origin/{name}\n");
            store::write(&loose.join("remotes/origin/HEAD"), target)?;
        }
        store::write(&self.git_dir().join("packed-refs"), &copies.packed)
    }
}
