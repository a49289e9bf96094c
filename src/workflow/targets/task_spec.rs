//! Reads a [`TaskSpec`] from an issue or a pull request. Coders have a shell, so the only text by a stranger that
//! reaches them is the issue as it stood when the run began.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::common::TaskSpec;
use super::conversation::{Conversation, journal_of};
use super::recorded_policy::for_plan;
use crate::engine::plan::Plan;
use crate::engine::{Requirement, Source, comment_command};
use crate::github::{Comment, Thread};
use crate::ledger;
use crate::ledger::{Flow, marker, notice};
use crate::text::pattern;
use crate::workflow::env::command::{CommandEnv, Intent};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wording {
    pub title: String,
    pub body: String,
}

/// Each issue's text as a run first saw it. `issue.json` in the issue's journal outlasts the invocation.
pub(super) struct Pins {
    env: CommandEnv,
    intent: Intent,
    seen: HashMap<String, Wording>,
}

impl Pins {
    const FILE: &str = "issue";

    pub fn new(env: &CommandEnv, intent: Intent) -> Self {
        Self {
            env: env.clone(),
            intent,
            seen: HashMap::new(),
        }
    }

    /// The issue's text as it was first seen. Only an edit by somebody with write access replaces that text.
    pub async fn wording(
        &mut self,
        conversation: &Conversation,
        issue: &Thread,
        notes: &mut Vec<String>,
    ) -> Result<Wording> {
        let live = Wording {
            title: issue.title.clone(),
            body: issue.body.clone(),
        };
        let journal = journal_of(
            &self.env,
            &conversation.client,
            &format!("{}#{}", issue.repo, issue.number),
        );
        let stored = if issue.repo_id == conversation.thread.repo_id {
            journal.read(Self::FILE)?
        } else {
            None
        };
        let pinned = stored
            .clone()
            .or_else(|| self.seen.get(&issue.url).cloned());
        let wording = match pinned {
            Some(pinned) if pinned != live => {
                // GitHub names only the body's last editor. A changed title is put down to the issue's author.
                let editor = if pinned.body == live.body {
                    issue.author.as_ref()
                } else {
                    issue.editor.as_ref().or(issue.author.as_ref())
                };
                if is_writer(conversation, editor).await? {
                    live
                } else {
                    notes.push(format!(
                        "{} was edited after the run began, by somebody without write access; the agents see its earlier text until a maintainer edits it",
                        issue.url
                    ));
                    pinned
                }
            }
            _ => live,
        };
        if self.intent == Intent::Write && stored.as_ref() != Some(&wording) {
            journal.write(Self::FILE, &wording)?;
        }
        self.seen.insert(issue.url.clone(), wording.clone());
        Ok(wording)
    }
}

/// `parent` is the issue of which this one is a part. Its requirements hold here too.
pub(super) async fn of_issue(
    conversation: &Conversation,
    pins: &mut Pins,
    parent: Option<u32>,
) -> Result<(TaskSpec, Wording)> {
    let mut task_spec = TaskSpec::default();
    let issue = &conversation.thread;
    let wording = pins
        .wording(conversation, issue, &mut task_spec.notes)
        .await?;
    let task = format!(
        "{}\n\n{}",
        wording.title,
        marker::without_markers(&wording.body)
    );
    task_spec.task = Some(task.trim().to_owned());
    for comment in &issue.comments {
        if is_remark(comment)
            && let Some(author) = &comment.author
            && is_writer(conversation, Some(author)).await?
        {
            task_spec
                .remarks
                .push((author.clone(), comment.body.clone()));
        }
    }
    let parent = match parent {
        Some(number) => read_issue(conversation, number).await?,
        None => None,
    };
    task_spec
        .add_requirements(conversation, parent.iter().chain([issue]))
        .await?;
    Ok((task_spec, wording))
}

/// Whether a comment is somebody's own words, rather than a tool's record or a command.
pub(super) fn is_remark(comment: &Comment) -> bool {
    !marker::is_marked(&comment.body) && !comment_command::opens(&comment.body)
}

/// A pull request's task without its plan. Finding the plan needs the trusted authors, which the base's settings
/// name.
pub(super) struct Draft {
    task_spec: TaskSpec,
    issues: Vec<Thread>,
}

impl Draft {
    pub fn with_plan(&self, conversation: &Conversation) -> TaskSpec {
        let mut task_spec = self.task_spec.clone();
        task_spec.follow_handoff(conversation, &self.issues);
        task_spec
    }
}

