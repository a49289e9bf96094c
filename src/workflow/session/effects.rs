//! Exactly once. Every outside write is an [`Effect`]: it is put in the outbox before it is sent,
//! looked up before it is sent again, and taken out only when it is known to have happened.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use super::proposal::{FirstTurn, Proposal};
use crate::engine::{Commits, Fix, Mode, Policy, RecordId, RecordedPolicy, Sha, SubjectKind};
use crate::error::{Failure, FailureKind};
use crate::github::{ApiError, Client, CommentId, InlineComment, Reference};
use crate::ledger;
use crate::ledger::Link;
use crate::report::Ending;
use crate::text::{count, digest};
use crate::workflow::env::command::Intent;
use crate::workflow::explain;
use crate::workflow::targets::{Conversation, Delivery, Target};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Effect {
    /// `body` is its comment, fixed now so that every copy is the same. A local ledger needs none.
    Append {
        link: Box<Link>,
        body: String,
    },
    /// A sidecar, a notice or a remark in a discussion, known by its text.
    #[serde(rename = "sidecar")]
    Comment {
        body: String,
    },
    /// Puts a fix on the branch, and then its record in the ledger.
    Deliver {
        id: RecordId,
        commits: Commits,
        fix: Box<Fix>,
        #[serde(rename = "terms")]
        recorded_policy: RecordedPolicy,
    },
    /// Pushes an issue's first code, and opens its pull request.
    Propose(Box<Proposal>),
    /// Puts the first turn's record on that pull request.
    Introduce {
        pull: Reference,
        turn: Box<FirstTurn>,
    },
    /// Starts managed CI.
    Dispatch {
        head: Sha,
    },
    InlineReview {
        head: Sha,
        body: String,
        comments: Vec<InlineComment>,
    },
    ResolveThread {
        id: String,
    },
    /// In a bot's thread, which the comment `to` opened.
    Reply {
        thread: String,
        to: CommentId,
        body: String,
    },
    RequestReviewer {
        login: String,
    },
    /// The new text of the sticky receipt.
    Receipt {
        body: String,
    },
    /// The later of two copies of an inline comment.
    DeleteInline {
        comment: CommentId,
    },
}

impl Effect {
    pub fn into_link(self) -> Option<Link> {
        if let Self::Append { link, .. } = self {
            Some(*link)
        } else {
            None
        }
    }
}

impl Session {
    pub fn enqueue(&mut self, identity: String, effect: &Effect) -> Result<()> {
        // A dry run goes on as if it had written.
        if self.intent == Intent::Write && self.common().journal.enqueue(&identity, effect)? {
            self.unsent.insert(identity);
        }
        Ok(())
    }

    pub fn waiting_writes(&self) -> usize {
        self.common().journal.outbox_files().len()
    }

    /// With a word on what the outbox keeps.
    pub fn failure_of(&self, error: &anyhow::Error) -> Failure {
        let mut failure = explain(error);
        if let waiting @ 1.. = self.waiting_writes() {
            failure.hint += &format!(
                " ({} kept, and will be sent by the next run)",
                count(waiting, "write")
            );
        }
        failure
    }

    /// For a dry run.
    pub fn leftover_step(&self) -> Option<String> {
        let waiting = self.waiting_writes();
        (waiting > 0).then(|| {
            format!(
                "finish {} that an earlier run left",
                count(waiting, "write")
            )
        })
    }

    /// Queues a comment, unless this invocation has already.
    pub fn post(&mut self, body: String) -> Result<()> {
        let identity = digest(&[&body]);
        if self.posted.insert(identity.clone()) {
            self.enqueue(identity, &Effect::Comment { body })
        } else {
            Ok(())
        }
    }

    /// Performs the waiting effects that change no code.
    pub async fn send_waiting(&mut self) -> Result<()> {
        self.flush(&Policy {
            mode: Mode::Review,
            ..self.policy_in_force()
        })
        .await
        .map(drop)
    }

