//! Gathers what every prompt of a run says about the repository and the task.

use std::path::PathBuf;

use anyhow::Result;

use super::guidelines;
use crate::engine::Sha;
use crate::engine::plan::Plan;
use crate::gate::detect::{Kind, detect};
use crate::git::Mirror;
use crate::ledger;
use crate::prompt::memory::Refresh;
use crate::prompt::{Context, Guideline, memory};
use crate::text::{clip, tail};
use crate::workflow::session::Session;
use crate::workflow::targets::TargetCommon;

/// The test commands that can be detected in the top folder. Looking deeper would need a listing of the whole tree.
async fn test_commands(mirror: &Mirror, commit: &Sha) -> Result<Vec<String>> {
    let found = detect(&mirror.top_level(commit).await?, async |path| {
        mirror.file(commit, path).await.ok()?
    })
    .await;
    Ok(found
        .checks
        .into_iter()
        .filter(|detected| detected.kind == Kind::Test)
        .map(|detected| detected.check.command)
        .collect())
}

fn memory_file(common: &TargetCommon) -> PathBuf {
    let home = common.mirror.home();
    let folder = match &common.settings.agent_memory_dir {
        Some(dir) => dir.join(home.file_name().unwrap_or_default()),
        None => home.to_owned(),
    };
    folder.join("memory.json")
}

pub async fn context(session: &Session, refresh: Refresh) -> Result<Context> {
    let common = session.common();
    let read = top_guidelines(common);
    let remember = async {
        if !common.settings.agent_memory {
            return Ok(None);
        }
        let file = memory_file(common);
        let commands = test_commands(&common.mirror, &common.base_tip);
        let memory = memory::load(&common.mirror, &common.base_tip, &file, refresh, commands).await;
        memory.map(Some)
    };
    let (guidelines, memory) = tokio::join!(read, remember);
    let memory = memory.unwrap_or_else(|error| {
        session.env().note(format!(
            "going on without the summary of the repository's layout: {error:#}"
        ));
        None
    });
    Ok(renewed(
        session,
        Context {
            guidelines: guidelines?,
            memory,
            ..Context::default()
        },
    ))
}

/// As [`current`], before a run has any work, and without the repository's memory.
pub async fn without_memory(session: &Session) -> Result<Context> {
    let first = Context {
        guidelines: top_guidelines(session.common()).await?,
        ..Context::default()
    };
    current(session, &first).await
}

async fn top_guidelines(common: &TargetCommon) -> Result<Vec<Guideline>> {
    let room = common.settings.prompt_budget / 16;
    guidelines::at_the_top(&common.mirror, &common.base_tip, room).await
}

/// The context for a task that starts now. A fix may have reached into another package.
pub async fn current(session: &Session, first: &Context) -> Result<Context> {
    let TargetCommon {
        mirror,
        base_tip,
        settings,
        ..
    } = session.common();
    let change = session.scope().change(session.subject()).await?;
    let room = settings.prompt_budget / 6;
    Ok(Context {
        package_guidelines: guidelines::of_packages(mirror, base_tip, &change, room).await?,
        ..renewed(session, first.clone())
    })
}

/// The context, with current values for the parts that can change during a run.
fn renewed(session: &Session, context: Context) -> Context {
    let task_spec = session.task_spec();
    let budget = session.settings().prompt_budget;
    let mut answers = Vec::new();
    let mut answer_texts = Vec::new();
    for clarification in &session.state().clarifications {
        if let Some(answer) = &clarification.answer {
            answers.push((
                clip(&clarification.question.text, budget / 32),
                clip(&answer.reason, budget / 32),
            ));
            answer_texts.push(&answer.reason);
        }
    }
    let remarks: String = task_spec
        .remarks
        .iter()
        .filter(|(_, text)| !answer_texts.contains(&text))
        .map(|(author, text)| format!("{author}:\n{}\n\n", text.trim()))
        .collect();
    // Whoever plans or writes the first code has no diff to make room for, and needs the whole task.
    let room = if session.target().issue().is_some() || session.subject().is_empty() {
        budget / 3
    } else {
        budget / 16
    };
    let task = task_spec.task.as_deref().unwrap_or_default();
    Context {
        task: task_spec.task.as_ref().map(|task| clip(task, room)),
        task_without_title: task
            .strip_prefix(&task_spec.pull_title)
            .unwrap_or(task)
            .to_owned(),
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
            .reduce(|all, next| all + "\n\n" + &next),
        ..context
    }
}
