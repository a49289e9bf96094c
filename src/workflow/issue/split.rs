//! Splits an issue into the stages that a discussion or a plan proposed.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::Sha;
use crate::engine::phases::PlanStage;
use crate::error::usage;
use crate::ledger::notice::{Child, Split, SplitChild};
use crate::ledger::{marker, notice};
use crate::text::{count, inert_document, inert_line, one_line, sha256};
use crate::workflow::pull::filing::{NewIssue, Registry};
use crate::workflow::session::Session;

/// Titles that differ only in case and punctuation are one stage.
fn key_of(title: &str) -> String {
    sha256(one_line(
        &title
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), " "),
    ))
}

/// Every issue into which this one was split, oldest first.
pub fn children(session: &Session) -> Result<Vec<Child>> {
    let conversation = session.conversation()?;
    let mut children = Vec::new();
    for split in notice::find::<Split>(&conversation.thread.comments, &conversation.trust) {
        if split.parent_issue != conversation.thread.number {
            continue;
        }
        for SplitChild { issue, .. } in split.children {
            if !children.contains(&issue) {
                children.push(issue);
            }
        }
    }
    Ok(children)
}

/// The issues of the split that `subject` proposed, once they are filed.
pub fn filed(session: &Session, subject: &Sha) -> Result<Option<Vec<Child>>> {
    let conversation = session.conversation()?;
    let is_ours = |split: &Split| {
        split.parent_issue == conversation.thread.number && split.subject == *subject
    };
    let split = notice::find(&conversation.thread.comments, &conversation.trust)
        .into_iter()
        .rfind(is_ours);
    Ok(split.map(|split| {
        split
            .children
            .into_iter()
            .map(|child| child.issue)
            .collect()
    }))
}

/// The stages that get an issue: the first of each title. Fails if they exceed `flat_child_limit`.
pub fn distinct<'a>(session: &Session, stages: &'a [PlanStage]) -> Result<Vec<&'a PlanStage>> {
    let limit = session.settings().flat_child_limit;
    let mut seen = HashSet::new();
    let stages: Vec<&PlanStage> = stages
        .iter()
        .filter(|stage| seen.insert(key_of(&stage.title)))
        .collect();
    if stages.len() > limit {
        let message = format!(
            "the split has {}, and the limit is {limit}",
            count(stages.len(), "stage")
        );
        return Err(usage(
            message,
            "have related stages joined, or raise --flat-child-limit; no issue was filed",
        ));
    }
    Ok(stages)
}

/// Files an issue for each stage, and lists them on the parent. `subject` is the hash of what proposed them.
pub async fn materialize(
    session: &mut Session,
    subject: &Sha,
    stages: &[PlanStage],
) -> Result<Vec<Child>> {
    if let Some(children) = filed(session, subject)? {
        return Ok(children);
    }
    let conversation = session.conversation()?;
    let stages = distinct(session, stages)?;
    let parent = conversation.thread.number;
    let trust = &conversation.trust;
    let issue = |stage: &&PlanStage| NewIssue {
        title: format!("[#{parent} stage] {}", inert_line(&stage.title)),
        text: format!(
            "A stage of #{parent}.\n\n{}",
            inert_document(&stage.summary)
        ),
        marker: marker::write(
            "AGENT_SPLIT_CHILD",
            &format!("parent={parent} key={}", key_of(&stage.title)),
        ),
    };
    let registry = Registry::of(conversation);
    let filed = registry
        .file_all(&stages.iter().map(issue).collect::<Vec<_>>())
        .await?;
    let unlinked = registry.link_as_sub_issues(parent, &filed).await?;
    let children = stages.iter().zip(&filed).map(|(stage, listed)| SplitChild {
        issue: Child {
            title: stage.title.clone(),
            url: Some(listed.url.clone()),
            number: Some(listed.number),
        },
        key: key_of(&stage.title),
        origin: "created".into(),
    });
    let split = Split {
        parent_issue: parent,
        subject: subject.clone(),
        children: children.collect(),
        selected_stage: None,
    };
    let bullets: String = filed
        .iter()
        .map(|issue| format!("\n- #{}", issue.number))
        .collect();
    let body = notice::comment(
        &format!("Split into {}:\n{bullets}", count(filed.len(), "issue")),
        &[notice::write(&split, trust)],
    );
    if let Some(note) = unlinked {
        session.note(note);
    }
    session.post(body).await?;
    Ok(split
        .children
        .into_iter()
        .map(|child| child.issue)
        .collect())
}

/// Comments once on the issue that no issues were filed for these stages.
pub async fn warn_unfiled(
    session: &mut Session,
    subject: &Sha,
    stages: &[PlanStage],
) -> Result<()> {
    let conversation = session.conversation()?;
    let payload = notice::unfiled(conversation.thread.number, subject);
    let is_filed = notice::find::<Split>(&conversation.thread.comments, &conversation.trust)
        .iter()
        .any(|split| split.subject == *subject);
    let is_announced = notice::exists(
        &conversation.thread.comments,
        &conversation.trust,
        notice::UNFILED,
        &payload,
    );
    if stages.is_empty() || is_filed || is_announced {
        return Ok(());
    }
    let text = format!(
        "No issue was filed for {}. To file them, run again with `--materialize-split-issues`.",
        count(stages.len(), "proposed stage")
    );
    session
        .post(notice::comment(
            &text,
            &[marker::write(notice::UNFILED, &payload)],
        ))
        .await
}
