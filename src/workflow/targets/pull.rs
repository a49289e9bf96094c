//! A GitHub pull request. Its ledger is its comments.

use anyhow::Result;

use super::common::{Delivery, Observation, Range, TargetCommon, is_rejection, push_failure};
use super::conversation::{Connection, Conversation};
use super::fetch::{FetchSources, Prefetch, Refetch, Tips};
use super::name::ForkTrust;
use super::task_spec;
use super::task_spec::{Draft, Pins};
use crate::config::MergeMethod;
use crate::engine::{Commits, Sha, State};
use crate::error::failure;
use crate::git::{Identity, Pool, Remote, is_commit_id};
use crate::github::{Pull, Reference, RepoName, Thread};
use crate::ledger::Flow;
use crate::text::clip;
use crate::workflow::env::command::{CommandEnv, Intent};

pub struct PullRequest {
    pub common: TargetCommon,
    pub conversation: Conversation,
    trusted_head: Option<String>,
    pins: Pins,
    refetch: Option<Refetch>,
}

impl PullRequest {
    pub(super) async fn open(
        env: &CommandEnv,
        reference: &Reference,
        trust: &ForkTrust,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let connection = Connection::open(env, reference.repo.as_ref()).await?;
        let claim = connection.claim(env, reference.number, intent)?;
        let known = connection.known_mirror(env).await?;
        let prefetch =
            known.map(|(mirror, origin)| Prefetch::start(origin, mirror, reference.number));
        let mut conversation = connection.read(reference.number).await?;
        let described = pull_of(&conversation.thread)?;
        let sources = FetchSources::of(&conversation, described);
        let mirror = conversation.mirror(env).await?;
        let mut pins = Pins::new(env, Intent::Read);
        let find_tips = async {
            if let Some(prefetch) = prefetch
                && let Some(tips) = prefetch.tips(&sources, described, &mirror).await
            {
                return Ok(tips);
            }
            sources.fetch(&conversation, &mirror).await
        };
        let (tips, draft) =
            tokio::try_join!(find_tips, task_spec::of_pull(&conversation, &mut pins))?;
        let common = conversation
            .common(env, claim, mirror, tips.base.clone())
            .await?;
        let trusted_head = match trust {
            ForkTrust::None => None,
            ForkTrust::Current => Some(tips.head.to_string()),
            ForkTrust::Head(start) => Some(start.to_lowercase()),
        };
        let mut pull = Self {
            common,
            conversation,
            trusted_head,
            pins,
            refetch: None,
        };
        let observation = pull.observation(tips, &draft).await?;
        Ok((pull, observation))
    }

    /// Starts the fetch that the next observation will need.
    pub(super) fn look_ahead(&mut self) {
        if self.refetch.is_none()
            && let Ok(sources) = self.sources()
        {
            self.refetch = Some(Refetch::start(sources, self.common.mirror.clone()));
        }
    }

    pub(super) async fn observe(&mut self) -> Result<Observation> {
        let tips = self.reread().await?;
        let draft = task_spec::of_pull(&self.conversation, &mut self.pins).await?;
        self.observation(tips, &draft).await
    }

    /// Reads the thread and the branches again.
    async fn reread(&mut self) -> Result<Tips> {
        self.look_ahead();
        let refetch = self.refetch.take();
        self.conversation.reread().await?;
        let sources = self.sources()?;
        if let Some(refetch) = refetch
            && let Some(tips) = refetch.tips(&sources).await
        {
            return Ok(tips);
        }
        sources.fetch(&self.conversation, &self.common.mirror).await
    }

    fn sources(&self) -> Result<FetchSources> {
        Ok(FetchSources::of(
            &self.conversation,
            pull_of(&self.conversation.thread)?,
        ))
    }

    async fn observation(&mut self, mut tips: Tips, draft: &Draft) -> Result<Observation> {
        let history = self.conversation.history(Flow::Pr).await?;
        // A head that was fetched while the comments were read may be older than the comments, and would then
        // wrongly open a new round.
        let last = history
            .records
            .iter()
            .map(|record| &record.subject.head)
            .rfind(|commit| is_commit_id(commit));
        if tips.is_early
            && let Some(last) = last
            && *last != tips.head
            && !self.common.mirror.is_ancestor(last, &tips.head).await?
        {
            tips = self
                .sources()?
                .fetch(&self.conversation, &self.common.mirror)
                .await?;
        }
        let head = tips.head;
        self.common.base_tip = tips.base;
        let merge_base = self
            .common
            .mirror
            .merge_base(&self.common.base_tip, &head)
            .await?;
        let merge_base = merge_base.ok_or_else(|| {
            failure(
                format!(
                    "{} has no history in common with its base",
                    self.common.name
                ),
                "rebase it onto the base branch",
            )
        })?;
        Ok(Observation {
            range: Some(Range { head, merge_base }),
            history,
            task_spec: draft.with_plan(&self.conversation),
        })
    }

    pub fn branch(&self) -> Result<&str> {
        Ok(&pull_of(&self.conversation.thread)?.head_branch)
    }

    pub fn merge_command(&self, head: &Sha) -> Option<String> {
        let thread = &self.conversation.thread;
        if thread.closed {
            return None;
        }
        // Without a terminal, gh refuses to merge unless it is given a method.
        let wanted = self.common.settings.merge_method;
        let mut allowed = thread
            .merge_methods_for(wanted)
            .into_iter()
            .chain(thread.merge_methods.clone());
        let method = allowed
            .next()
            .or(wanted)
            .unwrap_or(MergeMethod::Merge)
            .as_str();
        Some(format!(
            "gh pr merge {} --{method} --match-head-commit {head}",
            thread.url
        ))
    }

