//! A GitHub issue. Its comments are the ledger of its plan, and of the coder's first turn.

use anyhow::{Context, Result};

use super::coder_checkout::CoderCheckout;
use super::common::{Observation, Range, TargetCommon, push_failure};
use super::conversation::Conversation;
use super::name::{Assignment, IssueRef};
use super::recorded_policy::for_plan;
use super::task_spec;
use super::task_spec::Pins;
use crate::engine::plan::Plan;
use crate::engine::{Entry, Record, Sha, SubjectKind};
use crate::error::{failure, unavailable, usage};
use crate::git::Identity;
use crate::github::Listed;
use crate::ledger::{Flow, History, marker, notice};
use crate::report::{Outcome, StopReason};
use crate::text::head;
use crate::workflow::env::command::{CommandEnv, Intent};

/// The marker in the body of an issue that was made from a task.
pub const TASK_KEY: &str = "AGENT_TASK_KEY";

pub struct Issue {
    pub common: TargetCommon,
    pub conversation: Conversation,
    pub base_branch: String,
    /// The base branch as the user named it. If unset, a pull request into any branch is resumed.
    pub named_base: Option<String>,
    pub assignment: Option<Assignment>,
    /// The issue's title as the agents see it.
    pub title: String,
    /// The pull request that holds the assignment's code, if there is one.
    pub pull: Option<Listed>,
    /// The tip of the assignment's branch, if the branch is on GitHub and has no pull request.
    pub pushed: Option<Sha>,
    /// The commit that the coder's work starts from. It does not follow the base when the base moves.
    start: Sha,
    pins: Pins,
}

impl Issue {
    pub(super) async fn open(
        env: &CommandEnv,
        name: &IssueRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let (mut conversation, claim) = Conversation::open(env, &name.reference, intent).await?;
        if conversation.thread.pull.is_some() {
            let hint = format!(
                "review it with `agent-loop pr {}`, or name it with --pr",
                name.reference.number
            );
            return Err(usage(
                format!("{} is a pull request, not an issue", claim.name),
                hint,
            ));
        }
        let mirror = conversation.mirror(env).await?;
        let base_ref = format!("refs/issues/{}/base", name.reference.number);
        let (base_branch, base_tip) = conversation
            .fetch_base(&mirror, name.base.as_deref(), &base_ref)
            .await?;
        let start = match CoderCheckout::read(&claim.journal)? {
            Some(underway)
                if mirror.has(&underway.from).await?
                    && mirror.is_ancestor(&underway.from, &base_tip).await? =>
            {
                underway.from
            }
            _ => base_tip.clone(),
        };
        let common = conversation.common(env, claim, mirror, base_tip).await?;
        let assignment = name.assignment.clone();
        let pins = Pins::new(env, intent);
        let mut issue = Self {
            common,
            conversation,
            base_branch,
            named_base: name.base.clone(),
            assignment,
            title: String::new(),
            pull: None,
            pushed: None,
            start,
            pins,
        };
        let Conversation {
            client,
            thread,
            trust,
            ..
        } = &issue.conversation;
        if thread.closed
            && name.may_be_done
            && let Some((number, _)) =
                notice::handoffs(thread.number, &thread.comments, trust).pop()
        {
            let pull = client.pull(&thread.repo, number).await?;
            if pull.merged {
                issue.pull = Some(pull);
            }
        }
        let observation = issue.observation().await?;
        Ok((issue, observation))
    }

