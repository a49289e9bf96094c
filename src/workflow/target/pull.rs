//! A GitHub pull request. Its ledger is its comments.
//!
//! The head is read from the branch with git, since the API's idea of it can trail a push.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::conversation::{Conversation, open_thread};
use super::{Delivery, Observation, Site};
use crate::engine::{Commits, Sha, State};
use crate::error::{failure, unavailable};
use crate::git::{Identity, Mirror, Pool, Remote};
use crate::github::{Client, Pull, Reference, RepoName, Thread};
use crate::ledger::Flow;
use crate::store::{self, Journal};
use crate::text::{clip, pattern};
use crate::workflow::{Intent, Setup};

#[derive(Debug, Clone, Default)]
pub enum ForkTrust {
    #[default]
    None,
    /// The head that the run finds.
    Current,
    /// A commit id, or the start of one.
    Head(String),
}

pub struct PullRequest {
    pub site: Site,
    pub conversation: Conversation,
    trusted_head: Option<String>,
}

impl PullRequest {
    pub(super) async fn open(
        setup: &Setup,
        reference: &Reference,
        trust: &ForkTrust,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let claim = |name: &str, journal: Journal| Ok((setup.lock(&journal, name, intent)?, journal, name.to_owned()));
        let (mut conversation, (lock, journal, name)) = open_thread(setup, reference, claim).await?;
        pull_of(&conversation.thread)?;
        let repository = conversation.checkout.as_ref().map(|(repository, _)| repository.clone());
        let repo = conversation.thread.repo.to_string();
        let home = setup
            .dirs
            .repositories()
            .join(store::folder_name(&repo, &[&conversation.client.access.identity(), &repo.to_lowercase()]));
        let seed = match &repository {
            Some(repository) if !home.exists() && !repository.is_shallow() && !repository.is_partial().await? => {
                Some(repository)
            }
            _ => None,
        };
        let mirror = Mirror::open(&home, seed).await?;
        let (head, base_tip) = fetch(&conversation, &mirror).await?;
        let layers = setup.layers(Some((&mirror, &base_tip)), repository.as_ref()).await?;
        let settings = layers.settings()?;
        conversation.trust.authors.clone_from(&settings.trusted_authors);

        let host = &conversation.client.access.host;
        let place = format!(
            "{} --repo {}{repo}",
            reference.number,
            if host == "github.com" { String::new() } else { format!("{host}/") }
        );
        let site = Site {
            name,
            steer_args: format!(" --pr {place}{}", setup.github_args),
            loop_command: format!("agent-loop pr {place}{}", setup.github_args),
            journal,
            mirror: Rc::new(mirror),
            repository,
            base_tip,
            layers,
            settings: Rc::new(settings),
            _lock: lock,
        };
        let trusted_head = match trust {
            ForkTrust::None => None,
            ForkTrust::Current => Some(head.to_string()),
            ForkTrust::Head(start) => Some(start.to_lowercase()),
        };
        let mut pull = Self { site, conversation, trusted_head };
        let observation = pull.observation(head).await?;
        Ok((pull, observation))
    }

    pub(super) async fn observe(&mut self) -> Result<Observation> {
        self.conversation.reread().await?;
        let (head, base_tip) = fetch(&self.conversation, &self.site.mirror).await?;
        self.site.base_tip = base_tip;
        self.observation(head).await
    }

    async fn observation(&mut self, head: Sha) -> Result<Observation> {
        let merge_base = self.site.mirror.merge_base(&self.site.base_tip, &head).await?;
        let merge_base = merge_base.ok_or_else(|| {
            failure(
                format!("{} has no history in common with its base", self.site.name),
                "rebase it onto the base branch",
            )
        })?;
        Ok(Observation { head, merge_base, history: self.conversation.history(Flow::Pr).await? })
    }

    pub fn merge_command(&self, head: &Sha) -> Option<String> {
        let thread = &self.conversation.thread;
        (!thread.closed).then(|| format!("gh pr merge {} --match-head-commit {head}", thread.url))
    }