    /// Performs the waiting effects in order. A mode that changes nothing leaves fixes waiting.
    pub async fn flush(&mut self, policy: &Policy) -> Result<Option<Ending>> {
        self.flush_until(policy, || false).await
    }

    /// `is_enough` is asked before each effect.
    pub async fn flush_until(
        &mut self,
        policy: &Policy,
        mut is_enough: impl FnMut() -> bool,
    ) -> Result<Option<Ending>> {
        loop {
            let mut waiting = self.common().journal.outbox::<Effect>()?;
            let moves_code = policy.mode.fixes() && policy.subject_kind == SubjectKind::Code;
            waiting.retain(|queued| {
                moves_code || !matches!(queued.effect, Effect::Deliver { .. } | Effect::Propose(_))
            });
            if waiting.is_empty() {
                return Ok(None);
            }
            for queued in waiting {
                if is_enough() {
                    return Ok(None);
                }
                let is_new = self.unsent.remove(&queued.identity);
                match self.perform(&queued.effect, is_new, policy).await? {
                    None => queued.confirm()?,
                    ending => return Ok(ending),
                }
            }
        }
    }

    async fn perform(
        &mut self,
        effect: &Effect,
        is_new: bool,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        let mut may_have_landed = !is_new;
        let mut pauses = Client::PAUSES.iter();
        loop {
            if may_have_landed && self.look_up(effect).await? {
                return Ok(None);
            }
            let error = match self.send(effect, is_new, policy).await {
                Err(error) if explain(&error).kind == FailureKind::Unavailable => error,
                result => return result,
            };
            match pauses.next() {
                Some(pause) => tokio::time::sleep(*pause).await,
                None if self.look_up(effect).await? => return Ok(None),
                None => return Err(error),
            }
            may_have_landed = true;
        }
    }

    /// Whether the effect has happened. It reads the thing itself, since search lags behind writes.
    async fn look_up(&mut self, effect: &Effect) -> Result<bool> {
        Ok(match (effect, &mut self.target) {
            (Effect::Append { link, .. }, Target::Local(local)) => {
                ledger::file::read(&local.ledger())?.contains(&link.record.id)
            }
            (Effect::Append { link, .. }, target) => {
                let (conversation, flow) = target.reread().await?;
                conversation.history(flow).await?.contains(&link.record.id)
            }
            (Effect::Comment { body }, target) => {
                let (Conversation { thread, trust, .. }, _) = target.reread().await?;
                thread
                    .comments
                    .iter()
                    .any(|comment| comment.body == *body && trust.believes(comment))
            }
            (Effect::InlineReview { comments, .. }, Target::Pull(pull)) => {
                let posted = crate::workflow::pull::inline::own_threads(&pull.conversation).await?;
                posted
                    .iter()
                    .any(|(_, thread)| comments.iter().any(|comment| comment.body == thread.body))
            }
            (Effect::Reply { thread, body, .. }, Target::Pull(pull)) => {
                match pull.conversation.client.posts_in_thread(thread, None).await {
                    // The thread has been deleted.
                    Err(error) if error.is_not_found() => true,
                    posts => posts?.iter().any(|post| post.body == *body),
                }
            }
            (Effect::Dispatch { head }, Target::Pull(pull)) => {
                pull.conversation
                    .client
                    .was_dispatched(
                        &pull.conversation.thread,
                        crate::workflow::pull::merging::WORKFLOW,
                        head,
                    )
                    .await?
            }
            // What moves code starts by looking at the branch, and the rest are harmless to do twice.
            _ => false,
        })
    }

