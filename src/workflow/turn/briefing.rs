//! Gathers what every prompt of a run says about the repository and the task.

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::engine::Sha;
use crate::engine::plan::Plan;
use crate::gate::detect::{Kind, detect};
use crate::git::Mirror;
use crate::ledger;
use crate::prompt::memory::Refresh;
use crate::prompt::{Context, Guideline, memory};
use crate::text::{clip, decode_file, tail};
use crate::workflow::session::Session;

pub const GUIDELINES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

/// Those of the top folder only, which needs no listing of the whole tree.
async fn test_commands(mirror: &Mirror, commit: &Sha) -> Result<Vec<String>> {
    let found = detect(&mirror.top_level(commit).await?, async |path| {
        mirror.file(commit, path).await.ok()?
    })
    .await;
    Ok(found
        .checks
        .into_iter()
        .filter(|it| it.kind == Kind::Test)
        .map(|it| it.check.command)
        .collect())
}

pub async fn context(session: &Session, refresh: Refresh) -> Result<Context> {
    let common = session.common();
    let room = common.settings.prompt_budget / 16;
    let read = try_join_all(GUIDELINES.map(|name| common.mirror.file(&common.base_tip, name)));
    let remember = async {
        let folder = common.mirror.home().file_name().unwrap_or_default();
        let file = common
            .settings
            .agent_memory_dir
            .as_ref()
            .map_or_else(|| common.mirror.home().to_owned(), |dir| dir.join(folder))
            .join("memory.json");
        if common.settings.agent_memory {
            memory::recall(
                &common.mirror,
                &common.base_tip,
                &file,
                refresh,
                test_commands(&common.mirror, &common.base_tip),
            )
            .await
            .map(Some)
        } else {
            Ok(None)
        }
    };
    let (files, memory) = tokio::join!(read, remember);
    let mut guidelines: Vec<Guideline> = Vec::new();
    for (name, bytes) in GUIDELINES.into_iter().zip(files?) {
        let text = clip(decode_file(&bytes.unwrap_or_default()).trim(), room);
        // One is often a link to another, an import of it or a copy.
        if !text.is_empty()
            && !GUIDELINES.contains(&text.trim_start_matches(['@', '.', '/']))
            && guidelines.iter().all(|other| other.text != text)
        {
            guidelines.push(Guideline { name, text });
        }
    }
    let memory = memory
        .inspect_err(|error| {
            session
                .env()
                .note(format!("going on without repository memory: {error:#}"))
        })
        .ok()
        .flatten();
    Ok(renewed(
        session,
        Context {
            guidelines,
            memory,
            ..Context::default()
        },
    ))
}

/// With what can change during a run as it is now.
pub fn renewed(session: &Session, context: Context) -> Context {
    let task_spec = session.task_spec();
    let budget = session.settings().prompt_budget;
    let answered = session
        .state()
        .clarifications
        .iter()
        .filter_map(|it| Some((&it.question.text, &it.answer.as_ref()?.reason)));
    let answers: Vec<_> = answered
        .map(|(question, answer)| (clip(question, budget / 32), clip(answer, budget / 32)))
        .collect();
    let is_answer = |text: &String| {
        session
            .state()
            .clarifications
            .iter()
            .flat_map(|it| &it.answer)
            .any(|it| it.reason == *text)
    };
    let remarks: String = task_spec
        .remarks
        .iter()
        .filter(|(_, text)| !is_answer(text))
        .map(|(author, text)| format!("{author}:\n{}\n\n", text.trim()))
        .collect();
    // Whoever plans or writes the first code has no diff to make room for, and needs the whole task.
    let room = if session.target().issue().is_some() || session.subject().is_empty() {
        budget / 3
    } else {
        budget / 16
    };
    Context {
        task: task_spec.task.as_ref().map(|task| clip(task, room)),
        discussion: Some(tail(remarks.trim_end(), budget / 8).to_owned())
            .filter(|remarks| !remarks.is_empty()),
        requirements: task_spec.requirements.clone(),
        plan: task_spec.plan.clone().map(|plan| Plan {
            text: ledger::plan::readable(&plan.text),
            ..plan
        }),
        answers,
        instructions: session
            .settings()
            .instructions
            .iter()
            .chain(&task_spec.guidance)
            .cloned()
            .reduce(|a, b| a + "\n\n" + &b),
        ..context
    }
}
