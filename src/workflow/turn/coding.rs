//! Has a coder work in its checkout until there is something to record. Fixes and conflicts both come through here.

use anyhow::Result;

use super::coder_tools;
use super::committing::committer::{Committer, Damaged, Refusal};
use super::context::{TaskContext, TaskResult};
use super::workspace::Workspace;
use crate::engine::{Call, Cause, Entry, Event, FailedTurn, Fault, RecordId, Sha, Usage};
use crate::git::Checkout;
use crate::prompt;
use crate::seat::reply::Reply;
use crate::seat::{Request, Seat, Turn};
use crate::text::{digest, fenced, one_line};

/// How often one turn is begun before a checkout that keeps vanishing is given up.
const MOST_BEGINNINGS: usize = 3;

/// What a prompt says about the coder's checkout.
pub struct Setting<'a> {
    pub checkout: &'a Checkout,
    /// How to run tests, and why the last fix was refused.
    pub testing: String,
    pub is_resumed: bool,
}

/// What differs between the kinds of a coder's turn.
pub trait Assignment {
    type Reply: Reply;

    fn prompt(&self, setting: Setting<'_>) -> Result<String>;

    /// What the coder says that it did.
    fn summary(reply: &Self::Reply) -> &str;

    /// Commits the work, and makes its record. An error may be a [`Refusal`].
    async fn conclude(
        &self,
        committer: Committer<'_>,
        turn: Turn<Self::Reply>,
    ) -> Result<TaskResult>;
}

pub struct Coding<'a, A> {
    pub task_context: &'a TaskContext,
    pub coder: &'a Seat,
    pub start: &'a Sha,
    /// The request, still without its prompt.
    pub request: &'a Request,
    pub assignment: A,
}

impl<A: Assignment> Coding<'_, A> {
    /// A hook's refusal goes back to the coder once.
    pub async fn run(&self) -> Result<TaskResult> {
        let turn_runner = &self.task_context.resources.turn_runner;
        let first_key = self.request.key.clone();
        let second_key = digest(&[&first_key, "refused"]);
        let keys = [first_key, second_key];
        let mut workspace =
            Workspace::take(self.task_context, self.coder, self.start, &keys).await?;
        // A kill may have come after the second reply.
        let mut attempt = usize::from(turn_runner.journal.has_turn(&keys[1]));
        let mut refusal = self.last_rejection();
        let mut spent = turn_runner.saved_usage(&keys[..attempt])?;
        let mut beginnings = 1;
        loop {
            let mut turn = self
                .ask(&mut workspace, &keys, attempt, refusal.as_deref())
                .await?;
            turn.call.usage += spent;
            let call = turn.call.clone();
            let id = RecordId::of(&[&turn.fingerprint, "refused"]);
            let is_answered = turn.outcome.is_ok();
            let refused = match self.assignment.conclude(workspace.committer()?, turn).await {
                Ok(mut result) => {
                    if is_answered {
                        result.turns = keys.into();
                    }
                    return Ok(result);
                }
                Err(error) if error.is::<Damaged>() && beginnings < MOST_BEGINNINGS => {
                    self.note_damage();
                    workspace.begin_again(&keys).await?;
                    beginnings += 1;
                    spent = call.usage;
                    continue;
                }
                Err(error) => error.downcast::<Refusal>()?,
            };
            if attempt > 0 || !matches!(refused, Refusal::ByHook { .. }) {
                let fault = Fault::new(Cause::Rejected, refused.to_string());
                let entry = Entry::FailedTurn(FailedTurn { call, fault });
                return Ok(TaskResult::new(id, entry, keys.into()));
            }
            let text = refused.to_string();
            self.note(format!(
                "{}; it goes back to {}",
                one_line(text.lines().next().unwrap_or_default()),
                call.seat
            ));
            workspace.is_resumed = true;
            refusal = Some(text);
            spent = call.usage;
            attempt += 1;
        }
    }

    /// Asks until a reply comes from a checkout that stayed whole.
    async fn ask(
        &self,
        workspace: &mut Workspace<'_>,
        keys: &[String],
        attempt: usize,
        refusal: Option<&str>,
    ) -> Result<Turn<A::Reply>> {
        let turn_runner = &self.task_context.resources.turn_runner;
        let mut wasted = Usage::default();
        let mut suspect_deletions = None;
        for _ in 0..MOST_BEGINNINGS {
            let request = self.request(workspace, &keys[attempt], refusal).await?;
            let mut turn = turn_runner
                .ask(self.coder, &request, workspace.checkout.path())
                .await?;
            turn.call.usage += wasted;
            if let Some(left) = workspace.files_left().await {
                let summary = turn.outcome.as_ref().map_or("", A::summary);
                // A coder that deletes the same files again means it.
                let is_repeated = suspect_deletions.as_ref() == Some(&left.deleted);
                if is_repeated || !workspace.is_suspect(&left, summary).await? {
                    workspace.note(Some(left))?;
                    return Ok(turn);
                }
                // The next run puts the files back, and a failed call is not worth another now.
                if turn.outcome.is_err() {
                    return Ok(turn);
                }
                suspect_deletions = Some(left.deleted);
            }
            self.note_damage();
            wasted = turn.call.usage;
            workspace.begin_again(keys).await?;
        }
        let message = format!(
            "files keep going missing from its checkout, {}",
            workspace.checkout.path().display()
        );
        Ok(Turn {
            call: Call {
                seat: self.coder.name.clone(),
                usage: wasted,
                ..Call::default()
            },
            fingerprint: keys[attempt].clone(),
            outcome: Err(Fault::new(Cause::Other, message)),
        })
    }

    async fn request(
        &self,
        workspace: &Workspace<'_>,
        key: &str,
        refusal: Option<&str>,
    ) -> Result<Request> {
        let equipment =
            coder_tools::equip(self.task_context, &workspace.checkout, self.start).await?;
        let mut testing = equipment.advice;
        let hidden = workspace
            .checkout
            .hidden_paths(&self.coder.hidden_files())
            .await?;
        testing += &prompt::hidden_files(&hidden)?;
        if let Some(refusal) = refusal {
            testing += &format!(
                "\nYour last fix was not pushed:\n{}\n",
                fenced(refusal, "text")
            );
        }
        let prompt = self.assignment.prompt(Setting {
            checkout: &workspace.checkout,
            testing,
            is_resumed: workspace.is_resumed,
        })?;
        Ok(Request {
            key: key.to_owned(),
            prompt,
            environment: equipment.environment,
            ..self.request.clone()
        })
    }

    /// Why an earlier invocation's fix was not pushed. Its edits are still in the checkout.
    fn last_rejection(&self) -> Option<String> {
        let head_status = self.task_context.head_status();
        Some(head_status.last_rejection()?.fault.message.clone())
    }

    fn note_damage(&self) {
        let coder = &self.coder.name;
        self.note(format!(
            "files went missing from {coder}'s checkout; its turn starts again"
        ));
    }

    fn note(&self, text: String) {
        (self.task_context.resources.turn_runner.emit)(Event::Note(text));
    }
}
