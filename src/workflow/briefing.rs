//! Gathers what every prompt of a run says about the repository and the task.

use super::scope::Patterns;
use super::{Purpose, Session};
use crate::prompt::{Context, Guideline, memory};
use crate::text::{clip, decode_file};
use anyhow::Result;
use futures_util::future::try_join_all;

pub(super) const GUIDELINES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

pub(super) async fn context(session: &Session, purpose: &Purpose) -> Result<Context> {
    let site = session.site();
    let room = site.settings.prompt_budget / 16;
    let read = try_join_all(GUIDELINES.map(|name| site.mirror.file(&site.base_tip, name)));
    let remember = async {
        let folder = site.mirror.home().file_name().unwrap_or_default();
        let file = site
            .settings
            .agent_memory_dir
            .as_ref()
            .map_or_else(|| site.mirror.home().to_owned(), |dir| dir.join(folder))
            .join("memory.json");
        if site.settings.agent_memory {
            memory::recall(&site.mirror, &site.base_tip, &file, purpose.refresh).await.map(Some)
        } else {
            Ok(None)
        }
    };
    let (files, task, memory) = tokio::join!(read, session.target.task(), remember);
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
        .inspect_err(|error| session.setup.note(format!("going on without repository memory: {error:#}")))
        .ok()
        .flatten();
    Ok(Context {
        guidelines,
        memory,
        task: task?.map(|task| clip(&task, room)),
        instructions: site.settings.instructions.clone(),
    })
}

/// From the base, so that a change cannot mark its own files.
pub(super) async fn generated_patterns(session: &Session) -> Result<Patterns> {
    let site = session.site();
    let attributes = decode_file(&site.mirror.file(&site.base_tip, ".gitattributes").await?.unwrap_or_default());
    let pattern_of = |line: &str| {
        let mut words = line.split_whitespace();
        let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?.to_owned();
        let is_valid = Patterns::new(std::slice::from_ref(&pattern)).is_ok();
        (is_valid && words.any(|word| word == "linguist-generated" || word == "linguist-generated=true"))
            .then_some(pattern)
    };
    Patterns::new(
        &attributes
            .lines()
            .filter(|line| line.contains("linguist-generated"))
            .filter_map(pattern_of)
            .collect::<Vec<_>>(),
    )
}