    pub(super) fn subject_kind(&self) -> SubjectKind {
        if self.assignment.is_some() {
            SubjectKind::Code
        } else {
            SubjectKind::Plan
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.assignment.as_ref()?.plan.as_ref()
    }

    /// Every machine gives one plan the same branch, and GitHub gives a branch one pull request.
    pub fn branch(&self) -> String {
        let plan = self
            .plan()
            .map(|plan| format!("-{}", head(plan.hash(), 8)))
            .unwrap_or_default();
        format!("agent-loop/issue-{}{plan}", self.conversation.thread.number)
    }

    pub(super) async fn observe(&mut self) -> Result<Observation> {
        self.conversation.reread().await?;
        self.observation().await
    }

    async fn observation(&mut self) -> Result<Observation> {
        let parent = self
            .assignment
            .as_ref()
            .and_then(|assignment| assignment.parent);
        let (mut task_spec, wording) =
            task_spec::of_issue(&self.conversation, &mut self.pins, parent).await?;
        self.title = wording.title;
        task_spec.plan = self.plan().cloned();
        if self.assignment.is_some() && self.pull.is_none() {
            self.pull = self.find_pull().await?;
            self.pushed = if self.pull.is_none() {
                self.fetch_branch().await?
            } else {
                None
            };
        }
        let range = match self.subject_kind() {
            SubjectKind::Code => Some(Range {
                head: self.start.clone(),
                merge_base: self.start.clone(),
            }),
            SubjectKind::Plan => None,
        };
        let history = self.conversation.history(Flow::Plan).await?;
        task_spec
            .notes
            .extend(self.comments_since_approval(&history).await?);
        Ok(Observation {
            range,
            history,
            task_spec,
        })
    }

    /// The comment that holds the latest plan.
    pub fn plan_url(&self, history: &History) -> Option<String> {
        let is_plan =
            |record: &&Record| matches!(&record.entry, Entry::Fix(fix) if fix.plan.is_some());
        let id = history
            .comments
            .get(&history.records.iter().rfind(is_plan)?.id)?;
        let mut comments = self.conversation.thread.comments.iter();
        Some(comments.find(|comment| comment.id == *id)?.url.clone())
    }

    /// A note for each comment by a maintainer that the reviewers of an approved plan have not seen.
    async fn comments_since_approval(&self, history: &History) -> Result<Vec<String>> {
        let state = history.state();
        let plan = state
            .plan()
            .and_then(|(hash, _)| Plan::recorded(&state, hash.as_str(), &for_plan(&state)));
        let is_review = |record: &&Record| {
            record.round == state.last_round_number() && matches!(record.entry, Entry::Review(_))
        };
        let review = history.records.iter().find(is_review);
        let Some(review) = review.and_then(|review| history.comments.get(&review.id)) else {
            return Ok(Vec::new());
        };
        if !plan.is_some_and(|plan| plan.approved) {
            return Ok(Vec::new());
        }
        let mut notes = Vec::new();
        for comment in &self.conversation.thread.comments {
            if comment.id.0 > review.0
                && task_spec::is_remark(comment)
                && let Some(author) = comment.person()
                && self.conversation.is_writer(author).await?
            {
                notes.push(format!(
                    "{author} has commented since the plan was approved: {}. The plan does not reflect that; `/agent-loop revise NOTE` in a comment sends it back",
                    comment.url
                ));
            }
        }
        Ok(notes)
    }

    /// The plan's own pull request if it is open, else any open one for the issue, else the plan's closed one.
    async fn find_pull(&self) -> Result<Option<Listed>> {
        let Conversation {
            client,
            thread,
            trust,
            ..
        } = &self.conversation;
        let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
        let own = match handoffs
            .iter()
            .rfind(|(_, hash)| hash.as_deref() == self.plan().map(Plan::hash))
        {
            Some((number, _)) => Some(client.pull(&thread.repo, *number).await?),
            None => client.pull_from(&thread.repo, &self.branch()).await?,
        };
        if own.as_ref().is_some_and(|pull| !pull.closed) {
            return Ok(own);
        }
        let last_handoff = handoffs.last().map(|(number, _)| number);
        for number in last_handoff.into_iter().chain(&thread.closed_by) {
            let other = client.pull(&thread.repo, *number).await?;
            // After a merge, only a new plan asks for more work. A phase follows its parent's plan, which is not on
            // this issue.
            if !other.closed || (other.merged && self.plan().is_none()) {
                return Ok(Some(other));
            }
        }
        Ok(own)
    }

    /// The tip of the assignment's branch on GitHub, if that has commits of its own.
    pub async fn fetch_branch(&self) -> Result<Option<Sha>> {
        let mirror = &self.common.mirror;
        let branch = self.branch();
        let listed = mirror.look_up(&self.conversation.origin(), &branch).await;
        let listed = listed.map_err(|error| {
            unavailable(
                format!("cannot look for {branch}: {error:#}"),
                "run the same command again",
            )
        })?;
        if listed.is_none() {
            return Ok(None);
        }
        let own_ref = format!("refs/issues/{}/head", self.conversation.thread.number);
        self.conversation
            .fetch(mirror, &[(&format!("refs/heads/{branch}"), &own_ref)])
            .await?;
        let tip = mirror
            .commit(&own_ref)
            .await?
            .context("the fetch brought no commits")?;
        if mirror.is_ancestor(&tip, &self.common.base_tip).await? {
            return Ok(None);
        }
        Ok(Some(tip))
    }

    pub async fn push(&self, commit: &Sha) -> Result<()> {
        let mirror = &self.common.mirror;
        let branch = self.branch();
        let pushed = mirror
            .push(&self.conversation.origin(), commit, &branch)
            .await;
        pushed.map_err(|error| push_failure(&error, &branch, &mirror.how_to_take(commit)))
    }

    fn is_task(&self) -> bool {
        marker::payloads(&self.conversation.thread.body, TASK_KEY)
            .next()
            .is_some()
    }

    /// Adds the pull request to the outcome, if there is one.
    pub fn add_pull_to(&self, outcome: &mut Outcome) {
        let Some(pull) = &self.pull else { return };
        outcome.hand_off(pull.number, &pull.url, &pull.head);
        if !pull.merged {
            return;
        }
        let thread = &self.conversation.thread;
        let advice = match (thread.closed, self.is_task()) {
            (true, true) => "\nTo have the task done again, reword it.".into(),
            (true, false) => String::new(),
            (false, _) => format!(
                "\n#{} is still open. Close it if that was all. More work needs a new issue, or a new plan: `agent-loop implement{} --plan-file FILE`.",
                thread.number, self.common.steer_args
            ),
        };
        outcome.message = format!(
            "Pull request #{} is merged into {}: {}{advice}",
            pull.number, pull.base_branch, pull.url
        );
        outcome.stop_reason = Some(StopReason::Merged);
        outcome.next_command = None;
    }

    pub(super) fn require_open(&self) -> Result<()> {
        let thread = &self.conversation.thread;
        let name = &self.common.name;
        if let Some(pull) = &self.pull
            && (pull.merged || !pull.closed)
            && let Some(base) = &self.named_base
            && *base != pull.base_branch
        {
            let number = pull.number;
            let actual = &pull.base_branch;
            let (verb, remedy) = if pull.merged {
                ("was merged", "")
            } else {
                ("goes", ", or change its base on GitHub")
            };
            return Err(failure(
                format!(
                    "{name} has pull request #{number}, which {verb} into `{actual}` and not `{base}`"
                ),
                format!("leave --base out{remedy}"),
            ));
        }
        match &self.pull {
            Some(pull) if pull.merged => Ok(()),
            _ if thread.closed && self.is_task() => Err(failure(
                format!("{name} is closed"),
                "reopen it, or reword the task to get a new issue",
            )),
            _ if thread.closed => Err(failure(
                format!("{name} is closed"),
                "reopen it, or name an open issue",
            )),
            _ if thread.locked => Err(failure(
                format!("{name} is locked"),
                "unlock it, so that its plan and its questions can be answered",
            )),
            Some(pull) if pull.closed => Err(failure(
                format!(
                    "{name} went to pull request #{}, which was closed without merging",
                    pull.number
                ),
                "reopen it, or change the plan: each plan gets one pull request",
            )),
            _ => Ok(()),
        }
    }

    pub async fn require_push_access(&self) -> Result<Identity> {
        self.conversation
            .require_new_branch(&self.common.mirror, &self.start, &self.branch())
            .await?;
        self.conversation.identity().await
    }
}
