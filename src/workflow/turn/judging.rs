//! Fetches from git the text that the engine's judgements need.

use std::collections::HashSet;

use anyhow::Result;

use super::context::TaskContext;
use super::sources::Sources;
use crate::engine::diff::ChangedLines;
use crate::engine::judge::duplicate::ItemLines;
use crate::engine::judge::origin::SinceReview;
use crate::engine::judge::{anchor, origin, reversal};
use crate::engine::{
    Anchor, Commits, Disposition, Finding, Fix, ItemId, ItemKind, Origin, Reversal, Ruling,
    SeatName, Stance, Status, SubjectKind,
};

/// Anchors and labels the findings. Returns where the earlier items of their files stand now.
pub async fn judge_findings(
    task_context: &TaskContext,
    reviewer: &SeatName,
    findings: &mut [Finding],
) -> Result<ItemLines> {
    if findings.is_empty() {
        return Ok(ItemLines::new());
    }
    let scope = &task_context.resources.scope;
    let head_status = task_context.head_status();
    let head = &task_context.subject.head;
    let change = scope.change(&task_context.subject).await?;
    let last_look = head_status.last_look(reviewer);
    let since_last_look = match last_look {
        Some(look) => scope.diff_since(look.head, head).await?,
        None => None,
    };

    let mut sources = Sources::of(task_context);
    for finding in &mut *findings {
        sources.anchor(finding, &change).await?;
    }
    let changed_lines = ChangedLines::of(&change);
    let steps = steps_to(task_context, findings, &changed_lines).await?;
    let since_review = last_look.zip(since_last_look.as_deref());
    let since_review = since_review.map(|(look, diff)| SinceReview::new(look.review, diff));
    for finding in &mut *findings {
        finding.origin = origin::origin(finding, &changed_lines, &steps);
        if let Some(since) = &since_review {
            finding.passed_before = origin::passed_before(finding, &change, since);
        }
    }
    locate_items(task_context, findings, &mut sources).await
}

/// The lines at which the earlier items stand now, for the files that the findings are about.
async fn locate_items(
    task_context: &TaskContext,
    findings: &[Finding],
    sources: &mut Sources<'_>,
) -> Result<ItemLines> {
    let scope = &task_context.resources.scope;
    let head = &task_context.subject.head;
    let mut item_lines = ItemLines::new();
    let files: HashSet<&Option<String>> = findings.iter().map(|finding| &finding.file).collect();
    for item in &task_context.state.items {
        if !files.contains(&item.finding().file) {
            continue;
        }
        let Finding {
            anchor: Anchor::Found,
            file: Some(path),
            quote: Some(quote),
            line,
            ..
        } = item.finding()
        else {
            continue;
        };
        let source = sources.get(Some(path)).await?;
        let find = |near| source.and_then(|source| anchor::find(quote, source, near));
        let mut place = find(None);
        // Only a quote that occurs in several places needs a diff to tell which place is meant.
        if place != find(Some(u32::MAX)) {
            let since = scope
                .diff_since(
                    &task_context.state.rounds[item.raised_in()].subject.head,
                    head,
                )
                .await?;
            let file = since.as_ref().and_then(|since| since.file(path));
            place = find(line.map(|line| file.map_or(line, |file| file.new_number(line))));
        }
        item_lines.insert(item.id.clone(), place);
    }
    Ok(item_lines)
}

/// The diffs from the earlier heads, newest first, as far back as the oldest of the findings' lines.
async fn steps_to(
    task_context: &TaskContext,
    findings: &[Finding],
    change: &ChangedLines,
) -> Result<Vec<(Origin, ChangedLines)>> {
    let mut unexplained: Vec<&Finding> = findings
        .iter()
        .filter(|finding| origin::is_written_in(finding, change))
        .collect();
    let mut steps = Vec::new();
    let earlier_rounds = task_context.state.earlier_rounds(&task_context.subject);
    for (position, round) in earlier_rounds.iter().enumerate().rev() {
        if unexplained.is_empty() {
            break;
        }
        let Some(diff) = task_context
            .resources
            .scope
            .diff_since(&round.subject.head, &task_context.subject.head)
            .await?
        else {
            continue;
        };
        let diff = ChangedLines::of(&diff);
        unexplained.retain(|finding| !origin::is_written_in(finding, &diff));
        let fix = task_context
            .state
            .rounds
            .get(position + 1)
            .and_then(|next| next.fix.as_ref());
        let origin = if fix.is_some() {
            Origin::FixRound(round.number)
        } else {
            Origin::Change
        };
        steps.push((origin, diff));
    }
    Ok(steps)
}

