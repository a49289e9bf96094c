//! `--approved-followups`: what an approval leaves for later is listed or filed, once for each head and mode.

use anyhow::Result;

use super::filing::{NewIssue, Registry};
use crate::config::FollowUpMode;
use crate::engine::{Anchor, Item, Policy, Status, SubjectKind};
use crate::ledger::{marker, notice};
use crate::report::FollowUpsView;
use crate::text::{clip, digest, head, inert_document, inert_line, list};
use crate::workflow::session::Session;

const MOST_ISSUES: usize = 3;
const MOST_LISTED: usize = 100;

pub async fn publish(session: &mut Session, policy: &Policy) -> Result<Option<FollowUpsView>> {
    let (mode, word) = match session.settings().approved_followups {
        FollowUpMode::Ignore => return Ok(None),
        mode @ (FollowUpMode::Summarize | FollowUpMode::FixAndSummarize) => (mode, "summarize"),
        mode @ (FollowUpMode::Issue | FollowUpMode::FixAndIssue) => (mode, "issue"),
    };
    let head_status = session.head_status(policy);
    let Some(conversation) = session.target().conversation() else {
        return Ok(None);
    };
    // Reports of one problem by several reviewers are one item already.
    let is_worth_it = |item: &&Item| {
        matches!(head_status.status(item), Status::FollowUp(_))
            && item.finding().anchor != Anchor::Unfounded
    };
    let mut items: Vec<&Item> = session
        .state()
        .items
        .iter()
        .filter(is_worth_it)
        .filter(|_| head_status.approval().is_some())
        .collect();
    items.sort_by_key(|item| std::cmp::Reverse((item.severity(), item.raisers().len())));
    let thread = &conversation.thread;
    let subject = session.subject().head.as_str();
    let (name, payload) = match policy.subject_kind {
        SubjectKind::Code => (
            notice::PR_FOLLOW_UPS,
            format!("pr={} head={subject} mode={word}", thread.number),
        ),
        SubjectKind::Plan => (
            notice::PLAN_FOLLOW_UPS,
            format!(
                "issue={} plan={} mode={word}",
                thread.number,
                head(subject, 16)
            ),
        ),
    };
    let view = FollowUpsView {
        mode,
        published: !items.is_empty(),
        count: items.len(),
    };
    if !items.is_empty() && !notice::exists(&thread.comments, &conversation.trust, name, &payload) {
        let to_file: Vec<NewIssue> = items
            .iter()
            .take(MOST_ISSUES)
            .filter(|_| word == "issue")
            .map(|item| issue(item, thread.number))
            .collect();
        let filed = if to_file.is_empty() {
            Vec::new()
        } else {
            Registry::of(conversation).file_all(&to_file).await?
        };
        let bullet = |(place, item): (usize, &&Item)| match filed.get(place) {
            Some(issue) => format!("\n- #{}", issue.number),
            None => format!(
                "\n- {} ({}, {})",
                headline(item),
                item.id,
                inert_line(&list(item.raisers()))
            ),
        };
        let bullets: String = items
            .iter()
            .take(MOST_LISTED)
            .enumerate()
            .map(bullet)
            .collect();
        let body = notice::comment(
            &format!("### Left for later\n{bullets}"),
            &[marker::write(name, &payload)],
        );
        session.post(body).await?;
    }
    Ok(Some(view))
}

fn headline(item: &Item) -> String {
    let place = item
        .finding()
        .location()
        .map(|place| format!("`{}`: ", inert_line(&clip(&place, 150).replace('`', "'"))));
    format!(
        "{}{}",
        place.unwrap_or_default(),
        inert_line(&clip(&item.titles().join("; "), 400))
    )
}

/// Its marker leaves the head out, so that a later approval finds it again.
fn issue(item: &Item, source: u32) -> NewIssue {
    let finding = item.finding();
    NewIssue {
        title: inert_line(&clip(&finding.title, 200)),
        text: format!(
            "{}\n\n{}\n\nLeft for later in #{source} by {} ({}, {}).",
            headline(item),
            inert_document(&clip(item.text()[finding.title.len()..].trim(), 8_000)),
            inert_line(&list(item.raisers())),
            item.id,
            item.severity()
        ),
        marker: marker::write(
            "AGENT_LOOP_FOLLOW_UP",
            &format!(
                "from={source} key={}",
                digest(&[item.id.as_str(), &finding.title])
            ),
        ),
    }
}
