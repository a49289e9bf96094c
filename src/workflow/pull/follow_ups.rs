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

/// How follow-ups are published.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Publication {
    /// One comment lists them.
    Summary,
    /// The most severe get an issue each, and one comment lists them all.
    Issues,
}

impl Publication {
    fn of(mode: FollowUpMode) -> Option<Self> {
        match mode {
            FollowUpMode::Ignore => None,
            FollowUpMode::Summarize | FollowUpMode::FixAndSummarize => Some(Self::Summary),
            FollowUpMode::Issue | FollowUpMode::FixAndIssue => Some(Self::Issues),
        }
    }

    /// The `mode` in the comment's marker.
    fn marker_word(self) -> &'static str {
        match self {
            Self::Summary => "summarize",
            Self::Issues => "issue",
        }
    }
}

pub async fn publish(session: &mut Session, policy: &Policy) -> Result<Option<FollowUpsView>> {
    let mode = session.settings().approved_followups;
    let Some(publication) = Publication::of(mode) else {
        return Ok(None);
    };
    let Some(conversation) = session.target().conversation() else {
        return Ok(None);
    };
    let items = left_for_later(session, policy);
    let view = FollowUpsView {
        mode,
        published: !items.is_empty(),
        count: items.len(),
    };
    let thread = &conversation.thread;
    let subject = session.subject().head.as_str();
    let word = publication.marker_word();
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
    if items.is_empty() || notice::exists(&thread.comments, &conversation.trust, name, &payload) {
        return Ok(Some(view));
    }
    let filed = match publication {
        Publication::Summary => Vec::new(),
        Publication::Issues => {
            let most_severe = items.iter().take(MOST_ISSUES);
            let issues: Vec<NewIssue> =
                most_severe.map(|item| issue(item, thread.number)).collect();
            Registry::of(conversation).file_all(&issues).await?
        }
    };
    let mut text = "### Left for later\n".to_owned();
    for (place, item) in items.iter().take(MOST_LISTED).enumerate() {
        text += &match filed.get(place) {
            Some(issue) => format!("\n- #{}", issue.number),
            None => format!(
                "\n- {} ({}, {})",
                headline(item),
                item.id,
                inert_line(&list(item.raisers()))
            ),
        };
    }
    session
        .post(notice::comment(&text, &[marker::write(name, &payload)]))
        .await?;
    Ok(Some(view))
}

/// The follow-ups of an approved head, most severe first. Reports of one problem by several reviewers are one item.
fn left_for_later<'a>(session: &'a Session, policy: &Policy) -> Vec<&'a Item> {
    let head_status = session.head_status(policy);
    if head_status.approval().is_none() {
        return Vec::new();
    }
    let is_founded_follow_up = |item: &&Item| {
        matches!(head_status.status(item), Status::FollowUp(_))
            && item.finding().anchor != Anchor::Unfounded
    };
    let mut items: Vec<&Item> = session
        .state()
        .items
        .iter()
        .filter(is_founded_follow_up)
        .collect();
    items.sort_by_key(|item| std::cmp::Reverse((item.severity(), item.raisers().len())));
    items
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

/// The issue's marker leaves the head out, so that the approval of a later head finds the same issue.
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
