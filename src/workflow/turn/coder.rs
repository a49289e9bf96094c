//! The coder's turn: a first version, or the answer to open items.

use std::marker::PhantomData;
use std::path::Path;

use anyhow::Result;

use super::coding::{Assignment, Coding, Setting};
use super::committing::committer::{Committed, Committer};
use super::context::{TaskContext, TaskResult};
use super::{coder_tools, judging, vetting};
use crate::engine::bots::items_to_fix;
use crate::engine::commit_message::CommitMessage;
use crate::engine::{
    Cause, Commits, Entry, FailedTurn, Fault, Fix, RecordId, Response, Role, Sha, Stance, State,
};
use crate::prompt;
use crate::prompt::ItemBrief;
use crate::seat::reply::{Draft, Followup, Implementation, Reply};
use crate::seat::{Request, Seat, Turn};
use crate::text::{clip, one_line};

/// The reply to a first turn or to a later one.
trait CoderReply: Reply {
    /// `None` for a question.
    fn work(&self) -> Option<&Followup>;

    fn into_draft(self) -> Draft<Implementation>;
}

impl CoderReply for Followup {
    fn work(&self) -> Option<&Followup> {
        Some(self)
    }

    fn into_draft(self) -> Draft<Implementation> {
        Draft::Work(Implementation(self))
    }
}

impl CoderReply for Draft<Implementation> {
    fn work(&self) -> Option<&Followup> {
        match self {
            Self::Work(Implementation(followup)) => Some(followup),
            Self::Question(_) => None,
        }
    }

    fn into_draft(self) -> Self {
        self
    }
}

struct Fixing<'a, R> {
    task_context: &'a TaskContext,
    items: &'a [ItemBrief],
    request: &'a Request,
    reply: PhantomData<R>,
}

pub async fn fix(task_context: TaskContext, coder: Seat) -> Result<TaskResult> {
    if task_context.head_status().is_unwritten() {
        take_turn::<Draft<Implementation>>(&task_context, &coder).await
    } else {
        take_turn::<Followup>(&task_context, &coder).await
    }
}

async fn take_turn<R: CoderReply>(task_context: &TaskContext, coder: &Seat) -> Result<TaskResult> {
    let items = vetting::briefs_to_fix(task_context);
    let request =
        task_context.request(coder, Role::Coder, &items, &task_context.since_decisions())?;
    let fixing = Fixing::<R> {
        task_context,
        items: &items,
        request: &request,
        reply: PhantomData,
    };
    if coder.is_host() {
        return fixing.ask_host(coder).await;
    }
    let coding = Coding {
        task_context,
        coder,
        start: &task_context.subject.head,
        request: &request,
        assignment: fixing,
    };
    coding.run().await
}

impl<R: CoderReply> Assignment for Fixing<'_, R> {
    type Reply = R;

    fn prompt(&self, setting: Setting<'_>) -> Result<String> {
        self.render(&prompt::Fix {
            resumed: setting.is_resumed,
            ..self.asking(setting.checkout.path(), setting.testing)
        })
    }

    fn summary(reply: &R) -> &str {
        reply.work().map_or("", |work| &work.summary)
    }

    async fn conclude(&self, committer: Committer<'_>, turn: Turn<R>) -> Result<TaskResult> {
        self.record(Some(committer), turn).await
    }
}

impl<R: CoderReply> Fixing<'_, R> {
    /// The host works in the user's own tree, and its commits are noticed when they arrive.
    async fn ask_host(&self, host: &Seat) -> Result<TaskResult> {
        let task_context = self.task_context;
        let tree = &task_context.own_tree;
        let asking = prompt::Fix {
            handover: Some(task_context.handover.clone()),
            ..self.asking(tree, coder_tools::advise_coder(task_context, tree, None)?)
        };
        let request = Request {
            prompt: self.render(&asking)?,
            ..self.request.clone()
        };
        let turn = task_context
            .resources
            .turn_runner
            .ask(host, &request, tree)
            .await?;
        self.record(None, turn).await
    }

    fn asking<'a>(&'a self, workdir: &'a Path, testing: String) -> prompt::Fix<'a> {
        let to_fix = items_to_fix(
            &self.task_context.head_status(),
            &self.task_context.opinions,
        );
        prompt::Fix {
            brief: self.task_context.brief(workdir, self.items),
            waiting: to_fix.len() - self.items.len(),
            testing,
            recent_subjects: &self.task_context.resources.house_rules.recent_subjects,
            resumed: false,
            handover: None,
            may_ask: self.task_context.may_ask(),
        }
    }

    fn render(&self, asking: &prompt::Fix<'_>) -> Result<String> {
        if self.task_context.head_status().is_unwritten() {
            prompt::implement(asking)
        } else {
            prompt::fix(asking)
        }
    }

    async fn record(&self, committer: Option<Committer<'_>>, turn: Turn<R>) -> Result<TaskResult> {
        let task_context = self.task_context;
        let key = self.request.key.clone();
        let Turn {
            call,
            fingerprint,
            outcome,
        } = turn.map(R::into_draft);
        let mut fix = match outcome {
            Ok(Draft::Work(Implementation(followup))) => Fix {
                response: followup.into_response(call, &self.request.requirements),
                ..Fix::default()
            },
            Ok(Draft::Question(text)) => {
                return Ok(task_context.asked(fingerprint, call, text, key));
            }
            Err(fault) => return Ok(task_context.failed(call, fault)),
        };
        let mut commit = None;
        if let Some(committer) = committer {
            coder_tools::format(task_context, committer.checkout).await?;
            let message = commit_message(&task_context.state, &fix.response);
            let Committed {
                commit: made,
                left_out,
            } = committer.fix(message, &fix.response.call).await?;
            committer.report(&left_out, &mut fix.response);
            commit = made;
        }
        let id = RecordId::of(&[&fingerprint, commit.as_ref().map_or("", Sha::as_str)]);
        let entry = match commit {
            Some(to) => {
                let commits = Commits {
                    from: task_context.subject.head.clone(),
                    to,
                };
                fix.reversal = judging::reversal(task_context, &commits, &fix).await?;
                Entry::Fix(Fix {
                    commits: Some(commits),
                    ..fix
                })
            }
            None if task_context.head_status().is_rebuttal(&fix.response) => Entry::Fix(fix),
            None => Entry::FailedTurn(FailedTurn {
                call: fix.response.call,
                fault: Fault::new(Cause::NoProgress, fix.response.summary),
            }),
        };
        Ok(TaskResult::new(id, entry, vec![key]))
    }
}

/// The coder's summary, then the findings that it says are fixed.
fn commit_message(state: &State, response: &Response) -> CommitMessage {
    let mut fixed = String::new();
    for answer in &response.answers {
        if answer.stance == Stance::Addressed
            && let Some(item) = state.item(&answer.item)
        {
            let mut line = format!("- {}", clip(&one_line(&item.finding().title), 200));
            if let Some(place) = item.finding().location() {
                line += &format!(" ({place})");
            }
            let wrapping = textwrap::Options::new(72)
                .subsequent_indent("  ")
                .break_words(false);
            fixed += &format!("\n{}", textwrap::fill(&line, wrapping));
        }
    }
    let mut message = CommitMessage::proposed(&response.summary);
    if !fixed.is_empty() {
        message.add_paragraph(format!("Answers the review:{fixed}"));
    }
    message
}
