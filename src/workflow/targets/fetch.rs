//! Brings a pull request's head and the tip of its base into the mirror, where possible while the API is read.
//!
//! Both are read from the branches with git, since the API can trail a push. An early fetch is only a short cut: if
//! it fails, or fetched the wrong branches, [`FetchSources::fetch`] decides.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::task::JoinHandle;

use super::conversation::Conversation;
use crate::engine::Sha;
use crate::git::{Mirror, RefCount, Remote, is_commit_id};
use crate::github::Pull;

/// The result of an early fetch is used only this long. After a longer wait, as behind a rate limit, the branches
/// may have moved.
const FRESH: Duration = Duration::from_secs(1);

/// A pull request under review is usually among the newest, so its number says how many the repository has. The refs
/// of this many take about 40 kB.
const FEW_PULLS: u32 = 500;

pub(super) struct Tips {
    pub head: Sha,
    pub base: Sha,
    /// The commits were fetched while the thread was read, not after it.
    pub is_early: bool,
}

/// Where the head and the base are fetched from.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct FetchSources {
    number: u32,
    origin: Remote,
    head: String,
    base: String,
    /// For an open pull request from a fork: the fork, and its branch.
    fork: Option<(Remote, String)>,
}

impl FetchSources {
    pub fn of(conversation: &Conversation, pull: &Pull) -> Self {
        let thread = &conversation.thread;
        let branch = format!("refs/heads/{}", pull.head_branch);
        let fork = if pull.is_fork && !thread.closed {
            pull.head_clone_url()
        } else {
            None
        };
        Self {
            number: thread.number,
            origin: conversation.origin(),
            head: if pull.is_fork || thread.closed {
                pull_ref(thread.number)
            } else {
                branch.clone()
            },
            // Once merged, the base branch holds the head, and no longer says what was reviewed.
            base: if thread.closed {
                pull.base.to_string()
            } else {
                format!("refs/heads/{}", pull.base_branch)
            },
            fork: fork.map(|url| (conversation.remote(url), branch)),
        }
    }

    pub async fn fetch(&self, conversation: &Conversation, mirror: &Mirror) -> Result<Tips> {
        self.fetch_by(mirror, async |refs| conversation.fetch(mirror, refs).await)
            .await
    }

    async fn fetch_by(
        &self,
        mirror: &Mirror,
        fetch: impl AsyncFn(&[(&str, &str)]) -> Result<()>,
    ) -> Result<Tips> {
        let head = own_ref(self.number, "head");
        let base = own_ref(self.number, "base");
        fetch(&[(&self.head, &head), (&self.base, &base)]).await?;
        // `refs/pull` trails a push too, so the fork itself is asked. If we may not read the fork, `refs/pull` has
        // to do.
        if let Some((fork, branch)) = &self.fork {
            let _ = mirror.fetch(fork, &[(branch, &head)]).await;
        }
        let (head, base) = tokio::try_join!(mirror.commit(&head), mirror.commit(&base))?;
        let (head, base) = head.zip(base).context("the fetch brought no commits")?;
        Ok(Tips {
            head,
            base,
            is_early: false,
        })
    }
}

fn pull_ref(number: u32) -> String {
    format!("refs/pull/{number}/head")
}

fn own_ref(number: u32, name: &str) -> String {
    format!("refs/pulls/{number}/{name}")
}

/// A fetch from where the pull request last said that its branches are.
pub(super) struct Refetch {
    sources: FetchSources,
    tips: Background<Tips>,
}

impl Refetch {
    pub fn start(sources: FetchSources, mirror: Rc<Mirror>) -> Self {
        let from = sources.clone();
        let fetch = async move {
            from.fetch_by(&mirror, async |refs| mirror.fetch(&from.origin, refs).await)
                .await
        };
        Self {
            sources,
            tips: Background::start(fetch),
        }
    }

    pub async fn tips(self, sources: &FetchSources) -> Option<Tips> {
        if self.sources != *sources {
            return None;
        }
        Some(Tips {
            is_early: true,
            ..self.tips.fresh().await?
        })
    }
}

/// Starts before the API has named the pull request's branches: lists all branches, and fetches the likely commits.
pub(super) struct Prefetch {
    origin: Remote,
    branches: Background<HashMap<String, Sha>>,
    commits: Background<()>,
}

impl Prefetch {
    pub fn start(origin: Remote, mirror: Mirror, number: u32) -> Self {
        let refs = if number <= FEW_PULLS {
            RefCount::Few
        } else {
            RefCount::Unknown
        };
        let shared = Rc::new((mirror, origin.clone()));
        let for_branches = shared.clone();
        let for_commits = shared;
        let branches = Background::start(async move {
            let (mirror, origin) = &*for_branches;
            mirror.branches_of(origin, refs).await
        });
        let commits = Background::start(async move {
            let (mirror, origin) = &*for_commits;
            // These refs differ from those of `FetchSources`, which another process may be about to read.
            let head = own_ref(number, "likely-head");
            let base = own_ref(number, "likely-base");
            mirror
                .fetch(origin, &[(&pull_ref(number), &head), ("HEAD", &base)])
                .await
        });
        Self {
            origin,
            branches,
            commits,
        }
    }

    pub async fn tips(self, sources: &FetchSources, pull: &Pull, mirror: &Mirror) -> Option<Tips> {
        if self.origin != sources.origin || sources.head == pull_ref(sources.number) {
            return None;
        }
        // The API answers first and is mostly right, so its commits are looked up in the mirror while git lists the
        // branches.
        let look_up_reported = async {
            let head = pull
                .head
                .as_ref()
                .filter(|head| is_commit_id(head) && is_commit_id(&pull.base))?;
            is_ready(mirror, head, &pull.base)
                .await
                .then_some((head, &pull.base))
        };
        let (branches, ready) = tokio::join!(self.branches.fresh(), look_up_reported);
        let branches = branches?;
        let head = branches.get(&sources.head)?;
        let base = branches.get(&sources.base)?;
        let is_here = ready == Some((head, base))
            || is_ready(mirror, head, base).await
            || (self.commits.fresh().await.is_some() && is_ready(mirror, head, base).await);
        if !is_here {
            return None;
        }
        Some(Tips {
            head: head.clone(),
            base: base.clone(),
            is_early: true,
        })
    }
}

/// Whether the mirror has both commits. The other two calls only fill the mirror's caches with what is needed next.
async fn is_ready(mirror: &Mirror, head: &Sha, base: &Sha) -> bool {
    let both = [head, base];
    let (is_held, _, _) = tokio::join!(
        mirror.holds_whole(&both),
        mirror.top_level(base),
        mirror.merge_base(base, head)
    );
    is_held.unwrap_or(false)
}

/// Work that goes on in the background until this is dropped.
struct Background<T>(JoinHandle<(Result<T>, Instant)>);

impl<T: 'static> Background<T> {
    fn start(work: impl Future<Output = Result<T>> + 'static) -> Self {
        Self(tokio::task::spawn_local(async {
            (work.await, Instant::now())
        }))
    }

    async fn fresh(mut self) -> Option<T> {
        let (result, ended) = (&mut self.0).await.ok()?;
        if ended.elapsed() < FRESH {
            result.ok()
        } else {
            None
        }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
