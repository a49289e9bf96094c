//! Finds the fixes that the user has taken back, by whatever means.

use anyhow::Result;

use crate::engine::judge::reversal;
use crate::engine::{HeadStatus, Status, UndoneFix};
use crate::workflow::session::scope::ChangeScope;

pub async fn fixes(scope: &ChangeScope, head_status: &HeadStatus<'_>) -> Result<Vec<UndoneFix>> {
    let state = head_status.state;
    let fixes = state.fixes();
    let is_by_coder = head_status.round.is_some_and(|round| round.fix.is_some());
    if is_by_coder || fixes.is_empty() {
        return Ok(Vec::new());
    }
    // The user's edits are those since the coder's last turn, or since the last review that left nothing open.
    let is_starting_point = |position: &usize| {
        let round = &state.rounds[*position];
        let is_settled = state.items.iter().all(|item| {
            item.raised_in() > *position
                || head_status.status_before(item, position + 1) != Status::Open
        });
        round.fix.is_some() || (round.is_reviewed() && is_settled)
    };
    let Some(start) = (0..head_status.position).rfind(is_starting_point) else {
        return Ok(Vec::new());
    };
    let start = &state.rounds[start].subject.head;
    let Some(edits) = scope.diff_since(start, &head_status.subject.head).await? else {
        return Ok(Vec::new());
    };
    let mut undone = Vec::new();
    for (index, made) in fixes.iter().enumerate() {
        // Later fixes may have changed the same lines again, and been taken back with this one.
        let with_later = state.spans_of(&fixes[index..]).swap_remove(0);
        for commits in [with_later, made.commits.clone()] {
            let fix = scope.fix(&commits.from, &commits.to).await?;
            let mut files = reversal::files_taken_back(&fix.unwrap_or_default(), &edits);
            let own = scope
                .fix(&made.commits.from, &made.commits.to)
                .await?
                .unwrap_or_default();
            files.retain(|file| own.file(file).is_some());
            if !files.is_empty() {
                undone.push(UndoneFix {
                    position: made.position,
                    commits,
                    items: state.items_fixed_by(made),
                    files,
                });
                break;
            }
        }
    }
    Ok(undone)
}
