//! Finds what has been done to the tests since the last reviewed head, whoever committed it.

use anyhow::Result;

use crate::engine::diff::Diff;
use crate::engine::judge::tamper::{self, EarlierTests, Inspection, Texts};
use crate::engine::{Finding, HeadStatus, ItemKind, Round, Status, Subject, UndoneFix};
use crate::text::decode_file;
use crate::workflow::session::scope::{ChangeScope, base_of};

#[derive(Default)]
pub struct TestChanges {
    pub suspicions: Vec<Finding>,
    pub earlier_tests: Option<EarlierTests>,
}

pub async fn since_last_review(
    scope: &ChangeScope,
    head_status: &HeadStatus<'_>,
    undone: &[UndoneFix],
) -> Result<TestChanges> {
    let subject = head_status.subject;
    let Some(last) = last_reviewed(head_status.state.earlier_rounds(subject)) else {
        return Ok(TestChanges::default());
    };
    if subject.base.is_none() || head_status.is_unwritten() {
        return Ok(TestChanges::default());
    }
    let Some(since) = scope.diff_since(&last.head, &subject.head).await? else {
        let inspection = inspect(scope, &*scope.change(subject).await?).await?;
        return Ok(TestChanges {
            suspicions: tamper::findings(&inspection.weakenings),
            earlier_tests: None,
        });
    };
    let mut inspection = inspect(scope, &since).await?;
    if inspection.weakenings.is_empty() && inspection.edited_tests.is_empty() {
        return Ok(TestChanges::default());
    }
    excuse_the_base(scope, last, subject, &mut inspection).await?;
    excuse_restored_files(scope, head_status, &mut inspection).await?;
    // Once a fix is taken back, the tests are as the user had them.
    for UndoneFix { commits, .. } in undone {
        if let Some(undoing) = scope.fix(&commits.to, &commits.from).await? {
            inspection.excuse(&inspect(scope, &undoing).await?);
        }
    }

    // The tests of another base need not fit this code.
    let is_fix = head_status.opening_fix().is_some() && last.base == subject.base;
    let earlier_tests = (is_fix && !inspection.edited_tests.is_empty()).then(|| EarlierTests {
        commit: last.head.clone(),
        paths: tamper::test_paths(&since),
        edited: inspection.edited_tests,
    });
    Ok(TestChanges {
        suspicions: tamper::findings(&inspection.weakenings),
        earlier_tests,
    })
}

fn last_reviewed(rounds: &[Round]) -> Option<&Subject> {
    let round = rounds.iter().rfind(|round| round.is_reviewed())?;
    Some(&round.subject)
}

async fn inspect(scope: &ChangeScope, diff: &Diff) -> Result<Inspection> {
    let mut texts = Texts::new();
    let keep = |id: &str, bytes: &[u8]| drop(texts.insert(id.to_owned(), decode_file(bytes)));
    scope
        .mirror
        .read_blobs(&tamper::blobs_to_read(diff), keep)
        .await?;
    Ok(tamper::inspect(diff, &texts))
}

/// After a merge or a rebase, the diff since the last review also holds the base's own changes.
async fn excuse_the_base(
    scope: &ChangeScope,
    last: &Subject,
    subject: &Subject,
    inspection: &mut Inspection,
) -> Result<()> {
    let Some(old_base) = last.base.as_ref().filter(|_| last.base != subject.base) else {
        return Ok(());
    };
    // A base inside the branch is a narrower range, not a merge.
    if scope
        .mirror
        .is_ancestor(&last.head, base_of(subject))
        .await?
    {
        return Ok(());
    }
    if let Some(of_base) = scope.diff_since(old_base, base_of(subject)).await? {
        inspection.excuse(&inspect(scope, &of_base).await?);
    }
    Ok(())
}

/// To put back what the guard's open item is about is no new edit.
async fn excuse_restored_files(
    scope: &ChangeScope,
    head_status: &HeadStatus<'_>,
    inspection: &mut Inspection,
) -> Result<()> {
    let mut open_hits: Vec<_> = head_status.state.items.iter().collect();
    open_hits.retain(|item| {
        item.kind == ItemKind::Guard
            && item.raised_in() < head_status.position
            && head_status.status_before(item, head_status.position) == Status::Open
    });
    for of_round in open_hits.chunk_by(|a, b| a.raised_in() == b.raised_in()) {
        let Some(intact) = last_reviewed(&head_status.state.rounds[..of_round[0].raised_in()])
        else {
            continue;
        };
        let Some(diff) = scope
            .diff_since(&intact.head, &head_status.subject.head)
            .await?
        else {
            continue;
        };
        let since_then = inspect(scope, &diff).await?;
        for path in of_round
            .iter()
            .filter_map(|item| item.finding().file.as_ref())
        {
            inspection.excuse_restored(path, &since_then);
        }
    }
    Ok(())
}
