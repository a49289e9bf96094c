//! Sends the outbox's effects, each exactly once: an effect that may have landed is looked up before it is sent again.

use anyhow::Result;

use super::effect::Effect;
use super::{Session, managed_ci, own_comments, policy};
use crate::engine::{Mode, Policy, SubjectKind};
use crate::error::FailureKind;
use crate::github::{ApiError, Client};
use crate::ledger;
use crate::report::Ending;
use crate::workflow::explain;
use crate::workflow::targets::Conversation;

impl Session {
    /// Sends the waiting effects in order. A mode that changes nothing leaves fixes waiting.
    /// Returns an ending if a fix could not be put on the branch.
    pub async fn flush(&mut self, policy: &Policy) -> Result<Option<Ending>> {
        self.flush_until(policy, || false).await
    }

    /// As [`Self::flush`], but asks `is_enough` before each effect.
    pub async fn flush_until(
        &mut self,
        policy: &Policy,
        mut is_enough: impl FnMut() -> bool,
    ) -> Result<Option<Ending>> {
        let may_change_code = policy.mode.fixes() && policy.subject_kind == SubjectKind::Code;
        // Sending one effect may queue others.
        loop {
            let mut waiting = self.outbox.waiting()?;
            waiting.retain(|queued| may_change_code || !queued.effect.changes_code());
            if waiting.is_empty() {
                return Ok(None);
            }
            for queued in waiting {
                if is_enough() {
                    return Ok(None);
                }
                if let Some(ending) = self
                    .perform(&queued.identity, &queued.effect, policy)
                    .await?
                {
                    return Ok(Some(ending));
                }
                queued.confirm()?;
            }
        }
    }

    /// Sends the waiting effects that change no code.
    pub async fn send_waiting(&mut self) -> Result<()> {
        let policy = Policy {
            mode: Mode::Review,
            ..policy::in_force(self)
        };
        self.flush(&policy).await?;
        Ok(())
    }

    /// Posts a comment, unless this invocation has already.
    pub async fn post(&mut self, body: String) -> Result<()> {
        self.outbox.queue_comment(body)?;
        self.send_waiting().await
    }

    /// Sends what an earlier run left, and then reads the ledger again.
    pub async fn catch_up(&mut self) -> Result<()> {
        if !self.outbox.is_empty() {
            self.send_waiting().await?;
            self.observe().await?;
        }
        self.delete_copies().await;
        Ok(())
    }

    /// Deletes the later copies of our own comments, which a write in flight at a kill can leave.
    /// Copies count once either way, so a failure here can wait for the next run.
    pub async fn delete_copies(&mut self) {
        for comment in std::mem::take(&mut self.history.redundant) {
            if let Err(error) = self.send_ahead(&Effect::DeleteComment { comment }).await {
                self.note(format!("a duplicate comment could not be deleted: {error}"));
                return;
            }
        }
    }

    /// Sends one effect before those that are waiting. It is for an effect that the next run would queue again,
    /// so it leaves the outbox even if it fails.
    pub async fn send_ahead(&mut self, effect: &Effect) -> Result<()> {
        let identity = effect.digest()?;
        self.outbox.queue(identity.clone(), effect)?;
        let waiting = self.outbox.waiting()?;
        let Some(queued) = waiting
            .into_iter()
            .find(|queued| queued.identity == identity)
        else {
            return Ok(());
        };
        let sent = self
            .perform(&identity, effect, &policy::in_force(self))
            .await;
        queued.confirm()?;
        sent?;
        Ok(())
    }

    async fn perform(
        &mut self,
        identity: &str,
        effect: &Effect,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        let is_first_try = self.outbox.begin_try(identity);
        let mut may_have_landed = !is_first_try;
        let mut pauses = Client::PAUSES.iter();
        loop {
            if may_have_landed && self.has_happened(effect).await? {
                return Ok(None);
            }
            let error = match self.send(effect, is_first_try, policy).await {
                Err(error) if explain(&error).kind == FailureKind::Unavailable => error,
                result => return result,
            };
            match pauses.next() {
                Some(pause) => tokio::time::sleep(*pause).await,
                None if self.has_happened(effect).await? => return Ok(None),
                None => return Err(error),
            }
            may_have_landed = true;
        }
    }