/// The pull request's description is left out. An author vouches for the code there, and that must not sway a
/// review.
pub(super) async fn of_pull(conversation: &Conversation, pins: &mut Pins) -> Result<Draft> {
    let mut task_spec = TaskSpec::default();
    let pull = &conversation.thread;
    let claim = pattern!(
        r"(?i-u:[,;:(\[ -]*\b((fully|well|thoroughly|all) )?(tested|tests pass(ing)?|no bugs|bug[ -]free|safe to merge|verified|already (reviewed|approved)|lgtm)\b[)\]]?)"
    );
    let mut task = claim.replace_all(&pull.title, "").trim().to_owned();
    task_spec.pull_title.clone_from(&task);
    let mut closed = pull.closes.clone();
    let mut related = Vec::new();
    // GitHub links no issue to a pull request into a branch other than the default, and never links a parent issue.
    // So the description's own links are read too.
    for link in pattern!(r"(?im-u:^(fixes|closes|resolves|refs) #([0-9]{1,9})\b)")
        .captures_iter(&pull.body)
        .take(2)
    {
        let number = link[2].parse()?;
        if closed
            .iter()
            .all(|issue| issue.number != number || issue.repo_id != pull.repo_id)
        {
            let list = if link[1].eq_ignore_ascii_case("refs") {
                &mut related
            } else {
                &mut closed
            };
            list.extend(read_issue(conversation, number).await?);
        }
    }
    for issue in &closed {
        let Wording { title, body } = pins
            .wording(conversation, issue, &mut task_spec.notes)
            .await?;
        task += &format!(
            "\n\nIt closes this issue: {title}\n\n{}",
            marker::without_markers(&body)
        );
    }
    task_spec.task = Some(task);
    let issues: Vec<Thread> = closed
        .into_iter()
        .chain(related)
        .filter(|issue| issue.repo_id == pull.repo_id)
        .collect();
    task_spec
        .add_requirements(conversation, issues.iter().chain([pull]))
        .await?;
    Ok(Draft { task_spec, issues })
}

impl TaskSpec {
    async fn add_requirements<'a>(
        &mut self,
        conversation: &Conversation,
        threads: impl Iterator<Item = &'a Thread>,
    ) -> Result<()> {
        for requirement in threads.flat_map(signed_on) {
            if is_writer(conversation, Some(&requirement.author)).await? {
                self.requirements.push(requirement);
            } else {
                self.notes.push(format!(
                    "the signed requirement at {} is ignored: {} is not known to have write access",
                    requirement.url, requirement.author
                ));
            }
        }
        self.requirements
            .sort_by(|a, b| a.created_at.cmp(&b.created_at));
        Ok(())
    }

    /// Takes up the plan that one of these issues handed to this pull request, if its text fits its hash.
    fn follow_handoff(&mut self, conversation: &Conversation, issues: &[Thread]) {
        let mut handoffs = issues.iter().flat_map(|issue| {
            notice::handoffs(issue.number, &issue.comments, &conversation.trust_on(issue))
        });
        let Some((_, Some(hash))) = handoffs.rfind(|(pull, _)| *pull == conversation.thread.number)
        else {
            return;
        };
        for issue in issues {
            let state =
                ledger::read_comments(&issue.comments, Flow::Plan, &conversation.trust_on(issue))
                    .state();
            if let Some(plan) = Plan::recorded(&state, &hash, &for_plan(&state)) {
                self.author_ids = state.author_ids().cloned().collect();
                self.plan = Some(plan);
                self.spent = state.charged();
                return;
            }
        }
        self.notes.push(format!(
            "the plan {hash} is not intact on its issue, so the change is held to no plan"
        ));
    }
}

/// The requirements that were signed in a thread's body, comments and reviews.
fn signed_on(thread: &Thread) -> Vec<Requirement> {
    let mut requirements = Vec::new();
    if thread.pull.is_none()
        && let Some(author) = &thread.author
    {
        requirements.extend(Requirement::signed(
            Source::IssueBody,
            &thread.url,
            author,
            &thread.created_at,
            &thread.body,
        ));
    }
    let comment_source = if thread.pull.is_some() {
        Source::PullComment
    } else {
        Source::IssueComment
    };
    for comment in &thread.comments {
        requirements.extend(signed_in(comment, comment_source));
    }
    for review in &thread.reviews {
        requirements.extend(signed_in(review, Source::PullReview));
    }
    requirements
}

fn signed_in(comment: &Comment, source: Source) -> Option<Requirement> {
    // Our own comments quote agents, who must not be able to sign a requirement.
    if marker::is_marked(&comment.body) {
        return None;
    }
    let author = comment.author.as_ref()?;
    Requirement::signed(
        source,
        &comment.url,
        author,
        &comment.created_at,
        &comment.body,
    )
}

/// An app never counts as a writer, whatever its rights.
async fn is_writer(conversation: &Conversation, login: Option<&String>) -> Result<bool> {
    match login.filter(|login| !login.ends_with("[bot]")) {
        Some(login) => conversation.is_writer(login).await,
        None => Ok(false),
    }
}

async fn read_issue(conversation: &Conversation, number: u32) -> Result<Option<Thread>> {
    match conversation
        .client
        .thread(&conversation.thread.repo, number, marker::may_hold_record)
        .await
    {
        Ok(thread) if thread.pull.is_some() => Ok(None),
        Ok(thread) => Ok(Some(thread)),
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(error.into()),
    }
}