    async fn send(
        &mut self,
        effect: &Effect,
        is_new: bool,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        match (effect, &self.target) {
            (
                Effect::Deliver {
                    id,
                    commits,
                    fix,
                    recorded_policy,
                },
                _,
            ) => {
                return self
                    .deliver(id, commits, fix, recorded_policy, is_new, policy)
                    .await;
            }
            (Effect::Dispatch { head }, _) => self.dispatch(head).await?,
            (Effect::Propose(proposal), _) => self.propose(proposal).await?,
            (Effect::Introduce { pull, turn }, _) => self.introduce(pull, turn).await?,
            (Effect::Append { link, .. }, Target::Local(local)) => {
                ledger::file::append(&local.ledger(), link)?
            }
            (Effect::Append { body, .. } | Effect::Comment { body }, _) => {
                let Conversation { client, thread, .. } = self.conversation()?;
                client.post_comment(thread, body).await?;
            }
            (
                Effect::InlineReview {
                    head,
                    body,
                    comments,
                },
                _,
            ) => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.post_review(thread, head, body, comments).await)?;
            }
            (Effect::Reply { to, body, .. }, _) => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.reply_in_thread(thread, *to, body).await)?;
            }
            (Effect::RequestReviewer { login }, _) => {
                let Conversation { client, thread, .. } = self.conversation()?;
                match client.request_reviewer(thread, login).await {
                    Err(error @ ApiError::Refused { .. }) => {
                        self.note(format!("{login} could not be asked: {error}"))
                    }
                    result => result?,
                }
            }
            (Effect::Receipt { body }, _) => self.stick_receipt(body).await?,
            (Effect::DeleteInline { comment }, _) => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.delete_inline_comment(thread, *comment).await)?;
            }
            (Effect::ResolveThread { id }, _) => {
                self.tolerate_refusal(self.conversation()?.client.resolve_thread(id).await)?
            }
        }
        Ok(None)
    }

    /// Inline comments only repeat the ledger, so a refusal is no reason to stop.
    fn tolerate_refusal(&mut self, result: Result<(), ApiError>) -> Result<()> {
        match result {
            Err(error @ ApiError::Refused { .. }) => self.note(format!(
                "an inline comment was not posted or resolved: {error}"
            )),
            other => other?,
        }
        Ok(())
    }

    async fn deliver(
        &mut self,
        id: &RecordId,
        commits: &Commits,
        fix: &Fix,
        recorded_policy: &RecordedPolicy,
        is_new: bool,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        let is_local = matches!(self.target, Target::Local(_));
        let head_status = self.head_status(policy);
        let is_wanted = head_status.is_unwritten() || !head_status.open_items().is_empty();
        match self.target.deliver(commits, is_wanted).await? {
            Delivery::Landed(head) => {
                let fix = Fix {
                    merged: head != commits.to,
                    ..fix.clone()
                };
                self.append_fix(id.clone(), head, fix, recorded_policy.clone(), policy)
                    .await?;
                self.common().mirror.release(&commits.to).await?;
            }
            // It stays in the outbox, so that the coder's answers are recorded once the user takes it.
            Delivery::Blocked(why) => return self.undelivered(&commits.to, why).await.map(Some),
            Delivery::Overtaken(why) if is_local && is_new => {
                return self.undelivered(&commits.to, why).await.map(Some);
            }
            Delivery::Overtaken(why) => {
                let how = self.common().mirror.how_to_take(&commits.to);
                self.note(format!(
                    "the fix {} is kept aside, since {why}. To take it: {how}",
                    commits.to.short()
                ));
            }
        }
        Ok(None)
    }

    async fn undelivered(&self, commit: &Sha, why: String) -> Result<Ending> {
        let command = match &self.target {
            Target::Local(local) => local.merge_command(commit).await?,
            Target::Pull(_) | Target::Issue(_) => self.common().mirror.how_to_take(commit),
        };
        Ok(Ending::Undelivered {
            commit: commit.clone(),
            why,
            command,
        })
    }

    /// Deletes the later copies of our own comments, which a write in flight at a kill can leave.
    /// They count once either way, so a failure here can wait for the next run.
    pub async fn delete_copies(&mut self) {
        let Some(conversation) = self.target.conversation() else {
            return;
        };
        for comment in std::mem::take(&mut self.history.redundant) {
            if let Err(error) = conversation
                .client
                .delete_comment(&conversation.thread, comment)
                .await
            {
                return self.note(format!("a duplicate comment could not be deleted: {error}"));
            }
        }
    }
}