    /// Trust in a head passes to our own fixes on top of it, and to nothing else.
    pub(super) fn is_untrusted(&self, head: &Sha, state: &State) -> bool {
        let mut vouched = head;
        let is_trusted =
            |commit: &Sha| self.trusted_head.as_ref().is_some_and(|start| commit.as_str().starts_with(start));
        for commits in state.rounds.iter().rev().filter_map(|round| round.fix.as_ref()?.commits.as_ref()) {
            if commits.to == *vouched && !is_trusted(vouched) {
                vouched = &commits.from;
            }
        }
        self.conversation.thread.pull.as_ref().is_none_or(|pull| pull.is_fork) && !is_trusted(vouched)
    }

    pub(super) fn require_open(&self) -> Result<()> {
        match pull_of(&self.conversation.thread)? {
            pull if pull.merged => Err(failure(
                format!("{} is already merged", self.site.name),
                format!("`agent-loop status{}` shows its reviews", self.site.steer_args),
            )),
            _ if self.conversation.thread.closed => {
                Err(failure(format!("{} is closed", self.site.name), "reopen it, or name an open pull request"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn require_comment_access(&self) -> Result<()> {
        let thread = &self.conversation.thread;
        if thread.locked && thread.viewer_can_write == Some(false) {
            return Err(failure(
                format!("{} is locked, so {} cannot post a review", self.site.name, thread.viewer),
                "unlock it, or use an account with write access",
            ));
        }
        Ok(())
    }

    pub(super) async fn require_push_access(&self) -> Result<Identity> {
        self.require_comment_access()?;
        let (thread, pull) = (&self.conversation.thread, pull_of(&self.conversation.thread)?);
        let owns_fork = pull
            .head_clone_url()
            .and_then(|url| RepoName::from_remote(&url))
            .is_some_and(|fork| fork.owner.eq_ignore_ascii_case(&thread.viewer));
        let refusal = if pull.is_fork && !owns_fork && !pull.maintainer_can_modify {
            Some("the fork does not allow edits by maintainers".to_owned())
        } else if thread.viewer_can_write == Some(false) && !(pull.is_fork && owns_fork) {
            Some(format!("{} has no write access to {}", thread.viewer, thread.repo))
        } else if thread.viewer_can_write.is_none() || pull.is_fork {
            // GitHub does not report an app's rights, nor ours on a fork, so git asks.
            let rehearsal =
                self.site.mirror.rehearse_push(&self.head_remote()?, &self.site.base_tip, &pull.head_branch).await;
            rehearsal.err().filter(Remote::refused).map(|error| clip(&error.to_string(), 300))
        } else {
            None
        };
        if let Some(refusal) = refusal {
            let hint =
                format!("get write access, or review without fixing: agent-loop pr-round{}", self.site.steer_args);
            return Err(failure(format!("no fix could be pushed to {}: {refusal}", self.site.name), hint));
        }
        self.identity().await
    }

    /// Where git has no identity, as on a CI runner, the logged-in account commits.
    async fn identity(&self) -> Result<Identity> {
        let viewer = &self.conversation.thread.viewer;
        let account = (viewer.clone(), format!("{viewer}@users.noreply.github.com"));
        Identity::of(self.site.repository.as_ref()).await?.or_else(Some(account)).await
    }

    /// The title and the linked issues. The description is left out: that is where an author vouches
    /// for the code, and a review is to be blind to that.
    pub(super) async fn task(&self) -> Result<String> {
        let thread = &self.conversation.thread;
        let claim = pattern!(
            r"(?i-u:[,;:(\[ -]*\b((fully|well|thoroughly|all) )?(tested|tests pass(ing)?|no bugs|bug[ -]free|safe to merge|verified|already (reviewed|approved)|lgtm)\b[)\]]?)"
        );
        let mut task = claim.replace_all(&thread.title, "").trim().to_owned();
        // Asking costs a request, which a description with no link does not need.
        if pattern!(r"#[0-9]|/issues/[0-9]").is_match(&thread.body) {
            for (title, body) in self.conversation.client.linked_issues(thread).await? {
                task += &format!("\n\nIt closes this issue: {title}\n\n{body}");
            }
        }
        Ok(task)
    }

    fn head_remote(&self) -> Result<Remote> {
        let url = pull_of(&self.conversation.thread)?.head_clone_url();
        url.map(|url| self.conversation.remote(url)).ok_or_else(|| {
            failure(
                format!("the fork behind {} was deleted", self.site.name),
                "it can be reviewed, with pr-round, but not fixed",
            )
        })
    }

    /// Where the branch is now.
    pub(super) async fn tip(&mut self) -> Result<Sha> {
        self.conversation.reread().await?;
        self.require_open()?;
        Ok(fetch(&self.conversation, &self.site.mirror).await?.0)
    }

    /// A colleague's commits are merged in. A rewritten branch is left alone.
    pub(super) async fn deliver(&self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        let (Commits { from, to }, mirror) = (commits, &self.site.mirror);
        let head = if tip == from {
            to.clone()
        } else if !mirror.is_ancestor(from, tip).await? {
            return Ok(Delivery::Overtaken("the branch was rewritten while the coder worked".into()));
        } else {
            let slot = Pool::for_readers(mirror.home()).take(mirror, to, &[]).await?;
            let message = format!("Merge {}, which was pushed during the review", tip.short());
            let Some(merge) = slot.checkout.merge(to, tip, &self.identity().await?, &message).await? else {
                return Ok(Delivery::Overtaken("it conflicts with what was pushed while the coder worked".into()));
            };
            // Its parents hold all the work, so it need not be kept.
            mirror.keep(slot.checkout.path(), &merge).await?;
            mirror.release(&merge).await?;
            merge
        };
        let branch = &pull_of(&self.conversation.thread)?.head_branch;
        let Err(error) = mirror.push(&self.head_remote()?, &head, branch).await else {
            return Ok(Delivery::Landed(head));
        };
        let (message, kept) = (
            format!("cannot push the fix to {branch}: {error:#}"),
            format!("the fix is kept: {}", mirror.how_to_take(to)),
        );
        match Remote::refused(&error) || error.to_string().contains("[remote rejected]") {
            // Somebody has pushed their own work since, and it should not wait on ours.
            true if tip != from => Ok(Delivery::Overtaken("the branch has moved on, and refuses our push".into())),
            true => Err(failure(message, format!("check the branch's protection and the token's rights; {kept}"))),
            false => Err(unavailable(message, kept)),
        }
    }
}

fn pull_of(thread: &Thread) -> Result<&Pull> {
    thread.pull.as_ref().ok_or_else(|| {
        failure(
            format!("{}#{} is an issue, not a pull request", thread.repo, thread.number),
            "give the number of a pull request",
        )
    })
}

/// Brings the head and the tip of the base into the mirror, and returns them.
async fn fetch(conversation: &Conversation, mirror: &Mirror) -> Result<(Sha, Sha)> {
    let (thread, pull) = (&conversation.thread, pull_of(&conversation.thread)?);
    let origin = conversation.remote(thread.clone_url.clone());
    let (head, base) = (format!("refs/pulls/{}/head", thread.number), format!("refs/pulls/{}/base", thread.number));
    let (head_branch, pull_ref) =
        (format!("refs/heads/{}", pull.head_branch), format!("refs/pull/{}/head", thread.number));
    // Once merged, the base branch holds the head, and no longer says what was reviewed.
    let base_source = if thread.closed { pull.base.to_string() } else { format!("refs/heads/{}", pull.base_branch) };
    let head_source = if pull.is_fork || thread.closed { &pull_ref } else { &head_branch };

    let mut pauses = Client::PAUSES.iter();
    while let Err(error) = mirror.fetch(&origin, &[(head_source, &head), (&base_source, &base)]).await {
        let message = format!("cannot fetch {}: {error:#}", thread.url);
        match pauses.next() {
            _ if Remote::refused(&error) => {
                return Err(failure(message, "check that the token, or your git credentials, can read the repository"));
            }
            Some(pause) => tokio::time::sleep(*pause).await,
            None => return Err(unavailable(message, "check the network, then run the same command again")),
        }
    }
    // `refs/pull` trails a push too. A fork that we may not read leaves us with that.
    if let Some(url) = pull.head_clone_url().filter(|_| pull.is_fork && !thread.closed) {
        let _ = mirror.fetch(&conversation.remote(url), &[(&head_branch, &head)]).await;
    }
    let (head, base) = tokio::try_join!(mirror.commit(&head), mirror.commit(&base))?;
    head.zip(base).context("the fetch brought no commits")
}