/// Marks each objection to a settled item as reopening it. A dismissal holds until the quoted code changes.
pub async fn mark_reopenings(task_context: &TaskContext, rulings: &mut [Ruling]) -> Result<()> {
    let head_status = task_context.head_status();
    let mut sources = Sources::of(task_context);
    for ruling in rulings
        .iter_mut()
        .filter(|ruling| ruling.disposition == Disposition::Upheld)
    {
        let Some(item) = task_context.state.item(&ruling.item) else {
            continue;
        };
        ruling.reopens = match (
            head_status.status_before(item, head_status.position),
            item.finding(),
        ) {
            (Status::Open | Status::LeftToRequester, _) => false,
            (Status::Resolved | Status::FollowUp(_), _) => true,
            (
                Status::Dismissed,
                Finding {
                    anchor: Anchor::Found,
                    file,
                    quote: Some(quote),
                    ..
                },
            ) if task_context.policy.subject_kind == SubjectKind::Code => {
                let source = sources.get(file.as_deref()).await?;
                source
                    .and_then(|source| anchor::find(quote, source, None))
                    .is_none()
            }
            (Status::Dismissed, _) => false,
        };
    }
    Ok(())
}

/// Whether a new fix takes back an earlier round's.
pub async fn reversal(
    task_context: &TaskContext,
    commits: &Commits,
    fix: &Fix,
) -> Result<Option<Reversal>> {
    let scope = &task_context.resources.scope;
    let head_status = task_context.head_status();
    if head_status.is_unwritten() {
        return Ok(None);
    }
    let addressed = |fix: &Fix| {
        fix.response
            .answers
            .iter()
            .filter(|answer| answer.stance == Stance::Addressed)
            .map(|answer| answer.item.clone())
            .collect()
    };
    // Restoring a test that the guard flagged, or doing what a person ruled, is meant to undo something.
    let open = head_status.open_items();
    let is_ordered = |path: &str| {
        open.iter().any(|item| {
            (matches!(item.kind, ItemKind::Guard | ItemKind::Request) || item.decision.is_some())
                && item
                    .finding()
                    .file
                    .as_deref()
                    .is_none_or(|file| file == path)
        })
    };
    let later = scope.diff(&commits.from, &commits.to).await?;
    let is_dismissed = |id: &ItemId| {
        let item = task_context.state.item(id);
        item.is_some_and(|item| head_status.status(item) == Status::Dismissed)
    };
    for pair in task_context.state.rounds.windows(2).rev() {
        let before = &pair[0];
        let after = &pair[1];
        let Some(earlier_fix) = &after.fix else {
            continue;
        };
        // Taking back a fix for items that were then dismissed is no reversal.
        let answers = &earlier_fix.response.answers;
        if !answers.is_empty() && answers.iter().all(|answer| is_dismissed(&answer.item)) {
            continue;
        }
        // A merge of the base holds other people's changes.
        if before.subject.base != after.subject.base {
            continue;
        }
        let (from, to) = match &earlier_fix.commits {
            Some(commits) => (&commits.from, &commits.to),
            None => (&before.subject.head, &after.subject.head),
        };
        if let Some(earlier) = scope.fix(from, to).await?
            && let Some(file) = reversal::undone_file(&earlier, &later, is_ordered)
        {
            return Ok(Some(Reversal {
                file: file.to_owned(),
                round: before.number,
                earlier_items: addressed(earlier_fix),
                later_items: addressed(fix),
            }));
        }
    }
    Ok(None)
}
