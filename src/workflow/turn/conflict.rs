//! The coder's turn on a conflict with the base. We make the merge, and the coder resolves what git marked.

use anyhow::Result;

use super::coder_tools;
use super::coding::{Assignment, Coding, Setting};
use super::committing::committer::Committer;
use super::context::{TaskContext, TaskResult};
use crate::engine::commit_message::CommitMessage;
use crate::engine::{Cause, Commits, Entry, FailedTurn, Fault, Fix, RecordId, Response, Role, Sha};
use crate::git::MarkedMerge;
use crate::prompt;
use crate::prompt::ItemBrief;
use crate::seat::reply::Followup;
use crate::seat::{Request, Seat, Turn};
use crate::text::{clip, list};

/// The most conflicts without markers that are named, since the names go into prompts and a comment.
const MOST_NAMED: usize = 50;

struct Resolving<'a> {
    task_context: &'a TaskContext,
    merge: &'a MarkedMerge,
    unmarked_conflicts: Vec<String>,
    items: &'a [ItemBrief],
    request: &'a Request,
}

pub async fn resolve(task_context: TaskContext, coder: Seat) -> Result<TaskResult> {
    let mirror = &task_context.resources.mirror;
    let [head, base_tip] = sides(&task_context);
    let merge = mirror.marked_merge(head, base_tip).await?;
    let with_markers = mirror
        .still_marked(&merge.files, &merge.commit, [head, base_tip])
        .await?;
    let unmarked = merge
        .files
        .iter()
        .filter(|file| !with_markers.contains(file));
    let items = prompt::briefs(
        &task_context.head_status().items_to_fix(),
        task_context.settings().prompt_budget / 2,
    );
    let distinction = format!("{} {}", task_context.since_decisions(), merge.commit);
    let request = Request {
        files: merge.files.clone(),
        ..task_context.request(&coder, Role::Coder, &items, &distinction)?
    };
    let coding = Coding {
        task_context: &task_context,
        coder: &coder,
        start: &merge.commit,
        request: &request,
        assignment: Resolving {
            task_context: &task_context,
            merge: &merge,
            unmarked_conflicts: unmarked.take(MOST_NAMED).cloned().collect(),
            items: &items,
            request: &request,
        },
    };
    coding.run().await
}

fn sides(task_context: &TaskContext) -> [&Sha; 2] {
    [&task_context.subject.head, &task_context.base_tip]
}

impl Assignment for Resolving<'_> {
    type Reply = Followup;

    fn prompt(&self, setting: Setting<'_>) -> Result<String> {
        let brief = prompt::Brief {
            base: &self.task_context.base_tip,
            ..self.task_context.brief(setting.checkout.path(), self.items)
        };
        let asking = prompt::Fix {
            brief,
            testing: setting.testing,
            // The subject of a merge is ours.
            recent_subjects: "",
            waiting: 0,
            resumed: setting.is_resumed,
            handover: None,
            may_ask: false,
        };
        prompt::resolve(&asking, &self.unmarked_conflicts)
    }

    fn summary(reply: &Followup) -> &str {
        &reply.summary
    }

    async fn conclude(&self, committer: Committer<'_>, turn: Turn<Followup>) -> Result<TaskResult> {
        let task_context = self.task_context;
        let mut response = match turn.outcome {
            Ok(reply) => reply.into_response(turn.call, &self.request.requirements),
            Err(fault) => return Ok(task_context.failed(turn.call, fault)),
        };
        let id = RecordId::new(turn.fingerprint);
        let turns = vec![self.request.key.clone()];
        coder_tools::format(task_context, committer.checkout).await?;
        let mut draft = committer.draft("Resolve the conflicts").await?;
        // A file that one side deleted has no markers, and may be right as it is.
        let resolved = draft.commit.as_ref().unwrap_or(&self.merge.commit);
        if let Some(flaw) = self.flaw(resolved, &response).await? {
            committer.report(&draft.left_out, &mut response);
            let message = format!("{} ({flaw})", clip(&response.summary, 200));
            let stall = FailedTurn {
                call: response.call,
                fault: Fault::new(Cause::NoProgress, message),
            };
            return Ok(TaskResult::new(id, Entry::FailedTurn(stall), turns));
        }
        task_context.resources.mirror.release(resolved).await?;
        let [head, base_tip] = sides(task_context);
        let message = CommitMessage::read(&format!(
            "Merge {} and resolve its conflicts\n\n{}",
            base_tip.short(),
            response.summary
        ));
        let to = committer
            .merge(
                [head, base_tip],
                message,
                &response.call,
                &mut draft.left_out,
            )
            .await?;
        committer.report(&draft.left_out, &mut response);
        let fix = Fix {
            response,
            commits: Some(Commits {
                from: head.clone(),
                to,
            }),
            unmarked_conflicts: self.unmarked_conflicts.clone(),
            ..Fix::default()
        };
        Ok(TaskResult::new(id, Entry::Fix(fix), turns))
    }
}

impl Resolving<'_> {
    async fn flaw(&self, resolved: &Sha, response: &Response) -> Result<Option<String>> {
        let mirror = &self.task_context.resources.mirror;
        let left = mirror
            .still_marked(&self.merge.files, resolved, sides(self.task_context))
            .await?;
        if !left.is_empty() {
            return Ok(Some(format!(
                "conflict markers are left in {}",
                clip(&list(left), 200)
            )));
        }
        if !response.settles_the_conflict() {
            return Ok(Some("it does not report the conflict as resolved".into()));
        }
        Ok(None)
    }
}