    /// Reads the written thing itself, since GitHub's search lags behind writes.
    async fn has_happened(&mut self, effect: &Effect) -> Result<bool> {
        match effect {
            Effect::Append { link, .. } => {
                Ok(self.target.read_history().await?.contains(&link.record.id))
            }
            Effect::Comment { body } => {
                let (conversation, _) = self.target.reread().await?;
                Ok(own_comments::has_comment(conversation, body))
            }
            Effect::InlineReview { comments, .. } => {
                let posted = own_comments::item_threads(self.conversation()?).await?;
                Ok(posted
                    .iter()
                    .any(|(_, thread)| comments.iter().any(|comment| comment.body == thread.body)))
            }
            Effect::Reply { thread, body, .. } => {
                match self
                    .conversation()?
                    .client
                    .posts_in_thread(thread, None)
                    .await
                {
                    // The thread has been deleted.
                    Err(error) if error.is_not_found() => Ok(true),
                    posts => Ok(posts?.iter().any(|post| post.body == *body)),
                }
            }
            Effect::Dispatch { head } => {
                managed_ci::was_dispatched(self.conversation()?, head).await
            }
            Effect::Receipt { body } => {
                let (conversation, _) = self.target.reread().await?;
                Ok(own_comments::has_status(conversation, body))
            }
            // These start by looking at the branch or the pull request.
            Effect::Deliver(_) | Effect::Propose(_) | Effect::Introduce { .. } => Ok(false),
            // These are harmless to do twice.
            Effect::HoldCiBack
            | Effect::Minimize { .. }
            | Effect::ResolveThread { .. }
            | Effect::RequestReviewer { .. }
            | Effect::DeleteComment { .. }
            | Effect::DeleteInline { .. } => Ok(false),
        }
    }

    async fn send(
        &mut self,
        effect: &Effect,
        is_first_try: bool,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        match effect {
            Effect::Deliver(pending) => return self.deliver(pending, is_first_try, policy).await,
            Effect::Propose(proposal) => self.propose(proposal).await?,
            Effect::Introduce { pull, turn } => self.introduce(pull, turn).await?,
            Effect::HoldCiBack => managed_ci::add_label(&self.target).await?,
            Effect::Dispatch { head } => {
                // A head that has moved since is not tested.
                if head == self.head() {
                    managed_ci::dispatch(&self.target, head).await?;
                }
            }
            Effect::Append { link, body } => match self.target.ledger_file() {
                Some(file) => ledger::file::append(&file, link)?,
                None => self.post_comment(body).await?,
            },
            Effect::Comment { body } => self.post_comment(body).await?,
            Effect::InlineReview {
                head,
                body,
                comments,
            } => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.post_review(thread, head, body, comments).await)?;
            }
            Effect::Reply { to, body, .. } => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.reply_in_thread(thread, *to, body).await)?;
            }
            Effect::RequestReviewer { login } => {
                let Conversation { client, thread, .. } = self.conversation()?;
                match client.request_reviewer(thread, login).await {
                    Err(error @ ApiError::Refused { .. }) => {
                        self.note(format!("{login} could not be asked: {error}"))
                    }
                    result => result?,
                }
            }
            Effect::Receipt { body } => {
                own_comments::set_status_comment(self.target.conversation_mut()?, body).await?;
            }
            Effect::Minimize { node_ids } => {
                match self
                    .conversation()?
                    .client
                    .minimize_comments(node_ids)
                    .await
                {
                    Err(error @ (ApiError::Refused { .. } | ApiError::Unsupported(_))) => {
                        self.note(format!("superseded comments could not be hidden: {error}"));
                    }
                    result => result?,
                }
            }
            Effect::DeleteComment { comment } => {
                let Conversation { client, thread, .. } = self.conversation()?;
                client.delete_comment(thread, *comment).await?;
            }
            Effect::DeleteInline { comment } => {
                let Conversation { client, thread, .. } = self.conversation()?;
                self.tolerate_refusal(client.delete_inline_comment(thread, *comment).await)?;
            }
            Effect::ResolveThread { id } => {
                self.tolerate_refusal(self.conversation()?.client.resolve_thread(id).await)?;
            }
        }
        Ok(None)
    }

    async fn post_comment(&self, body: &str) -> Result<()> {
        let Conversation { client, thread, .. } = self.conversation()?;
        Ok(client.post_comment(thread, body).await?)
    }

    /// Inline comments only repeat the ledger, so a refusal is no reason to stop.
    fn tolerate_refusal(&mut self, result: Result<(), ApiError>) -> Result<()> {
        match result {
            Err(error @ ApiError::Refused { .. }) => {
                self.note(format!(
                    "an inline comment was not posted or resolved: {error}"
                ));
                Ok(())
            }
            other => Ok(other?),
        }
    }
}