    /// Trust in a head passes to our own fixes on top of it, and to nothing else.
    pub(super) fn is_untrusted(&self, head: &Sha, state: &State) -> bool {
        let mut vouched = head;
        let is_trusted = |commit: &Sha| {
            self.trusted_head
                .as_ref()
                .is_some_and(|start| commit.as_str().starts_with(start))
        };
        let fixes = state
            .rounds
            .iter()
            .filter_map(|round| round.fix.as_ref()?.commits.as_ref());
        for commits in fixes.rev() {
            if commits.to == *vouched && !is_trusted(vouched) {
                vouched = &commits.from;
            }
        }
        self.is_from_fork() && !is_trusted(vouched)
    }

    /// A thread that does not describe its head is taken for a fork's.
    pub(super) fn is_from_fork(&self) -> bool {
        let pull = self.conversation.thread.pull.as_ref();
        pull.is_none_or(|pull| pull.is_fork)
    }

    pub(super) fn require_open(&self) -> Result<()> {
        let thread = &self.conversation.thread;
        let name = &self.common.name;
        if pull_of(thread)?.merged {
            let hint = format!(
                "`agent-loop status{}` shows its reviews",
                self.common.steer_args
            );
            return Err(failure(format!("{name} is already merged"), hint));
        }
        if thread.closed {
            return Err(failure(
                format!("{name} is closed"),
                "reopen it, or name an open pull request",
            ));
        }
        Ok(())
    }

    pub(super) fn require_comment_access(&self) -> Result<()> {
        let thread = &self.conversation.thread;
        if thread.locked && thread.viewer_can_write == Some(false) {
            return Err(failure(
                format!(
                    "{} is locked, so {} cannot post a review",
                    self.common.name, thread.viewer
                ),
                "unlock it, or use an account with write access",
            ));
        }
        Ok(())
    }

    pub(super) async fn require_push_access(&self) -> Result<Identity> {
        self.require_comment_access()?;
        let thread = &self.conversation.thread;
        let pull = pull_of(&self.conversation.thread)?;
        let owns_fork = pull
            .head_clone_url()
            .and_then(|url| RepoName::from_remote(&url))
            .is_some_and(|fork| fork.owner.eq_ignore_ascii_case(&thread.viewer));
        let refusal = if pull.is_fork && !owns_fork && !pull.maintainer_can_modify {
            Some("the fork does not allow edits by maintainers".to_owned())
        } else if thread.viewer_can_write == Some(false) && !(pull.is_fork && owns_fork) {
            Some(format!(
                "{} has no write access to {}",
                thread.viewer, thread.repo
            ))
        } else if thread.viewer_can_write.is_none() || pull.is_fork {
            // GitHub reports neither an app's rights nor our rights on a fork, so a dry-run push finds out.
            let trial = self
                .common
                .mirror
                .dry_run_push(
                    &self.head_remote()?,
                    &self.common.base_tip,
                    &pull.head_branch,
                )
                .await;
            trial
                .err()
                .filter(Remote::refused)
                .map(|error| clip(&error.to_string(), 300))
        } else {
            None
        };
        if let Some(refusal) = refusal {
            let hint = format!(
                "get write access, or review without fixing: agent-loop pr-round{}",
                self.common.steer_args
            );
            return Err(failure(
                format!("no fix could be pushed to {}: {refusal}", self.common.name),
                hint,
            ));
        }
        self.conversation.identity().await
    }

    fn head_remote(&self) -> Result<Remote> {
        let url = pull_of(&self.conversation.thread)?.head_clone_url();
        url.map(|url| self.conversation.remote(url)).ok_or_else(|| {
            failure(
                format!("the fork behind {} was deleted", self.common.name),
                "it can be reviewed, with pr-round, but not fixed",
            )
        })
    }

    /// Where the branch is now.
    pub(super) async fn tip(&mut self) -> Result<Sha> {
        let tips = self.reread().await?;
        self.require_open()?;
        Ok(tips.head)
    }

    /// A colleague's commits are merged in. A rewritten branch is left alone.
    pub(super) async fn deliver(&self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        let Commits { from, to } = commits;
        let mirror = &self.common.mirror;
        let head = if tip == from {
            to.clone()
        } else if !mirror.is_ancestor(from, tip).await? {
            return Ok(Delivery::Overtaken(
                "the branch was rewritten while the coder worked".into(),
            ));
        } else {
            let slot = Pool::for_readers(mirror.home())
                .take(mirror, to, &[])
                .await?;
            let message = format!("Merge {}, which was pushed during the review", tip.short());
            let identity = self.conversation.identity().await?;
            let Some(merge) = slot.checkout.merge(to, tip, &identity, &message).await? else {
                return Ok(Delivery::Overtaken(
                    "it conflicts with what was pushed while the coder worked".into(),
                ));
            };
            // The merge's parents hold all the work, so the mirror need not protect the merge from cleaning.
            mirror.copy_from(slot.checkout.path(), &merge).await?;
            merge
        };
        let branch = &pull_of(&self.conversation.thread)?.head_branch;
        let Err(error) = mirror.push(&self.head_remote()?, &head, branch).await else {
            return Ok(Delivery::Landed(head));
        };
        // Somebody has pushed their own work since the fix began, and its review should not wait for our fix.
        if tip != from && is_rejection(&error) {
            return Ok(Delivery::Overtaken(
                "the branch has moved on, and refuses our push".into(),
            ));
        }
        Err(push_failure(&error, branch, &mirror.how_to_take(to)))
    }
}

fn pull_of(thread: &Thread) -> Result<&Pull> {
    thread.pull.as_ref().ok_or_else(|| {
        failure(
            format!(
                "{}#{} is an issue, not a pull request",
                thread.repo, thread.number
            ),
            "give the number of a pull request",
        )
    })
}
