//! Brings a pull request's head and the tip of its base into the mirror, where possible while the API is read.
//!
//! They are read from the branches with git, since the API's idea of them can trail a push. What is begun
//! early is only ever a short cut: if it fails, or looked at the wrong thing, [`Sources::fetch`] decides.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::task::JoinHandle;

use super::conversation::Conversation;
use crate::engine::Sha;
use crate::git::{Mirror, Remote, is_commit_id};
use crate::github::Pull;

/// An early look that has lain for longer, as behind a rate limit, no longer says where the branches are.
const FRESH: Duration = Duration::from_secs(1);

pub(super) struct RefFetcher {
    pub head: Sha,
    pub base: Sha,
    /// They were read beside the thread, not after it.
    pub is_early: bool,
}

/// Where the two are fetched from.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct FetchSources {
    number: u32,
    origin: Remote,
    head: String,
    base: String,
    /// An open fork, and its branch.
    fork: Option<(Remote, String)>,
}

impl FetchSources {
    pub fn of(conversation: &Conversation, pull: &Pull) -> Self {
        let thread = &conversation.thread;
        let branch = format!("refs/heads/{}", pull.head_branch);
        let fork = pull
            .head_clone_url()
            .filter(|_| pull.is_fork && !thread.closed);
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

    pub async fn fetch(&self, conversation: &Conversation, mirror: &Mirror) -> Result<RefFetcher> {
        self.fetch_by(mirror, async |refs| conversation.fetch(mirror, refs).await)
            .await
    }

    async fn fetch_by(
        &self,
        mirror: &Mirror,
        fetch: impl AsyncFn(&[(&str, &str)]) -> Result<()>,
    ) -> Result<RefFetcher> {
        let head = own_ref(self.number, "head");
        let base = own_ref(self.number, "base");
        fetch(&[(&self.head, &head), (&self.base, &base)]).await?;
        // `refs/pull` trails a push too. A fork that we may not read leaves us with that.
        if let Some((fork, branch)) = &self.fork {
            let _ = mirror.fetch(fork, &[(branch, &head)]).await;
        }
        let (head, base) = tokio::try_join!(mirror.commit(&head), mirror.commit(&base))?;
        head.zip(base)
            .map(|(head, base)| RefFetcher {
                head,
                base,
                is_early: false,
            })
            .context("the fetch brought no commits")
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
    tips: Early<RefFetcher>,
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
            tips: Early::start(fetch),
        }
    }

    pub async fn tips(self, sources: &FetchSources) -> Option<RefFetcher> {
        if self.sources != *sources {
            return None;
        }
        Some(RefFetcher {
            is_early: true,
            ..self.tips.fresh().await?
        })
    }
}

/// For a pull request whose branches have no names yet: lists all of them, and fetches the likely commits.
pub(super) struct Prefetch {
    origin: Remote,
    branches: Early<HashMap<String, Sha>>,
    commits: Early<()>,
}

impl Prefetch {
    pub fn start(origin: Remote, mirror: Mirror, number: u32) -> Self {
        let shared = Rc::new((mirror, origin.clone()));
        let for_branches = shared.clone();
        let for_commits = shared;
        let branches = Early::start(async move {
            let (mirror, origin) = &*for_branches;
            mirror.branches_of(origin).await
        });
        let commits = Early::start(async move {
            let (mirror, origin) = &*for_commits;
            // Not into the refs of `FetchSources`, which another process may be about to read.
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

    pub async fn tips(
        self,
        sources: &FetchSources,
        pull: &Pull,
        mirror: &Mirror,
    ) -> Option<RefFetcher> {
        if self.origin != sources.origin || sources.head == pull_ref(sources.number) {
            return None;
        }
        // The API answers first and is mostly right, so its commits are looked into while git is still asking.
        let look_into_claim = async {
            let head = pull
                .head
                .as_ref()
                .filter(|head| is_commit_id(head) && is_commit_id(&pull.base))?;
            is_ready(mirror, head, &pull.base)
                .await
                .then_some((head, &pull.base))
        };
        let (branches, ready) = tokio::join!(self.branches.fresh(), look_into_claim);
        let branches = branches?;
        let head = branches.get(&sources.head)?;
        let base = branches.get(&sources.base)?;
        let is_here = ready == Some((head, base))
            || is_ready(mirror, head, base).await
            || (self.commits.fresh().await.is_some() && is_ready(mirror, head, base).await);
        is_here.then(|| RefFetcher {
            head: head.clone(),
            base: base.clone(),
            is_early: true,
        })
    }
}

/// Whether the mirror has both. It remembers the other two answers, which are the next to be wanted.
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
struct Early<T>(JoinHandle<(Result<T>, Instant)>);

impl<T: 'static> Early<T> {
    fn start(work: impl Future<Output = Result<T>> + 'static) -> Self {
        Self(tokio::task::spawn_local(async {
            (work.await, Instant::now())
        }))
    }

    async fn fresh(mut self) -> Option<T> {
        let (result, ended) = (&mut self.0).await.ok()?;
        result.ok().filter(|_| ended.elapsed() < FRESH)
    }
}

impl<T> Drop for Early<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
