//! Which fixes a command means.

use anyhow::Result;

use crate::engine::MadeFix;
use crate::error::failure;
use crate::git::is_commit_id;
use crate::text::list;
use crate::workflow::session::Session;

/// Those that answered this round, or else those of the latest run. Oldest first.
pub(super) async fn select(session: &Session, round: Option<u32>) -> Result<Vec<MadeFix<'_>>> {
    let state = session.state();
    let name = &session.common().name;
    let all = state.fixes();
    let selected = match round {
        Some(round) => all
            .iter()
            .copied()
            .filter(|made| made.round == round)
            .collect(),
        None => state.latest_fixes(),
    };
    if let Some(round) = round
        && selected.is_empty()
        && !all.is_empty()
    {
        let rounds = list(all.iter().map(|made| made.round));
        return Err(failure(
            format!("no fix answered round {round} of {name}"),
            format!("the rounds with a fix are: {rounds}"),
        ));
    }
    for made in &selected {
        for commit in [&made.commits.from, &made.commits.to] {
            if !is_commit_id(commit) || !session.common().mirror.has(commit).await? {
                return Err(failure(
                    format!("the fix of round {} is not on this machine", made.round),
                    "it was rewritten away, or `clean` removed it; name another round with --round",
                ));
            }
        }
    }
    Ok(selected)
}
